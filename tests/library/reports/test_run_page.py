"""`budwood show RUN --html`, read in Chromium."""

from budwood.ledger.record import Run
from budwood.reports.run_page import run_page
from support.edits import add
from support.model import KEY
from support.paths import STORED
from support.records import BEHAVIOR, CHECK, REASON, REQUEST, aimed_run, pairs
from support.repos import RULE, cases, skill, skill_files

HOSTILE = "</pre></td></svg><img src=x onerror=alert(1)><script>alert(2)</script> [a](javascript:alert(3)) {{ 7*7 }}"
SECOND = "Keep the digits."
TOKEN = "ghp_" + "a1B2" * 9


def test_the_page_shows_a_run_and_hostile_text_stays_text(model, make_repo, page, tmp_path):
    evals = cases(train=8, val=8, holdout=20)
    evals[-1] |= {"id": "` <b>bold</b> `", "prompt": HOSTILE}
    edits = iter([RULE, f"{SECOND} {HOSTILE}"])
    model.reflection = lambda request: add(f"{next(edits, 'Be kind.')}")

    def answer(request):
        if request.user == HOSTILE:
            return f"{HOSTILE} {TOKEN}" if RULE in request.system else "FINE"
        learned = SECOND in request.system or (RULE in request.system and int(request.user[-1]) % 2)
        return request.user.upper() if learned else request.user

    model.task = answer
    repo = make_repo(skill_files(text=skill(body="Repeat the word that you are given.\n" * 9), evals=evals))
    run = repo.run("evolve", "shout", "--json").json
    file = tmp_path / "run.html"

    assert repo.run("show", run["run"], "--html", file).status == 0
    page.goto(file.as_uri())
    page.screenshot(path=tmp_path / "run.png", full_page=True)

    assert file.read_text() == repo.run("show", run["run"], "--html").out
    assert page.inner_text("h1") == "Ready for review: shout scored 95% on 20 held-out cases, against 5% before."
    assert page.locator("h2").all_inner_texts()[:5] == ["Scores", "The edit", "Audit", "Candidates", "Each case"]
    row = page.locator(".scores td").all_inner_texts()
    assert row[:4] == ["Held-out cases", "20", "5%", "95%"] and row[4] in repo.run("show", run["run"]).out
    assert f"+{SECOND} {HOSTILE}" in page.locator(".diff .added").all_inner_texts()
    assert page.locator(".tree li li li .chosen").inner_text().startswith("2. Patch")
    assert page.locator(".case").count() == 20
    worst = page.locator(".case").first
    before, after = worst.locator(".sides > div").all_inner_texts()
    assert "<b>bold</b> ` worse" in worst.locator("summary").inner_text()
    assert HOSTILE in worst.locator(".request").inner_text() and "FINE" in before and HOSTILE in after

    assert page.locator("script, img, a, iframe, link").count() == 0 and page.fetched == [file.as_uri()]
    assert TOKEN not in file.read_text() + repo.read(f"runs/{run['run']}.json", "budwood/ledger")
    assert KEY not in file.read_text()
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380

    repo.run("skills", "approve")
    recheck = repo.run("recheck", run["run"], "--json").json
    page.set_content(repo.run("show", recheck["run"], "--html").out)
    assert page.inner_text("h1").startswith("Kept") and "word holdout 0" in page.inner_text("body")


def test_the_page_shows_what_was_asked_and_whole_replies_side_by_side_with_the_checks_that_flipped(page, tmp_path):
    replies = tuple(f"{side} begins. {'And it goes on. ' * 300}{side} ends." for side in ("Old", "New"))
    run = aimed_run(request=f"{REQUEST} {HOSTILE}", own=pairs("own", [(1, 0)], HOSTILE, replies=replies))

    page.set_content(run_page(run, "open", {}))
    page.screenshot(path=tmp_path / "aimed.png")

    assert all(words in page.inner_text("body") for words in (REQUEST, BEHAVIOR, REASON, f"“{CHECK}” (15 cases)"))
    assert page.locator(".scores td").all_inner_texts()[:4] == ["The goal (held out)", "18", "17%", "94%"]
    case = page.locator(".case").first
    old, new = case.locator(".sides pre").all()
    assert (old.inner_text(), new.inner_text()) == replies and old.evaluate("e => e.scrollHeight == e.clientHeight")
    assert old.bounding_box()["y"] == new.bounding_box()["y"] and old.bounding_box()["x"] < new.bounding_box()["x"]
    assert case.locator(".flips").inner_text() == f"{HOSTILE}: passed before, failed after"
    assert page.locator("script, img, a, iframe, link").count() == 0


def test_records_of_the_first_format_have_a_page():
    for path in (STORED / "ledger_format_1" / "runs").iterdir():
        run = Run.model_validate_json(path.read_bytes())

        assert "What behavior is unmeasured?" in run_page(run, None, {})
        failed = run.results[0].model_copy(update={"verdict": "errored", "error": "The provider is down.", "own": None})
        text = run_page(run.model_copy(update={"results": (failed,), "branch": None}), None, {})
        assert "The provider is down." in text and "<h2>Scores" not in text
