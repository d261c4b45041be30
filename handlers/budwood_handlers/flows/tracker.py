"""One issue for each weakness. GitHub is the memory: the marker in an issue names its weakness and its round."""

from functools import cached_property

from budwood.analysis.findings import Weakness
from budwood.base.values import digest
from budwood.features.dojo.report import weakness_issue
from budwood.features.dojo.study import Study
from budwood.reports.analysis import Wording
from budwood_handlers.flows.ours import open_proposals
from budwood_handlers.flows.studying import may_quote
from budwood_handlers.github.client import GitHub
from budwood_handlers.github.events import Issue
from budwood_handlers.github.issues import key_of, own_issues, write_issue
from budwood_handlers.jobs.tasks import Context
from budwood_handlers.store import dojo

_MOST_OPEN = 10
"""Past this many, only a weakness that budwood can work on gets a new issue."""
_PREFIX = "weakness-"


def weakness_issues(github: GitHub) -> list[Issue]:
    return [issue for issue in own_issues(github) if key_of(issue).startswith(_PREFIX)]


class Tracker:
    def __init__(self, context: Context, study: Study) -> None:
        self.context, self.study = context, study

    @cached_property
    def _issues(self) -> dict[str, Issue]:
        """Where a weakness has two, the older one counts."""
        return {key_of(issue).split()[0]: issue for issue in weakness_issues(self.context.github)}

    @property
    def open_issues(self) -> list[int]:
        return sorted(issue.number for issue in self._issues.values() if issue.state == "open")

    @property
    def numbers(self) -> dict[str, int]:
        """The issues' numbers, by their weaknesses' keys."""
        return {w.key: issue.number for w in self.study.analysis.weaknesses if (issue := self._issues.get(_name(w)))}

    def update(self, before_reading: bool = False) -> None:
        """Open an issue for each weakness that is past the threshold, and bring the open ones up to date.

        `before_reading` holds back what only the rules see and a model's reading would replace under another key.
        """
        for weakness in self.study.analysis.weaknesses:
            issue = self._issues.get(_name(weakness))
            has_room = weakness.action in ("patch", "evolve") or len(self.open_issues) < _MOST_OPEN
            is_due = has_room and weakness.sessions >= self.context.settings.dojo.min_sessions
            if before_reading and weakness.kind in ("tool", "corrections", "gap") and not weakness.group:
                is_due = False
            if (issue and issue.state == "open") or (is_due and not self._is_dismissed(weakness)):
                self.write(weakness)

    def write(self, weakness: Weakness) -> int | None:
        """Have its issue be open and up to date. Give None if another job is opening it."""
        context, name, quote = self.context, _name(weakness), may_quote(self.context)
        known = self._issues.get(name)
        if known is None and not dojo.claim(context.database, context.repo.id, name, context.run_id):
            return None
        title = known.title if known else Wording(self.study.analysis, quote).title(weakness)
        text = weakness_issue(self.study, weakness, context.settings, quote)
        self._issues[name] = write_issue(context.github, known, self._key(weakness), title, text)
        return self._issues[name].number

    def waiting(self, despite_closing: bool = False) -> dict[str, str]:
        """Give, by skill or by weakness, the reasons not to start a search."""
        skills = [each for each in self.study.analysis.weaknesses if each.action in ("patch", "evolve")]
        closed = [] if despite_closing else filter(self._is_dismissed, skills)
        reasons = {each.key: f"#{self.numbers[each.key]} was closed" for each in closed}
        for run, pull in open_proposals(self.context, self.study.ledger) if skills else ():
            reasons[run.results[0].artifact.name] = f"#{pull.number} is waiting for review"
        return reasons

    def _is_dismissed(self, weakness: Weakness) -> bool:
        """An issue that was closed in an earlier round says nothing of the skill's new text."""
        issue = self._issues.get(_name(weakness))
        return issue is not None and issue.state == "closed" and key_of(issue) == self._key(weakness)

    def _key(self, weakness: Weakness) -> str:
        change = self.study.round_of(weakness)
        return f"{_name(weakness)} since {change.run} {change.kind}" if change else _name(weakness)


def _name(weakness: Weakness) -> str:
    return f"{_PREFIX}{digest(weakness.key)[:12]}"
