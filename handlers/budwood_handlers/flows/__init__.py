"""What budwood does on GitHub. Each module here is loaded at start, and registers its handlers and tasks."""

import importlib
import pkgutil


def load_flows() -> None:
    """Have each module here register its events, commands and tasks. A process calls this before it performs any."""
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        importlib.import_module(module.name)
