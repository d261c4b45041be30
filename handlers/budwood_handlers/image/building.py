"""Building the image from the budwood that is running, however that was installed."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import budwood
from budwood.base.errors import SandboxError
from budwood.catalog.packages import Packages
from budwood.harnesses.agents.cli import Cli

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Contents:
    """What an image holds besides budwood."""

    agents: Iterable[Cli] = ()
    packages: Packages = field(default_factory=Packages)

    @property
    def arguments(self) -> dict[str, list[str]]:
        """The Dockerfile's arguments."""
        return {
            "NPM_AGENTS": sorted({cli.pinned for cli in self.agents if cli.registry == "npm"}),
            "PIP_AGENTS": sorted({cli.pinned for cli in self.agents if cli.registry == "pip"}),
            "SYSTEM_PACKAGES": sorted(self.packages.system),
            "PYTHON_PACKAGES": sorted(self.packages.python),
        }

    @property
    def words(self) -> frozenset[str]:
        """The same as an image's label gives it."""
        return frozenset(word for words in self.arguments.values() for word in words)

    @property
    def options(self) -> list[str]:
        return [f"--build-arg={name}={' '.join(words)}" for name, words in self.arguments.items()]


def build(engine: str, image: str, contents: Contents, options: Sequence[str] = (), seconds: int | None = None) -> None:
    """The engine's output goes to standard error. `options` are for its `build` command."""
    # Podman's own format has no HEALTHCHECK.
    particular = ["--layers", "--format=docker"] if Path(engine).name.startswith("podman") else []
    with tempfile.TemporaryDirectory(prefix="budwood-image-") as folder:
        _lay_out(Path(folder))
        command = [engine, "build", *particular, *contents.options, f"--tag={image}", *options, folder]
        try:
            subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.__stderr__, timeout=seconds, check=True)
        except subprocess.SubprocessError as error:
            hint = " If a skill's package is at fault, correct it, or add `--no-packages`." if contents.words else ""
            raise SandboxError(
                f"{Path(engine).name} could not build the image.", f"Its output above says why.{hint}"
            ) from error


def _lay_out(folder: Path) -> None:
    """Put the installed files where a checkout has them."""
    never = shutil.ignore_patterns("__pycache__", ".env", "*.pem")
    shutil.copytree(Path(budwood.__file__).parent, folder / "bot/budwood", ignore=never)
    shutil.copytree(_HERE.parent, folder / "handlers/budwood_handlers", ignore=never)
    for name, place in (("Dockerfile", "Dockerfile"), ("LICENSE", "LICENSE"), ("project.toml", "pyproject.toml")):
        shutil.copy(_HERE / name, folder / place)
    (folder / "README.md").touch()
