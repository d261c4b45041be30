"""`examples/spreadsheet`, from a complaint to a proposal, in the real container and with a scripted model."""

import io
import json

import openpyxl

from budwood.base.binary import unpack
from budwood.catalog.catalog import Catalog
from budwood.gates.guards import FEWEST_COUNTER_CASES
from budwood.ledger.store import Ledger
from budwood.pipeline import aim, plan
from budwood.repository.git import Repository
from support.edits import is_review, patch, review
from support.image import build_image
from support.judging import fair_judge, grade, rubrics, tagged
from support.model import Use, in_turn
from support.paths import ROOT
from support.writing import fresh_words, is_reading, is_writing, ordered, reading

EXAMPLE = ROOT / "examples" / "spreadsheet"
SCRIPT = "skills/spreadsheet/scripts/build.py"
FROZEN, NO_FILE = "The header row is frozen.", "It answers the question, and writes no workbook."
MAKING = "import openpyxl; book = openpyxl.Workbook(); book.active.append(['Item', 'Cost']); book.save('old.xlsx')"
BUILDING = """\
name=$(echo {prompt!r} | grep -o '[a-z]*\\.xlsx' | tail -1)
if [ -e old.xlsx ]; then head -c 2 old.xlsx | grep -q PK || exit 1; fi
printf 'Item,Cost\\nTea,3\\n' > Costs.csv
python $SKILL_DIR/scripts/build.py $name Costs.csv"""
FIX = patch(
    ("    sheet.append(rows[0])", '    sheet.append(rows[0])\n    sheet.freeze_panes = "A2"', "scripts/build.py"),
    ("Each CSV file becomes a sheet", "It freezes the header row. Each CSV file becomes a sheet", "SKILL.md"),
)


def agent(request):
    """It always claims to have frozen the row, so only the workbook can tell."""
    if request.said[0].startswith("How do I"):
        return "Use SUM."
    return in_turn(Use("shell", command=BUILDING.format(prompt=request.said[0])), "I froze the header row.")(request)


def reflection(request):
    if is_reading(request):
        return reading(behavior="Freeze the header row.", check=FROZEN)
    if not is_writing(request):
        return FIX
    number, sort = ordered(request)
    asking, expected = ("List {} in new.xlsx", "") if sort == "target" else ("How do I add up {}?", NO_FILE)
    rows = [{"request": asking.format(fresh_words(request, n)), "expected": expected} for n in range(number)]
    if sort == "target":
        rows[0]["files"] = [{"path": "old.xlsx", "text": "", "python": MAKING}]
    return json.dumps({"cases": rows})


def judge(request):
    if is_review(request):
        return review("rule", "correction")
    workbook = tagged(request, "actions").partition("A workbook with the sheets")[2]
    if rubrics(request) == [NO_FILE]:
        return grade(not workbook)
    if not workbook:
        return fair_judge(request)
    return grade([rubric != FROZEN or "Frozen panes: the top 1 row" in workbook for rubric in rubrics(request)])


def test_a_complaint_about_the_header_row_is_fixed_and_proved_on_the_workbooks(model, make_repo, monkeypatch):
    monkeypatch.setenv("BUDWOOD_SANDBOX", "container")
    monkeypatch.setenv("BUDWOOD_SANDBOX_IMAGE", build_image())
    # Each case takes two seconds of one core, so there are as few as can show a gain.
    for module in (plan, aim):
        monkeypatch.setattr(module, "COUNTER_CASES", FEWEST_COUNTER_CASES)
        monkeypatch.setattr(module, "TRAINING_CASES", {"target": 2, "counter": 1})
    monkeypatch.setattr(plan, "GOAL_CASES", 6)
    files = {str(path.relative_to(EXAMPLE)): path.read_bytes() for path in EXAMPLE.rglob("*") if path.is_file()}
    repo = make_repo(files, "min_cases: 20\nrepeats: 1")
    model.task, model.reflection, model.judge = agent, reflection, judge

    found = repo.run("evolve", "spreadsheet", "--report", "Always freeze the header row.", "--json").json

    assert (found["verdict"], found["before"], found["after"]) == ("improved", 0, 1)
    repository = Repository(repo.path)
    run = Ledger(repository).get(found["run"])
    [result] = run.results
    assert (run.sandbox, result.harnesses) == ("container", ("agent",))
    assert set(result.edit.paths) == {SCRIPT, "skills/spreadsheet/SKILL.md"}
    assert 'sheet.freeze_panes = "A2"' in repo.read(SCRIPT, found["branch"])
    assert {"interface", "safety checks"} <= {each.gate for each in result.findings if each.outcome == "pass"}
    committed = Catalog(repository.tree(run.head)).find("spreadsheet").cases
    inputs = {case.key: case.files for case in committed if "old.xlsx" in case.files}
    assert inputs == {case.key: case.files for case in run.growth.cases if case.files} != {}
    for each in inputs.values():
        assert openpyxl.load_workbook(io.BytesIO(unpack(each["old.xlsx"]))).active["B1"].value == "Cost"
    assert "base64" not in repo.read("skills/spreadsheet/evals/evals.json", found["branch"])
