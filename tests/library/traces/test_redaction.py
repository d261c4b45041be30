import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.analysis.analyze import analyze
from budwood.analysis.evidence import evidence_for
from budwood.base.secrets.scan import mask_secrets
from budwood.traces.reading import read_bytes
from budwood.traces.redaction import redact_session, redact_text
from budwood.traces.session import to_line
from support import spellings
from support.traces import call, lines, messages, session, user, with_skill

KEY = "sk-" + "made0up1" * 5
RANDOM = "Made0Up1" * 5
SENSITIVE = [
    *((f"{prefix}{RANDOM}", "Made0") for prefix in ("sk-ant-", "gsk_", "github_pat_", "whsec_", "/bot123456789:AA")),
    *(
        (form.replace("*", RANDOM), "Made0")
        for form in (
            '{"access_token": "v1.*"}',
            'export TOKEN="*"',
            "ENCRYPTION_KEY=*",
            "AccountKey=*==;",
            '"auth": "*=="',
            "https://api.example/v1?key=*&page=2",
            "https://files.example/a?sig=*%3D",
            "git clone https://*@forge/team/repo",
            "sshpass -p * ssh db",
            "docker login -u app -p *",
            "<password>*</password>",
            "CREATE USER app WITH PASSWORD '*'",
            "SECRET_KEY='a#b$*'",
        )
    ),
    (f"export OPENAI_API_KEY={KEY}", KEY),
    ("ghp_" + "a1B2" * 9, "a1B2"),
    ("AKIA" + "Q7" * 8, "Q7Q7"),
    ("postgres://app:tr0ub4dor@db/main", "tr0ub4dor"),
    ('{"password": "open sesame"}', "sesame"),
    ("mysql -u app -pS3cretive", "S3cretive"),
    ("write to someone@example.org", "someone"),
    ("call +44 20 7946 0958", "7946"),
    ("card 4111 1111 1111 1111", "4111"),
    ("from 93.184.216.34", "93.184"),
    ("/home/demo-user/work", "demo-user"),
    (r"C:\Users\demo-user\work", "demo-user"),
    ("demo-user@laptop:~/work$ ls", "demo-user"),
]


@pytest.mark.parametrize(("text", "hidden"), SENSITIVE)
@pytest.mark.parametrize("spell", [str, lambda text: json.dumps({"output": f"line\n{text}\nline"})])
def test_secrets_and_personal_details_are_removed_from_plain_text_and_json(text, hidden, spell):
    assert hidden not in redact_text(spell(text))


@pytest.mark.parametrize(
    "text",
    [
        "git clone git@github.com:team/repo.git && git show 3f2a9c1d4e5f60718293a4b5c6d7e8f901234567",
        "listening on 127.0.0.1:8080 at 2026-05-28 20:26:40, version 1.2.3",
        "cache_key: linux-x64-node-20 token_file=/etc/app2/token.txt max_tokens=1000000000000000",
        "password: ${DB_PASSWORD} and icon@2x.png",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact_text(text) == text


def test_a_labelled_secret_is_masked_however_it_is_spelled():
    for form, value in itertools.product([*spellings.FIRST, *spellings.SECOND, *spellings.THIRD], spellings.VALUES):
        text = form.replace("§", value)
        for spelled in (text, json.dumps({"output": f"line\n{text}\nline"})):
            once = redact_text(spelled)
            assert value[:5] not in once and value[-5:] not in once, form
            assert redact_text(once) == once


@pytest.mark.parametrize(
    "form", ["DB_PASSWORD=§", "password: §", "ENV DB_PASSWORD §", '{"name": "DB_PASS", "value": "§"}', "x --password §"]
)
def test_a_password_that_is_a_plain_word_is_masked_where_it_is_assigned(form):
    assert redact_text(form.replace("§", "swordfish")) == form.replace("§", "[secret]")


@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("password: §", "correct horse battery staple"),
        ("password: §", "my_secret_pass1"),
        ("Login(password=§, user=bob)", "swordfish"),
        ("PASSWORD=§", "user.Name99"),
        ("SECRETS=§", RANDOM),
        ("TOKEN=§ next", RANDOM * 30),
        ('api_keys = ["§", "§"]', RANDOM),
    ],
)
def test_an_odd_value_is_masked_whole(form, value):
    assert redact_text(form.replace("§", value)) == form.replace("§", "[secret]")


def test_placeholders_code_and_prose_about_secrets_stay_as_they_are():
    assert [redact_text(text) for text in spellings.HARMLESS] == spellings.HARMLESS


def test_a_prompt_loses_a_random_key_and_keeps_the_example_that_a_skill_gives():
    for form in ('os.environ["DB_PASSWORD"] = "§"', "**API key:** §", "- name: TOKEN\n  value: §", "TOKEN_FOR_CI=§"):
        example = form.replace("§", "hunter22x")

        assert mask_secrets(form.replace("§", spellings.VALUES[0])) == form.replace("§", "[secret]")
        assert mask_secrets(example) == example


@pytest.mark.parametrize("repeated", ["password ", "token=", "a,password\n", 'secret:"', "\\"])
def test_a_password_is_found_after_thousands_of_labels_with_none(repeated):
    assert "hunter22x" not in redact_text(f"{repeated * 2000}\npassword := hunter22x")


def test_neither_the_login_nor_the_key_reaches_storage_findings_or_evidence():
    steps = [
        call(f"cwd /home/demo-user/app\nAPI_KEY={KEY}\nDB_PASSWORD=hunter22x"),
        call("Error: demo-user may not use hunter22x", arguments=f"deploy --as demo-user {KEY}"),
        user(f"That's wrong, I am Demo-User and my key is {KEY}"),
    ]
    sessions = [with_skill("deploy", *steps) for _ in range(2)]
    evidence = evidence_for("deploy", sessions)
    outputs = [to_line(redact_session(sessions[0])).decode(), analyze(sessions).model_dump_json(), str(evidence)]

    for output in outputs:
        assert "[user] may not use" in output
        assert not any(hidden in output.lower() for hidden in ("demo-user", KEY, "hunter22x"))


def test_a_login_that_the_trace_never_marks_as_one_can_be_given():
    redacted = redact_session(session(call("owner: demo-user")), logins=["demo-user"])

    assert redacted.calls[0].result == "owner: [user]"


@pytest.mark.parametrize("padding", range(1950, 2000, 7))
def test_shortening_a_long_result_leaves_no_part_of_a_secret(padding):
    [read] = read_bytes(lines(messages({"env": f"{' ' * padding}{KEY}{' more' * 2000}"})))

    assert "made0" not in redact_session(read).calls[0].result


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(SENSITIVE) | st.tuples(st.text(max_size=10), st.just(KEY)), max_size=5))
def test_redacting_again_changes_nothing(parts):
    once = redact_text("\n".join(text for text, _ in parts))

    assert redact_text(once) == once
    assert not any(hidden in once for _, hidden in parts)
