"""The sandbox's image. It is loaded from the workflow's cache, or built, only when there is paid work to do."""

import contextlib
import subprocess
from pathlib import Path

from budwood.base.errors import InputError, SandboxError
from budwood.catalog.catalog import Catalog
from budwood.catalog.packages import declared_packages
from budwood.config.operator import Operator
from budwood.config.settings import read_settings
from budwood.harnesses.agents.known import AGENTS
from budwood.repository.tree import Tree
from budwood.sandbox.container import any_engine, find_engine, holdings
from budwood_handlers.image.building import Contents, build

_SECONDS = 1200


def is_ours_to_build(operator: Operator) -> bool:
    return "sandbox_image" not in operator.model_fields_set and operator.sandbox != "process"


def provide_image(image: str, tree: Tree, archive: Path | None) -> bool:
    """See that the image holds what the default branch asks for. Tell whether `archive` was written anew.

    A failure shows in the log, and each job then says in its own comment what is missing.
    """
    wanted = _contents(tree)
    with contextlib.suppress(SandboxError, subprocess.SubprocessError):
        engine = find_engine(image) or any_engine("docker", "podman")
        if archive and archive.is_file() and not find_engine(image):
            subprocess.run([engine, "load", f"--input={archive}"], stdin=subprocess.DEVNULL, timeout=_SECONDS)
        if find_engine(image) and wanted.words <= holdings(engine, image):
            return False
        try:
            build(engine, image, wanted, seconds=_SECONDS)
        except SandboxError:
            # One skill's bad package must not stop the runs of every other. Reports name the packages that are missing.
            wanted = Contents(wanted.agents)
            if find_engine(image) and wanted.words <= holdings(engine, image):
                return False
            build(engine, image, wanted, seconds=_SECONDS)
        if archive:
            archive.unlink(missing_ok=True)
            subprocess.run([engine, "save", f"--output={archive}", image], timeout=_SECONDS, check=True)
            return True
    return False


def _contents(tree: Tree) -> Contents:
    try:
        harness = read_settings(tree).harness
    except InputError:  # The job reports that.
        return Contents()
    agents = [AGENTS[harness]] if harness in AGENTS else []
    return Contents(agents, declared_packages(tree, Catalog(tree).of_kind("skill")))
