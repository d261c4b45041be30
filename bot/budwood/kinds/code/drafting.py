"""Making a case of the test file that a model wrote. Where the file goes is our choice."""

import posixpath
import re
from collections.abc import Collection

from budwood.artifacts.discovery import is_python_test
from budwood.artifacts.model import Version
from budwood.base.errors import InputError
from budwood.base.values import digest
from budwood.cases.model import Case, Origin
from budwood.kinds.code.interface import definitions
from budwood.kinds.python_source import PythonSource, parse
from budwood.search.terms import check_spelling

_MAX_CHARACTERS = 20_000
_NAME_CHARACTERS = 40


class UnusableTestError(Exception):
    """Its text says why, in words that can follow "The test"."""


def draft_case(name: str, test: str, under_test: Version, paths: Collection[str], origin: Origin) -> Case:
    """The test is always a new file, so it cannot change one that judges the patch."""
    test = test.replace("\r\n", "\n").strip() + "\n"
    _require_a_test(test, under_test)
    stem = _slug(_stem(under_test.main))
    words = _slug(name).removeprefix("test_").removeprefix(f"{stem}_")[:_NAME_CHARACTERS].strip("_")
    place = posixpath.join(tests_folder(under_test.main, paths), f"test_{stem}_{words or 'fault'}.py")
    if posixpath.basename(place) in map(posixpath.basename, paths):
        place = f"{place.removesuffix('.py')}_{digest(test)[:6]}.py"
    return Case(
        id=place,
        prompt=f"Run {place}",
        expected_output=test,
        files={place: test},
        program=place,
        origin=origin,
        split="train",
    )


def nearest_tests(path: str, paths: Collection[str]) -> list[str]:
    """Give the test files, the nearest first. Of those that are as near, one that is named for this file leads."""

    def distance(test: str) -> tuple[object, ...]:
        is_its_own = _stem(test) in (f"test_{_stem(path)}", f"{_stem(path)}_test")
        return -len(posixpath.commonpath([posixpath.dirname(test), path])), not is_its_own, test.count("/"), test

    tests = (each for each in paths if is_python_test(posixpath.basename(each)) and not each.endswith("conftest.py"))
    # In `scripts`, a new test would be installed with the skill.
    return sorted((test for test in tests if "scripts/" not in test), key=distance)


def tests_folder(path: str, paths: Collection[str]) -> str:
    nearest = nearest_tests(path, paths)
    return posixpath.dirname(nearest[0]) if nearest else "tests"


def _require_a_test(test: str, under_test: Version) -> None:
    if len(test) > _MAX_CHARACTERS:
        raise UnusableTestError("was too long")
    if check_spelling(under_test.with_files({under_test.main: ""}), {under_test.main: test}):
        raise UnusableTestError("held invisible characters")
    try:
        parse(test)
    except InputError:
        raise UnusableTestError("was not valid Python") from None
    source, stem = PythonSource(under_test.text), _stem(under_test.main)
    names = {*source.constants, *dict(definitions(source.module))}
    if stem not in test and names.isdisjoint(re.findall(r"\w+", test)):
        raise UnusableTestError("used nothing from the file")


def _stem(path: str) -> str:
    return posixpath.basename(path).removesuffix(".py")


def _slug(text: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", text.lower().removesuffix(".py")))
