"""What an agent must be able to do in order to follow a skill."""

import posixpath

from budwood.artifacts.discovery import is_python_test
from budwood.artifacts.model import Version
from budwood.cases.model import Needs
from budwood.repository.listing import inside

_SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".ps1")
_DECLARING_PACKAGES = ("requirements.txt", "apt.txt")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico")


def needs_of(version: Version) -> Needs | None:
    """A licence, a logo or a sample that the skill never mentions changes nothing."""
    folder, prose = posixpath.dirname(version.main), "\n".join(version.files.values())
    names = [inside(folder, path) for path in version.assets if not is_python_test(path)]
    named = [name for name in names if posixpath.basename(name) in prose]
    if any(name.startswith("scripts/") or name in _DECLARING_PACKAGES for name in names):
        return "running"
    if any(name.lower().endswith(_SCRIPT_SUFFIXES) for name in named):
        return "running"
    if any(posixpath.basename(path) in prose for path in version.binaries if not path.lower().endswith(_PICTURES)):
        return "running"
    has_data = any(not name.upper().startswith("LICENSE") for name in named)
    return "reading" if len(version.files) > 1 or version.shared or has_data else None
