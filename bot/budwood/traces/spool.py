"""Sessions set aside until every file has been read, which is quicker than parsing the files again."""

import marshal
from collections.abc import Iterator
from dataclasses import fields
from operator import attrgetter
from typing import IO

from budwood.traces.session import Call, Session, SkillUse, Turn

_KINDS = (Turn, Call, SkillUse)
_NUMBERS = {kind: number for number, kind in enumerate(_KINDS)}
_VALUES = {kind: attrgetter(*(field.name for field in fields(kind))) for kind in (*_KINDS, Session)}


class Spool:
    """`file` is private to this process. Sessions come back in order, forks after those they may have copied."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sizes: list[tuple[int, bool]] = []

    def add(self, session: Session) -> None:
        name, steps, *rest = _VALUES[Session](session)
        rows = [(_NUMBERS[type(step)], _VALUES[type(step)](step)) for step in steps]
        self._sizes.append((self._file.write(marshal.dumps((name, rows, rest))), session.forked))

    def __iter__(self) -> Iterator[Session]:
        for wanted in (False, True):
            place = 0
            for size, forked in self._sizes:
                if forked == wanted:
                    self._file.seek(place)
                    name, rows, rest = marshal.loads(self._file.read(size))
                    yield Session(name, [_KINDS[kind](*values) for kind, values in rows], *rest)
                place += size
