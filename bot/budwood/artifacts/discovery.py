"""Which `SKILL.md` files are a repository's skills."""

import posixpath
import re
from collections.abc import Collection

from budwood.artifacts.model import Skipped
from budwood.artifacts.skill import is_skill_file
from budwood.repository.listing import folders_above, inside
from budwood.repository.tree import Tree, real_path

SUPPORT_FOLDERS = ("references", "reference", "scripts", "assets", "templates")
PUT_AWAY = "in an archive, a dependency or test data"
_TEST_DATA = "test data"
_SAMPLE = "a sample or a reference inside another skill"
_HOLDS_SAMPLES = re.compile(r"examples?|samples?|tests?|evals?|evaluations?|e2e|benchmarks?")
_IN_EVALS = re.compile(r"(?:(.*?)/)?evals?/")
_NEVER = re.compile(r"[._](?:archived?|trash|hub|backups?|curator_backups|venv)|node_modules|site-packages|__\w+__")
_PUT_AWAY = re.compile(r"archived?|archives|_?deprecated|venv|vendor|fixtures?|test[-_]?(?:data|fixtures)|mock-skills")
_TESTS = re.compile(r"tests?|evals?|e2e")
_PYTHON_TEST = re.compile(r"(?:^|/)(?:tests?/.*|tests?|test_[^/]*|[^/]*_tests?|conftest)\.py$")
_SNAPSHOT = re.compile(r"-workspace/(?:skill-snapshot|iteration-\d+)/")


def is_python_test(path: str) -> bool:
    return bool(_PYTHON_TEST.search(path))


def sort_skill_files(tree: Tree) -> tuple[list[str], list[Skipped]]:
    """Give the skills, and the skill files that are none: archives, test data, samples and further links to one."""
    files: dict[str, str] = {}
    reasons: dict[str, str] = {}
    for path in sorted(filter(is_skill_file, tree.paths)):
        if files.setdefault(posixpath.dirname(path), path) != path:
            reasons[path] = "a second skill file in its folder"
    reasons |= {path: reason for folder, path in files.items() if (reason := _why_no_skill(folder, files))}
    for path in files.values():
        target = real_path(tree, path)
        if path not in reasons and reasons.get(target) in (_SAMPLE, _TEST_DATA):
            reasons[path] = reasons[target]
    with_cases = {match[1] or "" for path in tree.paths if (match := _IN_EVALS.match(path)) and path not in tree.links}

    def claim(path: str) -> tuple[bool, bool]:
        """Of several paths to one file, the skill is where its cases are, and else where the file is."""
        return posixpath.dirname(path) not in with_cases, path in tree.links

    skills: dict[str, str] = {}
    for path in sorted((path for path in files.values() if path not in reasons), key=claim):
        if skills.setdefault(real_path(tree, path), path) != path:
            reasons[path] = "the same file, through a link, as a skill that is listed"
    return sorted(skills.values()), [Skipped(path=path, reason=reasons[path]) for path in sorted(reasons)]


def _why_no_skill(folder: str, folders: Collection[str]) -> str:
    if is_put_away(folder):
        return PUT_AWAY
    if _holds_tests(folder):
        return _TEST_DATA
    return _SAMPLE if is_material(folder, folders) else ""


def is_material(folder: str, skill_folders: Collection[str]) -> bool:
    """Tell a skill that is another's sample or reference from one in a group that has a `SKILL.md` of its own."""
    for above in folders_above(folder):
        if above and above in skill_folders:
            parts = inside(above, folder).lower().split("/")
            if parts[0] in SUPPORT_FOLDERS or any(map(_HOLDS_SAMPLES.fullmatch, parts[:-1])):
                return True
    return False


def is_put_away(folder: str) -> bool:
    """Tell whether a folder is in an archive, a dependency or test data. A skill may itself be called `archive`."""
    parts = folder.lower().split("/")
    return bool(any(map(_NEVER.fullmatch, parts)) or any(map(_PUT_AWAY.fullmatch, parts[:-1]))) or bool(
        _SNAPSHOT.search(f"{folder}/")
    )


def _holds_tests(folder: str) -> bool:
    """`tests/skills/x` is test data, while `skills/tests/x` and `plugins/evals/skills/x` are in a group of skills."""
    parts = folder.lower().split("/")[:-1]
    return any(_TESTS.fullmatch(part) and {"skills", "plugins"}.isdisjoint(parts[:at]) for at, part in enumerate(parts))
