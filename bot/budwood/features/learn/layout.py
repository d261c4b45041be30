"""Putting text into a Markdown file without disturbing its layout."""

import re

from budwood.artifacts.markdown import sections
from budwood.base.words import one_line
from budwood.gates.hermes import SECTIONS

_LEADING = re.compile(r"^(?:[-*+>#]+ |\d+[.)] |step \d+[.:] |`{3,}\w*|~{3,})+", re.I)


def sentence(text: str) -> str:
    """Give one line that can open no block of its own."""
    line = _LEADING.sub("", one_line(text)).strip()
    line = f"\\{line}" if line.startswith(("<", "```", "~~~")) else line
    return line if not line or line.endswith((".", "!", "?", "`")) else f"{line.rstrip(',;:')}."


def add_to_section(text: str, title: str, block: str) -> str:
    """Add a block at the end of a section. One that is missing is made where the standard order has it."""
    newline, found = "\r\n" if "\r\n" in text else "\n", sections(text)
    own = next((section for section in found if section.title.casefold() == title.casefold()), None)
    if own is None:
        later = [name.casefold() for name in SECTIONS[SECTIONS.index(title) + 1 :]] if title in SECTIONS else []
        end = next((section.start for section in found if section.title.casefold() in later), len(text))
        block = f"## {title}\n\n{block}"
    else:
        end = own.end
    end = len(text[:end].rstrip())
    continues = block.startswith("- ") and text[:end].rpartition("\n")[2].startswith("- ")
    added = ("\n" if continues else "\n\n") + block.strip().replace("\r\n", "\n")
    return text[:end] + added.replace("\n", newline) + (text[end:] or newline)
