"""Where agents keep traces, and the files in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path


def home(variable: str, default: str) -> Path:
    """Give the folder that a variable names, or else one in the user's home."""
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()


def files_in(folder: Path, unlisted: list[OSError]) -> Iterator[Path]:
    """Links to folders are given too, and not followed. `unlisted` gets an error for each folder that is closed."""
    for parent, folders, names in os.walk(folder, onerror=unlisted.append):
        folders[:] = sorted(set(folders) - {".git", "node_modules", ".venv"})
        # SQLite reads these together with their database.
        yield from (Path(parent, name) for name in sorted(names) if not name.endswith(("-wal", "-shm")))
        yield from (Path(parent, name) for name in folders if Path(parent, name).is_symlink())
