"""What a model is shown of a repository's own skills, so that a new one fits in and repeats none of them."""

from budwood.base.secrets.scan import mask_secrets
from budwood.base.values import Value
from budwood.base.words import one_line, terms
from budwood.catalog.catalog import Catalog
from budwood.catalog.places import root_of, usual_root
from budwood.catalog.protection import protections
from budwood.config.settings import Settings

_MOST_SAMPLES = 3


class House(Value):
    listing: str = ""
    """Each skill's name and description."""
    samples: str = ""


def house_of(catalog: Catalog, settings: Settings, subject: str, characters: int) -> House:
    """Put first the skills that are nearest to the subject. The listing and the samples each get `characters`."""
    wanted = terms(subject)
    skills = [entry for entry in catalog.entries if entry.is_usable]
    skills.sort(key=lambda entry: -len(wanted & terms(f"{entry.artifact.name} {entry.description}")))
    lines = "".join(f"{entry.artifact.name}: {one_line(entry.description)}\n" for entry in skills)

    # Skills that were copied from elsewhere show someone else's style.
    copied = {path for path, found in protections(catalog, settings).items() if found.kind != "pinned"}
    root = usual_root(catalog)
    skills.sort(key=lambda entry: (entry.artifact.path in copied, root_of(entry.folder) != root))
    chosen = skills[:_MOST_SAMPLES]
    samples = [
        f"File: {entry.artifact.path}\n{_opening(entry.usable_version().text, characters // len(chosen))}"
        for entry in chosen
    ]
    return House(listing=_opening(lines, characters), samples="\n\n".join(samples))


def _opening(text: str, characters: int) -> str:
    text = mask_secrets(text).strip()
    return text if len(text) <= characters else f"{text[:characters]}\n[The rest is left out.]"
