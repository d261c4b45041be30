"""Merging a proposal without a person, where `skills.write_approval` is off."""

from datetime import UTC, datetime, timedelta

from budwood.base.errors import InputError
from budwood.base.markdown import code, listed, paragraphs
from budwood.pipeline.proposals import Standing, why_it_waits
from budwood_handlers.flows.change import Change
from budwood_handlers.github.checks import other_checks
from budwood_handlers.github.events import Comment
from budwood_handlers.github.merging import merge_pull
from budwood_handlers.github.pulls import PullState
from budwood_handlers.jobs.tasks import Context

_CI_HAS_HAD_ITS_CHANCE = timedelta(hours=12)


def merge_unattended(context: Context, change: Change, advice: str) -> str:
    """Merge a proposal if it may merge itself, and say what came of it. `advice` is for a person who must decide."""
    own, pull = change.own, change.pull
    try:
        if own is None or context.settings.skills.write_approval:
            return advice
    except InputError:
        return advice  # Broken settings give no leave to merge, and take nothing from the report.
    if reason := why_it_waits(own, context.settings) or held_back(context, pull):
        return paragraphs(f"**This waits for a person**, since {reason}.", advice)
    if reason := _unfinished(context, own):
        return f"**This merges itself once its checks pass.** {reason} To stop that, close it or make it a draft."
    if _is_being_revised(context, pull):
        return "**This does not merge itself while a revision is queued or under way.**"
    merge = merge_pull(context.github, pull.number, own.head)
    if merge.state == "refused":
        return paragraphs(f"**This waits, since GitHub refused to merge it:** {code(merge.reason, 300)}", advice)
    if merge.state == "queued":
        return "**Sent to the merge queue by budwood**, since `skills.write_approval` is off."
    return "**Merged by budwood**, since `skills.write_approval` is off. To revert it, comment `/evolve revert`."


def held_back(context: Context, pull: PullState) -> str | None:
    """Say what a person has done to keep a pull request of ours from merging itself."""
    if pull.draft:
        return "it is a draft"
    if pull.base.ref != context.github.details.default_branch:
        return "it is not for the default branch"
    reviews = context.github.pages(f"/pulls/{pull.number}/reviews")
    stances = {each["user"]["login"]: each for each in reviews if each["user"] and each["state"] != "COMMENTED"}
    objectors = (login for login, review in stances.items() if review["state"] == "CHANGES_REQUESTED")
    return "a review requests changes" if any(map(context.github.can_write, objectors)) else None


def _is_being_revised(context: Context, pull: PullState) -> bool:
    """Go by the comments, since in the Action no job knows of another."""
    comments = map(Comment.model_validate, context.github.pages(f"/issues/{pull.number}/comments"))
    return any(context.github.is_ours(c.user) and c.body.startswith(("**Queued:", "**Running:")) for c in comments)


def _unfinished(context: Context, own: Standing) -> str:
    checks = other_checks(context.github, own.head)
    if failed := sorted(name for name, passed in checks.items() if passed is False):
        return f"Failed: {listed(failed)}."
    if pending := sorted(name for name, passed in checks.items() if passed is None):
        return f"Not finished: {listed(pending)}."
    # CI takes a moment to notice a commit. Where it ran on the base, no check yet is not the same as none failing.
    is_new = datetime.now(UTC) - own.proposal.time < _CI_HAS_HAD_ITS_CHANCE
    if not checks and is_new and other_checks(context.github, own.proposal.base):
        return "The repository's CI has not reported on it yet."
    return ""
