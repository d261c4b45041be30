"""What a harness asks of a kind: what its text may become, and how an agent gets it."""

from abc import ABC, abstractmethod

from budwood.artifacts.model import Version
from budwood.base.registry import part_of
from budwood.gates.finding import Finding
from budwood.gates.text import SizeLimits
from budwood.models.calls import Tool


class Rules(ABC):
    @abstractmethod
    def check(self, before: Version, after: Version, limits: SizeLimits) -> list[Finding]:
        """Run the gates that need only the texts. They judge a person's edit too."""

    @abstractmethod
    def check_edit(self, baseline: Version, files: dict[str, str]) -> str | None:
        """Say why a search may not have made these files of the baseline, or give None if it may."""

    @abstractmethod
    def loaded(self, version: Version, related: Version | None) -> Version:
        """Give what a harness runs for one of the artifact's own cases, or for one of a related skill's."""

    def as_read(self, version: Version) -> str:
        """Give the text that a model needs in order to write cases for it."""
        return version.text

    def choices(self, version: Version) -> dict[str, Tool]:
        """Give the tools on offer by name, if the artifact's cases ask only which one is called."""
        return {}


def rules_of(kind: str) -> Rules:
    rules: Rules = part_of(kind, "RULES")
    return rules
