"""An analysis of traces, as Markdown."""

from collections.abc import Sequence

from budwood.analysis.findings import Analysis, Finding, SkillOutcome, ToolUse, Weakness
from budwood.artifacts.model import JOINER
from budwood.base.markdown import cell, code, count, listed, paragraphs
from budwood.base.prose import prose, title_words
from budwood.base.tables import table
from budwood.base.values import digest

ROWS = 10
CITATIONS = 3

_CAUSES = {
    "credentials": "a missing or expired credential",
    "quota": "a rate limit or quota",
    "not_installed": "something not installed",
    "network": "the network or a service being down",
    "permission": "a missing permission",
    "resources": "lack of disk or memory",
    "unknown_skill": "a skill that does not exist",
    "edit_mismatch": "an edit that did not match the file",
    "harness_rule": "a rule of the agent's own harness",
    "wrong_path": "a wrong path",
    "wrong_arguments": "wrong arguments",
    "syntax": "a syntax error",
    "timeout": "a timeout",
    "failed_check": "a failed test or check",
    "other": "an unclassified error",
    "undo": "a request to undo",
    "misunderstood": "a misunderstood request",
    "overreach": "doing what was not asked",
    "omission": "something left out",
    "did_not_work": "a result that did not work",
    "wrong": "a wrong answer",
    "redirected": "a wrong choice that the user redirected",
}
_ACTIONS = {
    "patch": "Patch the skill",
    "evolve": "Evolve the skill",
    "person": "Needs a person",
    "gap": "Write a skill",
}
_HOW_TO_FIX = {
    "description": "Evolve the descriptions",
    "code": "Fix the code",
    "prompt": "Evolve the prompt section",
    "habit": "Add to the agent's instructions",
}
_FOR_SETUP = {
    "credentials": "Renew it where the agents run.",
    "quota": "Raise the limit, or run fewer agents at once.",
    "not_installed": "Install it where the agents run, or tell them how in their instructions.",
    "network": "Check that the agents can reach it.",
    "permission": "Grant it, or tell the agents not to try.",
    "resources": "Give the agents' machine more.",
}
# A team's own tool can be named after a client or a project. These come with the agents.
_BUILT_IN = """
    Agent Bash Edit ExitPlanMode Glob Grep MultiEdit Read Skill Task TodoWrite WebFetch WebSearch Write apply_patch bash
    browser_navigate delegate_task exec_command execute_code memory patch read_file search_files shell skill_manage
    skill_view skills_list terminal update_plan web_extract web_search write_file write_stdin
"""


def analysis_report(analysis: Analysis, *, quote_traces: bool) -> str:
    """Without `quote_traces`, no text from a trace appears: not even the name of a custom tool or an outside skill."""
    return Wording(analysis, quote_traces).render()


def _percent(share: float | None) -> str:
    # Rounding must not turn a few failures into a perfect score.
    return "no data" if share is None else f"{share if share == 1 else min(share, 0.99):.0%}"


class Wording:
    """The parts of that report, for the others that mention an analysis."""

    def __init__(self, analysis: Analysis, quote: bool) -> None:
        self.analysis, self.quote = analysis, quote
        self.known = {skill.skill for skill in analysis.skills if skill.known}

    def render(self) -> str:
        analysis = self.analysis
        if not analysis.sessions:
            return f"**{self.headline()}**"
        found = len(analysis.weaknesses)
        ranked = [f"{place}. {self.weakness(each)}" for place, each in enumerate(analysis.weaknesses[:ROWS], start=1)]
        return paragraphs(
            f"**{self.headline()}**\n{self.totals()}",
            "\n".join(ranked),
            f"Not shown: {found - ROWS} more." if found > ROWS else "",
            *self._sections(),
            f"Never used in these sessions: {listed(analysis.unused_skills, 20)}." if analysis.unused_skills else "",
            self.unmeasured(),
        )

    def headline(self) -> str:
        days, sessions, found = self.analysis.days, self.analysis.sessions, len(self.analysis.weaknesses)
        window = f" in the last {days:g} day{'' if days == 1 else 's'}" if days else ""
        verdict = "No recurring weakness" if not found else "1 weakness" if found == 1 else f"{found} weaknesses"
        return (
            f"{verdict} in {count(sessions, 'session')}{window}."
            if sessions
            else f"No data: there are no sessions{window}."
        )

    def title(self, weakness: Weakness) -> str:
        """Name a weakness in words that stay the same as its counts change."""
        cause = _CAUSES[weakness.cause or "other"]
        if weakness.summary and self.quote:
            opening = {"skill": f"With {self._skill(weakness.subject)}, the agent", "gap": "No skill for"}
            return f"{opening.get(weakness.kind, 'The agent')} {title_words(weakness.summary, 14)}"
        mark = f" ({weakness.group[-6:]})" if weakness.group else ""
        return {
            "skill": f"{self._skill(weakness.subject)} keeps going wrong{mark}",
            "habit": f"Agents keep making one mistake{mark}",
            "description": f"Agents keep confusing {listed(weakness.subject.split(JOINER))}",
            "code": f"The code in {code(weakness.subject)} keeps crashing",
            "prompt": f"Users keep correcting what the prompt's {code(weakness.subject)} covers",
            "setup": f"Agents keep being stopped by {cause}",
            "tool": f"{self._tool(weakness.subject)} keeps failing with {cause}",
            "corrections": f"Users keep correcting agents for {cause}",
            "gap": f"A recurring request has no skill ({weakness.key[-6:]})",
        }[weakness.kind]

    def totals(self) -> str:
        analysis = self.analysis
        corrections = f"budwood found {count(analysis.corrections, 'correction')} by users."
        if not analysis.tool_calls:
            return f"There were no tool calls, so tool success has no data. {corrections}"
        return (
            f"Of {count(analysis.tool_calls, 'tool call')}, {analysis.failed_tool_calls:,} failed "
            f"({analysis.setup_faults:,} on setup problems) and users declined {analysis.rejected_tool_calls:,}. "
            f"{corrections}"
        )

    def weakness(self, weakness: Weakness) -> str:
        cause, sessions = _CAUSES[weakness.cause or "other"], count(weakness.sessions, "session")
        subject = self._skill(weakness.subject) if weakness.kind == "skill" else self._tool(weakness.subject)
        since = " since its last change" if weakness.since else ""
        what = {
            "skill": f"{subject} went wrong in {sessions}{since}, most often with {cause}.",
            "description": f"{listed(weakness.subject.split(JOINER))} were confused in {sessions}{since}.",
            "code": f"{code(weakness.subject)} crashed {count(weakness.count, 'time')} in {sessions}{since}.",
            "prompt": f"corrections in {sessions}{since} share their words with {code(weakness.subject)} (inferred).",
            "setup": f"a setup problem, {cause}, stopped {count(weakness.count, 'call')} in {sessions}.",
            "tool": f"{subject} failed {count(weakness.count, 'time')} in {sessions} with {cause}, outside any skill.",
            "corrections": f"{count(weakness.count, 'correction')} in {sessions} for {cause}, outside any skill.",
            "habit": f"one mistake recurred in {sessions}, outside any skill.",
            "gap": f"one kind of request came up in {sessions}, and no skill "
            + ("covers it." if self.analysis.skills_known else "was loaded for it."),
        }[weakness.kind]
        if weakness.summary and self.quote:
            what = self._in_the_models_words(weakness, f"{sessions}{since}")
        if weakness.kind == "setup":
            what += f" {_FOR_SETUP[weakness.cause]}"
        if weakness.kind == "corrections":
            what += " They may have many causes, which a model's reading tells apart."
        if weakness.kind == "skill" and weakness.action == "person":
            what += " budwood may not change this skill."
        example = (
            f" Example: {code(weakness.example)}." if self.quote and weakness.example and not weakness.advice else ""
        )
        action = _HOW_TO_FIX.get(weakness.kind) or _ACTIONS[weakness.action]
        return f"**{action}:** {what}{example} Seen in {self._cited(weakness)}."

    def _in_the_models_words(self, weakness: Weakness, sessions: str) -> str:
        summary = prose(weakness.summary.rstrip("."))
        what = {
            "skill": f"with {self._skill(weakness.subject)}, the agent {summary}: {sessions}.",
            "habit": f"the agent {summary}: {sessions}.",
            "gap": f"{summary}: {sessions}, with no skill.",
        }[weakness.kind]
        return f"{what} The model suggests: “{prose(weakness.advice)}”" if weakness.advice else what

    def _sections(self) -> list[str]:
        analysis, errors = self.analysis, self.analysis.errors
        return [
            self._section(
                "Sessions by skill",
                ["Skill", "Went wrong:", "No fault seen:", "Reply not judged:", "Blocked by setup:"],
                [(x, [self._skill(x.skill), x.failed, x.succeeded, x.unseen, x.blocked]) for x in analysis.skills],
            ),
            self._section(
                "Success by tool",
                ["Tool", "Calls:", "Failed:", "Declined:", "Success:"],
                [(x, [self._tool(x.tool), x.count, x.failed, x.rejected, _percent(x.success)]) for x in analysis.tools],
            ),
            self._section(
                "Errors by cause",
                ["Cause", "Tool", "Calls:"],
                [(x, [("Setup: " if x.setup else "") + _CAUSES[x.cause], self._tool(x.tool), x.count]) for x in errors],
            ),
            self._section(
                "Retry loops",
                ["Tool", "Loops:", "Most calls:"],
                [(x, [self._tool(x.tool), x.count, x.longest]) for x in analysis.retry_loops],
            ),
            self._section(
                "Corrections by kind",
                ["Kind", "Corrections:"],
                [(x, [_CAUSES[x.kind], x.count]) for x in analysis.correction_kinds],
            ),
        ]

    def _section(self, title: str, headings: list[str], rows: Sequence[tuple[Finding, list[object]]]) -> str:
        if not rows:
            return ""
        examples = self.quote and any(finding.example for finding, _ in rows)
        lines = [
            [*cells, *([cell(finding.example, 120)] if examples else []), self._cited(finding, 1)]
            for finding, cells in rows[:ROWS]
        ]
        title = f"**{title}** (first {ROWS} of {len(rows)})" if len(rows) > ROWS else f"**{title}**"
        return paragraphs(title, table([*headings, *(["Example"] if examples else []), "Seen in"], lines))

    def _cited(self, finding: Finding, most: int = CITATIONS) -> str:
        names = self.analysis.source_ids if self.quote else {}
        shown = [cell(names.get(session, session)) for session in finding.cited[:most]]
        more = 0 if isinstance(finding, ToolUse | SkillOutcome) else finding.sessions - len(shown)
        return ", ".join(shown) + (f" and {more:,} more" if more else "")

    def _tool(self, name: str) -> str:
        return cell(name if self.quote or name in _BUILT_IN.split() else f"tool {digest(name)[:6]}")

    def _skill(self, name: str) -> str:
        return cell(name if self.quote or name in self.known else f"skill {digest(name)[:6]}")

    def unmeasured(self) -> str:
        analysis = self.analysis
        notes = [self._who_read()]
        if not analysis.skills_known:
            notes.append("No repository's skills were given, so unused skills were not looked for.")
        if analysis.days and analysis.undated_sessions:
            notes.append(f"The window includes {count(analysis.undated_sessions, 'session')} with no date.")
        if not self.quote:
            notes.append("Text from traces is left out.")
        return " ".join(notes)

    def _who_read(self) -> str:
        read, unread = self.analysis.read_sessions, self.analysis.unread_sessions
        rules = "failed and declined calls, and English wording. Most corrections are missed."
        if not read:
            return f"No model has read these sessions, so the findings are inferred from {rules}"
        judged = f"A model read {count(read, 'session')}, and the causes are its judgement."
        return f"{judged} It has not read {unread:,} more, whose findings come from {rules}" if unread else judged
