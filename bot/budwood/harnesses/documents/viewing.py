"""What the judge is shown of one file. A file is untrusted, so its reader is a process of its own, with limits."""

import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import PurePosixPath

from pydantic import ValidationError

from budwood.base.secrets.scan import mask_secrets
from budwood.base.values import Value
from budwood.models.calls import Image

MOST_BYTES = 16_000_000
MOST_CHARACTERS = 20_000
READ_CHARACTERS = 2 * MOST_CHARACTERS
"""More is read than is shown, since a secret that was cut in two would not be recognised."""
FORMATS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xltx"), "workbook"),
    ".docx": "document",
    ".pptx": "slide deck",
    ".pdf": "PDF",
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff"), "image"),
}
_SECONDS = 60
_READER = "budwood.harnesses.documents.reader"
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}
"""openpyxl loads NumPy, which would set memory aside for each of the machine's cores."""
_TWO_AT_A_TIME = threading.Semaphore(2)
"""More would not fit the container's memory."""


class Reading(Value):
    """What the reader's process prints."""

    text: str
    image: Image | None = None


@dataclass(frozen=True)
class View:
    path: str
    text: str
    is_whole: bool
    """Whether nothing about the file is hidden from whoever reads `text`."""
    image: Image | None = None


def format_of(path: str) -> str:
    """Name the format that a file's name promises, if there is a reader for it."""
    return FORMATS.get(PurePosixPath(path).suffix.lower(), "")


def bytes_needed(path: str) -> int:
    return MOST_BYTES + 1 if format_of(path) else 8 * MOST_CHARACTERS


def view_of(path: str, data: bytes | None) -> View:
    """`data` has the first `bytes_needed` of the file, or is None if the file was not read."""
    if data is None:
        return View(path, "[Not shown: it was not read.]", is_whole=False)
    if not format_of(path):
        return _as_text(path, data)
    if len(data) > MOST_BYTES:
        return View(path, f"[Not shown: it has over {MOST_BYTES:,} bytes.]", is_whole=False)
    reading = _read(format_of(path), data)
    return View(path, _masked_start(reading.text), is_whole=False, image=reading.image)


def _as_text(path: str, data: bytes) -> View:
    if b"\0" in data:
        return View(path, "[Not shown: it is not UTF-8 text, and there is no reader for its format.]", is_whole=False)
    text = data.decode(errors="replace")
    return View(path, _masked_start(text), is_whole=len(text) <= MOST_CHARACTERS)


def _masked_start(text: str) -> str:
    if len(text) <= MOST_CHARACTERS:
        return mask_secrets(text)
    return f"{mask_secrets(text[:READ_CHARACTERS])[:MOST_CHARACTERS]}\n[Not shown: the rest of the file.]"


def _read(format_name: str, data: bytes) -> Reading:
    path = [os.path.abspath(entry) for entry in sys.path if entry]  # noqa: PTH100
    program = f"import sys; sys.path[:] = {path!r}; import {_READER} as reader; reader.main({format_name!r})"
    command = [sys.executable, "-I", "-c", program]
    try:
        with _TWO_AT_A_TIME:
            done = subprocess.run(command, input=data, capture_output=True, timeout=_SECONDS, env=_ENVIRONMENT)
        return Reading.model_validate_json(done.stdout)
    except (OSError, subprocess.TimeoutExpired, ValidationError):
        return Reading(text="[Not shown: its reader ran out of time or memory.]")
