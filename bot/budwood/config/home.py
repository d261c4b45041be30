"""Where budwood keeps its state, and moving that out of the cache folder that earlier releases used.

Each file or folder is whole in its new place before it leaves the old one, where a link then stands for it. So a move
that is cut short loses nothing, and a setting that names an old path still works.
"""

import contextlib
import fcntl
import filecmp
import functools
import os
import shutil
import sqlite3
from pathlib import Path

import filelock
import platformdirs

DATABASE, MODELS = "budwood.sqlite", "models"
_ARRIVING, _LEAVING = ".arriving", ".leaving-"


def default_home() -> Path:
    return _settle(_old_home(), platformdirs.user_data_path("budwood"))


def default_models() -> Path:
    """Weights can be fetched again, so they are cached. Those that an earlier release fetched stay where they are."""
    old = _old_home() / MODELS
    return old if old.is_dir() else platformdirs.user_cache_path("budwood") / MODELS


def _old_home() -> Path:
    return Path.home() / ".cache" / "budwood"


# Once for each process, since closing a file that it compares would drop the locks that SQLite holds on it.
@functools.cache
def _settle(old: Path, new: Path) -> Path:
    """Give the data folder to use: the old one while it is in use or cannot be moved. The next start tries again."""
    if not os.access(old, os.R_OK) or not _left_behind(old, new):
        return new
    try:
        new.mkdir(mode=0o700, parents=True, exist_ok=True)
        with filelock.FileLock(new / ".lock"):
            if not (new / DATABASE).exists() and _is_in_use(old):
                return old
            for name in _left_behind(old, new):
                _move(old / name, new / name)
    except OSError:
        return new if all((new / name).exists() for name in _left_behind(old, new)) else old
    return new


def _left_behind(old: Path, new: Path) -> list[str]:
    names = {
        entry.name.removeprefix(_LEAVING)
        for entry in old.iterdir()
        if entry.name != MODELS and entry.resolve() != (new / entry.name).resolve()
    }
    # The database's log is folded into it before it moves. Beside another database, the log would ruin that one.
    return sorted(names - {f"{DATABASE}-wal", f"{DATABASE}-shm"})


def _is_in_use(home: Path) -> bool:
    """Tell whether a service runs there. If none does, this folds the database's log into the database."""
    try:
        for name in home.glob("workers/*.name"):
            with name.open() as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if (home / DATABASE).exists():
            with contextlib.closing(sqlite3.connect(home / DATABASE, timeout=0)) as database:
                database.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
                (home / f"{DATABASE}-shm").unlink(missing_ok=True)
    except (BlockingIOError, sqlite3.Error):
        return True
    return False


def _move(source: Path, target: Path) -> None:
    leaving = source.with_name(_LEAVING + source.name)
    if source.exists() and source.resolve() != target.resolve():
        if not target.exists():
            _copy(source, target)
        elif not _is_same(source, target):
            return  # Both homes have one of their own, and neither may be lost.
        _remove(leaving)
        source.rename(leaving)
    if target.exists() and not source.is_symlink():
        source.symlink_to(target)
    _remove(leaving)


def _copy(source: Path, target: Path) -> None:
    arriving = target.with_name(_ARRIVING)
    _remove(arriving)
    if source.is_symlink():
        arriving.symlink_to(source.resolve())
    elif source.is_dir():
        shutil.copytree(source, arriving, symlinks=True, copy_function=_copy_file)
    else:
        _copy_file(source, arriving)
    arriving.rename(target)
    _flush(target.parent)


def _copy_file(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
        _flush(target)


def _flush(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _is_same(one: Path, other: Path) -> bool:
    if one.is_dir() and other.is_dir():
        return all(_is_same(entry, other / entry.name) for entry in one.iterdir())
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
