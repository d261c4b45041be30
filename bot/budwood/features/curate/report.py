"""What is said about a round of curation, besides each proposal's own report."""

from budwood.base.markdown import code, count, paragraphs
from budwood.features.curate.survey import Upkeep

_MOST_LISTED = 100


def upkeep_report(upkeep: Upkeep) -> str:
    merges = sum(bool(plan.into) for plan in upkeep.plans)
    counts = (
        count(len(upkeep.plans) - merges, "unused skill"),
        count(merges, "duplicate"),
        count(len(upkeep.dead_references), "dead reference"),
    )
    plans = [
        f"- Merge {code(plan.archive)} into {code(plan.into)}." if plan.into else f"- Archive {code(plan.archive)}."
        for plan in upkeep.plans
    ]
    return paragraphs(
        f"**Curation found {counts[0]}, {counts[1]} and {counts[2]}.**",
        "\n".join(plans),
        dead_references(upkeep),
        *upkeep.notes,
    )


def dead_references(upkeep: Upkeep) -> str:
    found = upkeep.dead_references
    lines = [f"- {code(each.path)} names {code(each.names)}, which does not exist." for each in found[:_MOST_LISTED]]
    if len(found) > _MOST_LISTED:
        lines.append(f"- {len(found) - _MOST_LISTED} more.")
    return "\n".join(lines)
