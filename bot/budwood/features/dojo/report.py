"""What is said about learning from traces: a weakness's issue, the daily report and its short form."""

from collections.abc import Mapping, Sequence

from budwood.analysis.findings import Weakness
from budwood.base.markdown import code, count, listed, paragraphs, plain
from budwood.catalog.protection import protections
from budwood.config.settings import PATHS, Settings, read_settings
from budwood.features.dojo.study import Choice, Observed, Study
from budwood.pipeline.proposals import state_of
from budwood.reports.analysis import Wording
from budwood.reports.field import field_report
from budwood.reports.history import history_rows, history_table
from budwood.reports.wording import wording_of

SEE_TO_IT = "Change it by hand, or tell whoever keeps it."

_SHOWN = 5
_SHORT = 3
_FOR_A_PERSON = {
    "setup": "fix the agents' environment. No edit to a skill can, so none is tried.",
    "tool": "fix the tool, or write a skill that says how to use it.",
    "corrections": "read those sessions. No skill was active, so there is none to edit.",
    "habit": "add a line to the agent's instructions, such as `AGENTS.md`. No skill was active, so none is edited.",
    "gap": "comment `/learn` to have a skill written for it, or close this issue if none is wanted.",
}
_TO_READ = " To read the sessions, run `budwood analyze` where the traces were made."


def weakness_issue(study: Study, weakness: Weakness, settings: Settings, quote: bool) -> str:
    change = study.round_of(weakness)
    since = f" That change was {f'#{change.pull}' if change.pull else code(change.commit[:7])}." if change else ""
    until = ", until it is next changed" if weakness.action in ("patch", "evolve") else ""
    wording = Wording(study.analysis, quote)
    return paragraphs(
        wording.weakness(weakness) + since,
        f"This counts the last {count(settings.dojo.days, 'day')}. {wording.unmeasured()}{'' if quote else _TO_READ}",
        f"**Next:** {_advice(study, weakness, settings)}",
        f"budwood rewrites this text as traces arrive. Close the issue, and it leaves this weakness alone{until}.",
    )


def _advice(study: Study, weakness: Weakness, settings: Settings) -> str:
    if weakness.kind in _FOR_A_PERSON:
        return _FOR_A_PERSON[weakness.kind]
    if weakness.action == "person":
        return f"change it by hand, or tell whoever keeps it. {why_unchangeable(study, weakness.subject)}"
    ask = f"to search for a fix now, comment {code(f'/dojo improve {weakness.subject}')}."
    if settings.dojo.run_on_upload:
        return f"{ask} budwood also does so by itself, as such sessions arrive."
    return f"{ask} budwood also does so by itself, in its daily run." if settings.dojo.auto else ask


def why_unchangeable(study: Study, name: str) -> str:
    """Give a sentence, or nothing if the skill may be changed."""
    entries = [entry for entry in study.catalog.entries if entry.artifact.name == name]
    if not entries and study.catalog.matching(name):
        return ""
    if len(entries) != 1:
        return "Several skills have that name." if entries else "It is not one of this repository's skills."
    protection = protections(study.catalog, read_settings(study.catalog.tree)).get(entries[0].artifact.path)
    return f"{code(name)} {protection.reason}." if protection else ""


def choices_report(choices: Sequence[Choice], issues: Mapping[str, int]) -> str:
    """Say which skills get a search. `issues` has the number of each weakness's issue, by its key."""
    lines = []
    for choice in choices:
        name, issue = code(choice.weakness.subject), issues.get(choice.weakness.key)
        work = f"a search for {'a patch' if choice.weakness.action == 'patch' else 'a better text'}"
        if issue:
            work += f", in #{issue}"
        outcome = f"no search, since {choice.held_back}" if choice.held_back else work
        lines.append(f"- {name}: {outcome}.")
    return "\n".join(lines)


def nothing_to_fix(skill: str) -> str:
    which = f"{code(skill)} has not gone" if skill else "No skill that budwood may change has gone"
    return f"{which} wrong in two sessions or more, leaving out setup problems and sessions before its last change."


def progress_report(study: Study, quote: bool, issues: Mapping[str, int], notes: Sequence[str] = ()) -> str:
    """Give the worst weaknesses, what was tried, and how the merged changes are doing."""
    analysis, wording = study.analysis, Wording(study.analysis, quote)
    ranked = [
        f"{place}. {wording.weakness(each)}" + (f" See #{issues[each.key]}." if each.key in issues else "")
        for place, each in enumerate(analysis.weaknesses[:_SHOWN], start=1)
    ]
    more = len(analysis.weaknesses) - _SHOWN
    latest = {run.id for run in study.runs[-_SHOWN:]}
    runs = [row for row in history_rows(study.ledger) if row["run"] in latest]
    return paragraphs(
        f"**{wording.headline()}**" + (f"\n{wording.totals()}" if analysis.sessions else ""),
        "\n".join(ranked),
        f"Not shown: {more} more." if more > 0 else "",
        *notes,
        paragraphs("**The latest searches from traces**", history_table(runs)) if runs else "",
        *(field_report(each.comparison) for each in study.observed[:_SHOWN]),
        wording.unmeasured() if analysis.sessions else "",
    )


def short_report(study: Study, repository: str, link: str = "") -> str:
    """Give a few lines of plain text for a chat. They never quote a trace, since anyone may be reading."""
    wording = Wording(study.analysis, quote=False)
    lines = [f"{repository}: {wording.headline()}"]
    lines += [f"- {wording.title(w)}: {count(w.sessions, 'session')}." for w in study.analysis.weaknesses[:_SHORT]]
    for run in study.runs[-_SHORT:]:
        result, state = run.results[0], state_of(study.ledger, run) if run.branch else "not proposed"
        numbers = (
            f" It {wording_of(result.artifact.kind).scores(result)}."
            if result.edit and result.verdict != "errored"
            else ""
        )
        lines.append(f"Search on {result.artifact.name}, {run.time:%Y-%m-%d}: {result.verdict}, {state}.{numbers}")
    lines += [_observed(each) for each in study.observed[:_SHORT] if each.comparison.success_change]
    return "\n".join(plain(line.replace("`", ""), 300) for line in [*lines, link] if line)


def _observed(observed: Observed) -> str:
    found = observed.comparison
    before, after = (f"{side.succeeded:,} of {side.sessions:,}" for side in (found.before, found.after))
    return (
        f"{found.skill} showed no fault in {before} sessions before the merge of {observed.merge.time:%Y-%m-%d}, and "
        f"{after} after (observed, not controlled).{' It is doing worse.' if found.dropped else ''}"
    )


def standing_lines(study: Study, settings: Settings, channels: Sequence[str]) -> list[str]:
    """Give the lines of a status that are true on GitHub and in a terminal alike."""
    protected = protections(study.catalog, settings)
    names = (
        f"{e.artifact.name} ({protected[e.artifact.path].kind})"
        for e in study.catalog.entries
        if e.artifact.path in protected
    )
    last = study.runs[-1] if study.runs else None
    about = (
        f"{code(last.id)} on {code(last.results[0].artifact.name)}, {last.time:%Y-%m-%d}, `{last.verdict}`"
        if last
        else ""
    )
    return [
        f"Last search from traces: {about or 'none'}.",
        f"Never changed: {listed(names, 20) or 'no skill is pinned, bundled or vendored'}.",
        f"Reports also go to: {' and '.join(channels) or 'no chat'}.",
    ]


def how_to_switch(settings: Settings, wanted: bool) -> str:
    word = "on" if wanted else "off"
    if settings.dojo.auto == wanted:
        return f"**The App's daily run is already {word}.**"
    return paragraphs(
        f"**Nothing was changed: the App's daily run is a setting.** To turn it {word}, commit this to "
        f"{code(PATHS[0])} on the default branch:",
        f"```yaml\ndojo:\n  auto: {str(wanted).lower()}\n```",
    )
