"""Records of runs, put together by hand, so that a report can be read in any outcome."""

from datetime import UTC, datetime

from budwood.artifacts.model import Artifact
from budwood.cases.goal import Goal
from budwood.cases.model import Case
from budwood.gates.comparison import Comparison, Flip, Pair, Side
from budwood.gates.finding import Finding
from budwood.ledger.record import CaseCount, Edit, Growth, Result, Run, Search
from budwood.models.budget import Usage

NOTES = Artifact(kind="skill", name="release-notes", path="skills/release-notes/SKILL.md")
REQUEST = "The notes for 2.0 buried the removal of the v1 API under new features, and customers missed it."
BEHAVIOR = "When a release has breaking changes, list them first, under their own heading."
REASON = "The template put features first, and nothing overrode it. It now opens with breaking changes, if any."
CHECK = "Breaking changes come before everything else"
OWN_CHECK = "Every entry links to its pull request"
GAPS = (
    "Whether an agent picks this skill: no trigger case ran.",
    "Tool use, and the skill's 3 other files: no case ran with tools.",
    "Related skills that have no usable cases: `deploy`, `triage`.",
    "Any model but `example-task`.",
)


def pairs(name, scores, check=CHECK, tokens=300, **facts):
    """Make a case for each (before, after) score."""
    return tuple(
        Pair(
            key=f"{name}-{number}",
            id=f"{name}-{number}",
            judged=True,
            before=Side(score=before, reply_tokens=300),
            after=Side(score=after, reply_tokens=tokens),
            prompt=f"Write the notes for {name} release {number}.",
            replies=(f"## Features\n\n- Old {name} reply {number}", f"## Breaking\n\n- New {name} reply {number}"),
            flips=(Flip(check=check, before=round(before), after=round(after)),) if before != after else (),
        ).model_copy(update=facts)
        for number, (before, after) in enumerate(scores)
    )


def finding(gate, outcome="pass", reason="100% to 100% on 12 cases, 0 points (-23 to +23).", subject=""):
    return Finding(gate=gate, outcome=outcome, reason=reason, subject=subject)


def aimed_run(
    verdict="improved",
    target=((0, 1),) * 14 + ((1, 1),) * 3 + ((0, 0),),
    reported=(0, 1),
    counter=((1, 1),) * 12,
    own=None,
    failed=(),
    goal=None,
    **facts,
):
    """Make a search on a request that became a target. `failed` are findings that take the place of passes."""
    aimed = {"origin": "model", "purpose": "target"}
    measured = (
        *pairs("target", target, **aimed),
        *pairs("reported", [reported], origin="issue", purpose="target", split="train"),
        *pairs("counter", counter, "No empty heading for breaking changes", origin="model", purpose="counter"),
        *(own or pairs("own", [(0.8, 0.8)] * 8, OWN_CHECK)),
    )
    findings = {gate: finding(gate) for gate in ("gain", "judge", "counter cases", "regression", "neighbour", "size")}
    findings["reported case"] = finding("reported case", "pass" if reported == (0, 1) else "fail")
    findings["tests"] = finding("tests", "not_run", "No `test_command` is set.")
    findings |= {each.gate: each for each in failed}
    neighbours = [Artifact(kind="skill", name=name, path=f"skills/{name}/SKILL.md") for name in ("blog", "changelog")]
    diff = "--- a/SKILL.md\n+++ b/SKILL.md\n@@ -1 +1 @@\n-Features first.\n+Breaking changes first.\n"
    result = Result(
        artifact=NOTES,
        verdict=verdict,
        edit=Edit(id="a", undo_id="b", paths=(NOTES.path,), added=3, removed=1, sections=("Template",), diff=diff),
        own=Comparison(artifact=NOTES, pairs=measured, searched=True),
        neighbours=tuple(
            Comparison(artifact=each, pairs=pairs(each.name, [(1, 1)] * 6), relation="names it") for each in neighbours
        ),
        findings=tuple(findings.values()),
        census=(CaseCount(split="holdout", origin="model", cases=30),),
        harnesses=("chat",),
        gaps=GAPS,
        target=Goal(**{"id": "t", "behavior": BEHAVIOR, "check": CHECK} | (goal or {})),
    )
    is_proposed = verdict in ("improved", "unproven")
    return Run(
        id="r-0142",
        action="evolve",
        time=datetime(2031, 5, 3, tzinfo=UTC),
        base="a" * 40,
        head="b" * 40 if is_proposed else None,
        branch="budwood/release-notes-r-0142" if is_proposed else None,
        issue=41,
        request=REQUEST,
        results=(result,),
        models={role: f"example-{role}" for role in ("task", "reflection", "judge")},
        repeats=2,
        usage=Usage(rollouts=140, tokens=410_000, usd=1.84, seconds=300),
        search=Search(seed=0, seen=(), candidates=3, moves=("patch",), reason=REASON, pruned=1, stopped_by="proposals"),
        growth=Growth(cases=(Case(id="new", prompt="Write the notes."),), notes=("A model wrote 30 cases.",)),
    ).model_copy(update=facts)


def with_result(run, **facts):
    return run.model_copy(update={"results": (run.results[0].model_copy(update=facts),)})
