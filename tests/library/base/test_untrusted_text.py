"""Quoted text stays text, and secrets stay out of it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from budwood.base.markdown import cell, code, count, fenced, listed
from budwood.base.secrets.scan import find_secrets, mask_secrets

# Put together here, so that no scanner takes this file for a leak.
FILLER = "a1B2c3D4e5F6" * 8
SECRETS = {
    "github": "ghp_" + FILLER[:36],
    "model": "sk-ant-" + FILLER[:40],
    "openai": "sk-" + FILLER[:20] + "T3Blbk" + "FJ" + FILLER[:20],
    "aws": "AKIA" + FILLER[:16].upper(),
    "jwt": f"eyJ{FILLER[:20]}.eyJ{FILLER[:30]}.{FILLER[:43]}",
    "npm": "npm_" + FILLER[:36],
    "slack": "xoxb-" + "123-456-" + FILLER[:24],
}
MARKDOWN = MarkdownIt("commonmark").enable("table")
TRICKY = st.lists(st.sampled_from([*"`|\\\n\r *_<>[]()!@#~\x1b\u202ea", "```", "</details>", "\n\n"])).map("".join)


@pytest.mark.parametrize("kind", SECRETS)
def test_a_secret_is_masked_whole(kind):
    assert mask_secrets(f"It said {SECRETS[kind]} twice: ({SECRETS[kind]})") == "It said [secret] twice: ([secret])"


@pytest.mark.parametrize(
    ("shape", "length"),
    [
        *(("Authorization: Bearer {}", 30), ("API_KEY = '{}'", 20), ("https://me:{}@example.com", 12)),
        *(("ibm_key   =>  {}", 44), ("//example.com/:_authToken=npm_{}", 10)),
        *(("sl_api_key: {}", 64), ("https://me:{}@me.cloudant.com", 24)),
        ("-----BEGIN RSA " + "PRIVATE KEY-----\n{}\n", 64),
    ],
)
def test_a_secret_is_known_by_where_it_stands(shape, length):
    assert FILLER[:8] not in mask_secrets(shape.format(FILLER[:length]))


def test_a_secret_is_also_masked_where_it_stands_alone():
    assert mask_secrets(f"token={FILLER[:20]} so use {FILLER[:20]}") == "token=[secret] so use [secret]"


@pytest.mark.parametrize(
    "text", ["token: ${GITHUB_TOKEN}", "api_key=your_api_key_goes_here_1", "Ask 8.8.8.8 for a token."]
)
def test_placeholders_and_prose_are_not_secrets(text):
    assert find_secrets(text) == []


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        ("", "eyJ"),
        ("", "eyJa"),
        ("", "sk-"),
        ("", "//"),
        ("key", " "),
        ("cl_pw", " "),
        ("secret_key", " "),
        ("", "token="),
    ],
)
def test_a_secret_is_found_after_a_long_run_of_near_misses(start, repeated):
    """With a rule that backtracks, each of these takes from many seconds to hours."""
    text = f"{start}{repeated * 60_000}! {SECRETS['github']}"

    assert {secret.value for secret in find_secrets(text)} == {SECRETS["github"]}


def test_every_one_of_many_secrets_is_masked():
    assert mask_secrets(" ".join(f"ghp_{number:036}" for number in range(1000))) == " ".join(["[secret]"] * 1000)


def test_cutting_text_short_leaves_no_half_of_a_secret():
    assert code(f"{'.' * 10} {SECRETS['github']} and more", limit=21) == "`.......... [secret] a…`"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TRICKY)
def test_nothing_escapes_a_code_span_a_block_or_a_cell(text):
    [inline] = MARKDOWN.parseInline(f"a {code(text)} b")
    block = MARKDOWN.parse(f"{fenced(text)}\n\nAfter")
    table = MARKDOWN.parse(f"| a | b |\n| - | - |\n| {cell(text)} | end |")

    assert [token.type for token in inline.children] == ["text", "code_inline", "text"]
    assert [token.type for token in block] == ["fence", "paragraph_open", "inline", "paragraph_close"]
    assert [token.content for token in table if token.type == "inline"][-1] == "end"
    assert not {"\x1b", "\u202e"} & set(code(text) + fenced(text))


def test_long_lists_are_counted():
    assert listed("abc", 2) == "`a`, `b` and 1 more"
    assert (count(1, "case"), count(1200, "case")) == ("1 case", "1,200 cases")
