"""What `budwood cases` says."""

from budwood.base.markdown import cell, code, count, paragraphs
from budwood.cases.assertions import is_rubric
from budwood.cases.model import Case
from budwood.models.budget import spent
from budwood.pipeline.new_cases import NewCases


def cases_report(new: NewCases) -> str:
    name, notes = code(new.artifact.name), " ".join(new.growth.notes)
    if new.branch is None:
        enough = "It has as many as `min_cases` asks for. To add some anyway, give `--count`."
        return f"**No new cases for {name}.**\n{notes or enough}"
    rows = [f"| {case.split} | {cell(case.prompt, 120)} | {_checks(case)} |" for case in new.growth.cases]
    return paragraphs(
        f"**{count(len(rows), 'model-written case')} for {name}, on {code(new.branch)}.**\n{notes}",
        "\n".join(["| Split | Request | The reply |", "| --- | --- | --- |", *rows]),
        f"Cost: {spent(new.usage)}.",
        f"**Next:** merge the branch, then correct or delete any case in {code(new.path)} that you disagree with.",
    )


def cases_summary(new: NewCases) -> dict[str, object]:
    return {
        "name": new.artifact.name,
        "branch": new.branch,
        "path": new.path,
        "added": len(new.growth.cases),
        "held_out": sum(case.split == "holdout" for case in new.growth.cases),
        "retired": len(new.growth.retired),
        "notes": list(new.growth.notes),
        "usage": {"tokens": new.usage.tokens},
    }


def _checks(case: Case) -> str:
    if case.should_trigger is False:
        return "does not load the skill"
    return "; ".join(
        cell(check.value, 200) if is_rubric(check) else f"has {cell(check.value)}" for check in case.assertions
    )
