"""Cases made from traces that may not be quoted, and replays. They are kept outside git, and a record counts them."""

import json
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Protocol

from budwood.base.markdown import code, count
from budwood.base.quoting import found_in, marks_of
from budwood.base.values import Value
from budwood.cases.model import Case
from budwood.cases.replay import Replay, texts_in
from budwood.harnesses.outcome import Outcome
from budwood.ledger.record import Run

LEFT_OUT = "The details are left out, since they may quote a trace."


class Vault(Protocol):
    def keep(self, run: str, cases: Sequence[Case]) -> None:
        """Keep a proposal's cases, each for as long as its `session`."""

    def cases(self, run: str) -> list[Case]:
        """Give those that are still kept."""


class _Kept(Value):
    format: int = 1
    cases: dict[str, Case]
    """By session. A `#` and a number may follow its id, since a session can have several."""


class FolderVault:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def keep(self, run: str, cases: Sequence[Case]) -> None:
        if not cases:
            self._file(run).unlink(missing_ok=True)
            return
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        named = {f"{case.session}#{number}": case for number, case in enumerate(cases)}
        self._file(run).write_bytes(_Kept(cases=named).model_dump_json().encode())

    def cases(self, run: str) -> list[Case]:
        """A file that is gone or damaged contains none, and the report says that they are missing."""
        try:
            kept = _Kept.model_validate_json(self._file(run).read_bytes()).cases
        except (OSError, ValueError):
            return []
        return [case.model_copy(update={"session": name.partition("#")[0]}) for name, case in kept.items()]

    def _file(self, run: str) -> Path:
        return self._folder / f"{Path(run).name}.json"


class Withheld:
    """All that one run has in hand and may not publish."""

    def __init__(self, vault: Vault) -> None:
        self.vault = vault
        self.notes: list[str] = []
        self._keys: set[str] = set()
        self._marks: set[str] = set()
        self._marks_in_errors: set[str] = set()

    def add(self, cases: Iterable[Case], texts: Iterable[str]) -> None:
        """`texts` are the traces' own words, from which the cases were made."""
        self._keys.update(case.key for case in cases)
        self._marks |= marks_of(texts)

    def keep_out_of_errors(self, texts: Iterable[str]) -> None:
        """An edit may use these texts' words, but a provider's error that repeats them is not recorded."""
        self._marks_in_errors |= marks_of(texts)

    def holds(self, case: Case) -> bool:
        return case.origin == "trace" and case.key in self._keys

    def without(self, cases: Iterable[Case]) -> tuple[Case, ...]:
        return tuple(case for case in cases if not self.holds(case))

    def keep(self, run: str, as_run: Iterable[Case]) -> int:
        """Put a proposal's withheld cases in the vault, each with the split that it ran in. Give their number."""
        kept = [_never_shown(case) for case in as_run if self.holds(case) and case.session]
        self.vault.keep(run, kept)
        return len(kept)

    def is_quoted_in(self, text: str) -> bool:
        return bool(found_in([text], self._marks | self._marks_in_errors))

    def marks(self, shown: Collection[str], public: Iterable[str]) -> tuple[str, ...]:
        """Give what an edit may not say: the marks that a search is shown and that are not public already."""
        if not self._marks:
            return ()
        return _not_public(found_in(shown, self._marks) | (marks_of(shown) & self._marks), public)

    def is_given_away_by(self, text: str, public: Iterable[str]) -> bool:
        return bool(_not_public(found_in([text], self._marks), public))

    def cases_of(self, proposal: Run) -> tuple[Case, ...]:
        """Give all of a proposal's cases that can still be had, and note any that cannot."""
        wanted = proposal.growth.withheld
        kept = self.vault.cases(proposal.id) if wanted else []
        self.add(kept, texts_of(kept))
        note = (
            f"Of the {count(wanted, 'case')} that run {code(proposal.id)} made from traces, {wanted - len(kept)} "
            "could not be run. They are kept outside git, by whoever made that run, until their traces expire."
        )
        if len(kept) < wanted and note not in self.notes:
            self.notes.append(note)
        cases = (*proposal.cases, *kept)
        return tuple(case.model_copy(update={"measured_by": case.measured_by or ""}) for case in cases)


def _not_public(marks: set[str], public: Iterable[str]) -> tuple[str, ...]:
    known = found_in(public, map(str.casefold, marks))
    return tuple(sorted(mark for mark in marks if mark.casefold() not in known))


def texts_of(cases: Collection[Case]) -> list[str]:
    checks = (check.value for case in cases for check in case.assertions)
    values = [value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in checks]
    recorded = [text for case in cases if case.replay for text in texts_in(case.replay.recording)]
    said = [text for case in cases for text in (case.prompt, case.expected_output, *case.corrections)]
    return [*values, *said, *recorded]


def without_recording(outcome: Outcome, replay: Replay) -> Outcome:
    """A record may show what the agent did in a variant. The results that it got would put the recording in git."""
    marks = marks_of(moment.text for moment in replay.recording if moment.by == "tool")
    lines = []
    for line in outcome.actions.splitlines():
        call, arrow, result = line.partition(" -> ")
        is_recorded = found_in([result], marks) - found_in([call], marks)
        lines.append(f"{call}{arrow}(as in the recording)" if is_recorded else line)
    return outcome.model_copy(update={"actions": "\n".join(lines)})


def _never_shown(case: Case) -> Case:
    """The repository may be public by the time that the case runs again."""
    if case.replay is None:
        return case
    return case.model_copy(update={"replay": case.replay.model_copy(update={"may_be_shown": False})})
