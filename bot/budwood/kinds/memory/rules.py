"""A memory is loaded whole, as the system message of its questions. No search edits one."""

from budwood.artifacts.model import Version
from budwood.gates.finding import Finding
from budwood.gates.text import SizeLimits, check_secrets
from budwood.harnesses.rules import Rules


class MemoryRules(Rules):
    def check(self, before: Version, after: Version, limits: SizeLimits) -> list[Finding]:
        """Its other gates need to know what the change was meant to do, and are in `AuthoredMemory`."""
        return [check_secrets(before, after)]

    def check_edit(self, baseline: Version, files: dict[str, str]) -> str | None:
        return "A memory changes only by a write, by `learn` or by `dream`."

    def loaded(self, version: Version, related: Version | None) -> Version:
        return related.beside(version) if related else version


RULES = MemoryRules()
