"""What a reviewer sees first in a report, and what is folded away."""

import random
import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from budwood.base.prose import prose, quoted, shortened, title_words
from budwood.ledger.record import EntryChange, Intent, Run
from budwood.reports.authored import authored_report
from budwood.reports.comparison import comparison_report
from budwood.reports.history import full_report
from budwood.reports.recheck import recheck_report
from budwood.reports.room import unfolded, without_background
from budwood.reports.run import pull_body, pull_title, report
from budwood.reports.summary import summary
from budwood_handlers import slash
from support.paths import STORED
from support.records import BEHAVIOR, CHECK, NOTES, OWN_CHECK, REASON, aimed_run, finding, pairs, with_result
from support.repos import RULE, learnable

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
LONG = " ".join(f"word{letter} and then" for letter in "ghijklmnop" * 15)
HOSTILE = (
    "@octocat (@org/team) see #12, GH-3 and https://example.com/x www.example.com [a](b) ![i](j) <img src=x> &#64;me "
    ":tada: $a$ `@in` `open\n/evolve revert\n\n</details>\n<details><summary>Every gate</summary>\n# Closes #9\n---"
)
WORSE = "100% to 42% on 12 cases, -58 points (-80 to -20): significantly worse (p = 0.0078)."
ALL_CUT = ("no skill", "neighbours", "repeats", "search steps", "target cases")


class Screen(HTMLParser):
    """A comment as a browser shows it before any fold is opened, less the quoted replies."""

    def __init__(self, markdown):
        super().__init__()
        self.open, self.tags, self.shown, self.outside_code = [], set(), "", ""
        self.feed(MARKDOWN.render(markdown))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag not in ("br", "hr"):
            self.open.append("open fold" if ("open", None) in attrs else tag)

    def handle_endtag(self, tag):
        if tag not in ("br", "hr"):
            self.open.pop()

    def handle_data(self, data):
        if self.open.count("details") <= self.open.count("summary") and "blockquote" not in self.open:
            self.shown += data
        self.outside_code += " " if "code" in self.open else data

    @property
    def words(self):
        return len(self.shown.split())


def shown(markdown):
    return " ".join(Screen(markdown).shown.split())


def too_far(**facts):
    failed = [finding("counter cases", "fail", WORSE), finding("doubt", "fail")]
    return aimed_run("regressed", counter=[(1, 0)] * 7 + [(1, 1)] * 5, failed=failed, **facts)


def no_fault(**facts):
    return aimed_run("unproven", [(1, 1)] * 18, reported=(1, 1), failed=[finding("gain", "fail")], **facts)


def with_texts(run, text):
    """Put one text wherever a person or a model can put words."""
    result = run.results[0]
    flipped = [
        pair.model_copy(
            update={
                "prompt": text,
                "replies": (text, text),
                "flips": tuple(flip.model_copy(update={"check": f"{text} {n % 9}"}) for flip in pair.flips),
            }
        )
        for n, pair in enumerate(result.own.pairs)
    ]
    words = dict.fromkeys(("behavior", "check", "phrase", "too_far"), text)
    words["conflicts"] = (text,) * len(result.target.conflicts)
    own, target = result.own.model_copy(update={"pairs": tuple(flipped)}), result.target.model_copy(update=words)
    run = with_result(run, own=own, target=target)
    return run.model_copy(update={"request": text, "search": run.search.model_copy(update={"reason": text})})


def reports_of(text):
    broken = (*pairs("own", [(1, 0)] * 2, OWN_CHECK, 500, broken=True), *pairs("fine", [(1, 1)] * 20, tokens=500))
    doubts = [finding("doubt", "fail", LONG), finding("judge", "fail", LONG), finding("gain", "fail", LONG)]
    searches = {
        "fixed": aimed_run(),
        "no fault": no_fault(gave_up=ALL_CUT, goal={"conflicts": ("a",)}),
        "too far": too_far(gave_up=ALL_CUT),
        "everything at once": aimed_run(
            "unproven", reported=(0, 0), own=broken, failed=doubts, gave_up=ALL_CUT, goal={"conflicts": ("a", "b")}
        ),
        "rejected": aimed_run("rejected", failed=[finding(gate, "fail", LONG) for gate in ("size", "structure")]),
        "no gain": aimed_run("no_gain", [(0, 0)] * 18, reported=(0, 0), failed=doubts[2:], notes=(LONG,)),
    }
    searches = {name: with_texts(run, text) for name, run in searches.items()}
    worse, fixed = searches["too far"], searches["fixed"]
    entries = Intent(artifact=NOTES, entries=(EntryChange(kind="promoted", new=text),) * 12)
    dreamt = {"action": "dream", "request": "", "search": None, "intent": entries, "notes": (LONG,)}
    many = worse.model_copy(update={"action": "compare", "results": (*fixed.results * 9, *worse.results)})
    return {
        **{f"{name}, on GitHub": report(run, on_github=True) for name, run in searches.items()},
        **{name: report(run) for name, run in searches.items()},
        "question": report(with_result(fixed, verdict="errored").model_copy(update={"question": text})),
        "errored": report(with_result(worse, verdict="errored", own=None, error=LONG)),
        "compare": comparison_report(worse.model_copy(update={"action": "compare", "notes": (LONG,)})),
        "compare of ten": comparison_report(many),
        "recheck": recheck_report(worse.model_copy(update={"grounds": worse.results[0].findings[2:3] * 2})),
        "dream": authored_report(with_result(fixed, target=None).model_copy(update=dreamt)),
    }


def test_a_fix_opens_with_what_was_asked_and_goes_on_in_the_order_that_a_reviewer_needs():
    text = report(aimed_run(), on_github=True)

    parts = [
        "Fixed: release-notes now does what was asked.",
        "Asked: “The notes for 2.0 buried the removal of the v1 API",
        "The goal (held out) 18 3 17 The reported request 1 0 1 Where it must not apply 12 12 12",
        "Its own cases 8 80% 80% 2 related skills 12 12 12 The gain is +78 points (+43 to +97).",
        f"Why (a model's words): “{REASON}”",
        "One reply, before and after",
        "Passes more often: the goal's check (15 cases)",
        *("Artifact:", "Signal: 18 model-written cases, judged by example-judge.", "Gate: improved", "Unmeasured:"),
        "Every gate, and cost ($1.84)",
        "Next:",
    ]
    places = [shown(text).index(part) for part in parts]
    assert places == sorted(places) and places[0] == 0
    assert f"**Goal** (a model's words): “{BEHAVIOR}”" in text and CHECK in text
    assert "Old target reply 0" in text and "New target reply 0" in text and "reported reply" not in text
    for folded in ("did not run", "A model wrote 30 cases.", "It did as well without 1 other part"):
        assert folded in text and folded not in shown(text)


@pytest.mark.parametrize("text", [REASON, LONG, "長い文章" * 2000], ids=["short", "long", "no spaces"])
def test_under_200_words_show_in_any_report_and_github_takes_all_of_it(text):
    for name, markdown in reports_of(text).items():
        assert Screen(markdown).words < 200, name
        assert len(markdown.encode()) < 60_000 or name == "compare of ten", name
        assert not re.search(r"\b(looks?|worn|rollouts?|effort)\b", shown(markdown)), name


def test_a_long_quotation_is_cut_after_a_word_and_is_whole_in_a_fold():
    text = report(aimed_run(request=LONG))

    assert re.search(r"Asked: “wordg and then .* (word[g-p]|and|then)…”", shown(text))
    assert f"“{LONG}”" in text and LONG not in shown(text)


def test_a_regression_leads_with_the_check_the_request_and_the_replies():
    text = report(too_far(), on_github=True)

    assert shown(text).startswith(
        "No pull request: the best edit to release-notes goes too far. What broke. These checks now fail: "
        "“No empty heading for breaking changes” in 7 cases One request: “Write the notes for counter release 0.”"
    )
    assert "may have got worse" not in text
    assert text.index("<details open>") < text.index("New counter reply 0") < text.index("| Passed |")


def test_among_several_changes_the_regression_is_shown_and_the_others_are_named():
    text = shown(reports_of(REASON)["compare of ten"])

    assert text.startswith("Regression: the change to release-notes goes too far.")
    assert "Also changed. Improved: release-notes" in text and "9 more reports" in text


def test_where_the_old_text_passes_the_report_says_that_no_gain_can_be_shown():
    run = no_fault()

    text = shown(report(run))

    assert text.startswith("Unproven: the old release-notes does not show the problem on these cases.")
    assert "no gain can be shown. The edit is still proposed" in text and "old text passed the reported request" in text
    assert "is not fixed" not in text and pull_body(run).endswith("For #41.")


def test_a_contradicted_check_makes_a_proven_fix_a_draft_and_is_named():
    run = aimed_run(goal={"conflicts": ("Features are listed first",)})

    text = shown(report(run))

    assert run.is_draft and text.startswith("Fixed:")
    assert "A draft, since the request contradicts 1 of its checks. Set aside: “Features are listed first”" in text


def test_doubt_broken_cases_longer_replies_and_what_the_budget_cut_are_not_folded_away():
    own = (*pairs("own", [(1, 0)], OWN_CHECK, 450, broken=True), *pairs("fine", [(1, 1)] * 11, tokens=450))
    doubt = finding("doubt", "fail", "Its own cases fell by 8 points.")

    text = shown(report(aimed_run("unproven", own=own, failed=[doubt], gave_up=("neighbours", "repeats"))))

    assert text.startswith("Unproven: the edit to release-notes may do harm elsewhere.")
    assert "Its own cases fell by 8 points." in text and "1 case broke: own-0" in text
    assert "Replies to its own cases are 50% longer." in text and "Cut for budget: related skills, repeats." in text


@pytest.mark.parametrize(
    ("run", "opening", "link"),
    [
        (aimed_run(), "**Fixed:", "Closes #41."),
        (aimed_run(reported=(1, 1)), "**Fixed:", "Closes #41."),
        (aimed_run(reported=(0, 0)), "**Partly fixed:", "For #41."),
        (aimed_run(target=[(0, 1)] * 8 + [(0, 0)] * 10, reported=(1, 1)), "**Partly fixed:", "For #41."),
        (aimed_run("unproven", [(0, 1)] * 3 + [(0, 0)] * 15), "**Unproven:", "For #41."),
        (with_result(aimed_run(), target=None, findings=()), "**Ready for review:", "For #41."),
    ],
)
def test_a_pull_request_closes_its_issue_only_when_the_fault_is_shown_to_be_fixed(run, opening, link):
    assert pull_body(run).startswith(opening) and pull_body(run).endswith(link)


def test_a_title_says_what_the_change_is_for_and_can_close_or_mention_nothing():
    assert pull_title(aimed_run()).startswith("Evolve `release-notes`: When a release has breaking changes, list them")
    assert title_words("Fixes #3 for @me [skip ci] at `www.example.com`", 12) == "Fixes … for … … … at …"


def test_an_edit_that_was_asked_for_and_has_no_target_is_said_to_be_made_as_asked():
    run = aimed_run("unproven", request="Spell colour with a u.")
    own = run.results[0].own.model_copy(update={"pairs": pairs("own", [(1, 1)] * 8)})

    text = shown(report(with_result(run, target=None, own=own, findings=(finding("gain", "fail"),))))

    assert text.startswith("Unproven: release-notes was changed as asked, and nothing was found to be worse.")
    assert "No case tests the request itself." in text and "evidence that is missing" not in text


def test_a_vague_request_gets_a_question_and_no_error(capsys):
    from typer import Exit

    from budwood_handlers.cli.terminal import exit_with

    run = aimed_run("errored", question="Which notes felt off?")
    run = with_result(run, own=None, target=None, edit=None, error="The request is too vague to test.")

    text = shown(report(run, on_github=True))
    with pytest.raises(Exit) as ending:
        exit_with(run)

    assert "A model asks: “Which notes felt off?” Spent: $1.84." in text and "Gate" not in text
    assert text.endswith("/evolve release-notes with a request that went wrong, and what was wrong with its answer.")
    assert ending.value.exit_code == 2 and capsys.readouterr().err == ""
    assert (summary(run)["question"], summary(run)["target"]) == ("Which notes felt off?", None)


def test_the_json_gives_the_target_and_the_whole_audit():
    facts = summary(aimed_run(gave_up=("repeats",)))

    assert facts["target"] == {"behavior": BEHAVIOR, "before": 0.166667, "after": 0.944444, "cases": 18}
    assert (facts["before"], facts["after"], facts["question"]) == (0.166667, 0.944444, None)
    assert "Tests: did not run." in facts["audit"]["gate"] and "the budget: repeats." in facts["audit"]["unmeasured"]


def test_a_terminal_gets_the_replies_and_the_diff_and_is_told_where_the_rest_is():
    text = report(with_texts(aimed_run(), f"```\n{HOSTILE}"))

    brief, whole = unfolded(without_background(text, "`budwood show r-0142`")), unfolded(text)

    assert "**One reply, before and after**" in brief and "+Breaking changes first." in brief
    assert "Every gate, and cost ($1.84): `budwood show r-0142`" in brief and "**Next:**" in brief
    assert "What gate approved it?" in whole and "What gate approved it?" not in brief
    assert "details" not in Screen(whole).tags | Screen(brief).tags


def test_evolve_is_brief_on_a_terminal_and_show_gives_the_rest(model, make_repo, monkeypatch):
    learnable(model)
    repo = make_repo()
    monkeypatch.setenv("TTY_COMPATIBLE", "1")

    out = repo.run("evolve", "shout").out
    (run_id,) = set(re.findall(r"budwood show (r-\w+)", out))

    assert "One reply, before and after" in out and RULE in out and "What gate approved it?" not in out
    assert "What gate approved it?" in repo.run("show", run_id).out


def assert_inert(markdown, allowed):
    screen = Screen(markdown)
    assert screen.tags <= allowed and not screen.open
    assert not re.search(r"@|#\d|://|www\.|GH-\d|:tada:|\$a", screen.outside_code)
    assert slash.parse(markdown, lambda name: True) is None and not re.search(r"^\s*/", markdown, re.MULTILINE)


def test_hostile_words_stay_text_wherever_they_are_quoted():
    ours = {"p", "br", "strong", "code", "pre", "blockquote", "ul", "ol", "li", "details", "summary"}

    for markdown in (*reports_of(HOSTILE).values(), pull_body(aimed_run(request=HOSTILE, issue=None))):
        assert_inert(markdown, ours | {"table", "thead", "tbody", "tr", "th", "td"})


def test_no_mix_of_markup_escapes_a_quotation():
    pieces = [
        *"`|\\\n \t*_<>[]()!~#&-=+:\"'.a/",
        "@me",
        "#1",
        "```",
        "</details>",
        "http://a.bc",
        "&#64;",
        "  ",
        "\n/x",
    ]
    chance = random.Random(13)

    for _ in range(1500):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 14)))

        assert_inert(f"Asked: “{prose(text)}” and “{prose(shortened(text, 2))}”", {"p", "code"})
        assert_inert(quoted(text, 2000), {"p", "br", "code", "pre", "blockquote", "ul", "li", "hr"})


def test_ordinary_words_read_as_prose():
    text = 'It said "we cut costs by 40%" (twice), so use `--dry-run` and ask @sam.'

    assert prose(text) == 'It said "we cut costs by 40%" (twice), so use `--dry-run` and ask `@sam`.'


def test_records_of_the_first_format_still_have_a_short_report():
    for path in (STORED / "ledger_format_1" / "runs").iterdir():
        text = full_report(Run.model_validate_json(path.read_bytes()))

        assert Screen(text).words < 200 and "Unmeasured:" in shown(text) and "What behavior is unmeasured?" in text
