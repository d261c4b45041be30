"""The `local` back end: a model that runs in this process and answers Chat Completions on loopback."""

import ctypes
import importlib.util
import re
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from budwood.base.errors import ProviderError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
CONTEXT_TOKENS = 8192
REPLY_TOKENS, MOST_REPLY_TOKENS = 512, 1024

_EXTRA = ("filelock", "gguf", "huggingface_hub", "ml_dtypes", "safetensors", "xllamacpp")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class LocalServer:
    """Where a running model answers. `label` names its weights and quantisation, and contains no path."""

    api_base: str
    api_key: str = field(repr=False)
    label: str


_lock = threading.Lock()
_running: dict[str, LocalServer] = {}


def serve(name: str, cache: Path, say: Callable[[str], None]) -> LocalServer:
    """Start `local`, `local/OWNER/REPO` or `local/PATH.gguf`, unless this process already has.

    Weights from the model hub are kept in `cache`, and later starts need no network.
    """
    model = _parse_name(name)
    with _lock:
        if model not in _running:
            if missing := [module for module in _EXTRA if importlib.util.find_spec(module) is None]:
                raise ProviderError(
                    f"The local model needs packages that are not installed: {', '.join(missing)}.",
                    hint="Run `pip install '.[local]'` in a clone of budwood.",
                )
            from budwood.models.local import weights

            found = weights.from_file(Path(model)) if _is_file(model) else weights.from_hub(model, cache, say)
            say(f"Loading {found.label}")
            _running[model] = _start(found.path, found.label)
        return _running[model]


def _is_file(model: str) -> bool:
    return model.lower().endswith(".gguf")


def _parse_name(name: str) -> str:
    model = DEFAULT_MODEL if name == "local" else name.removeprefix("local/")
    if model == name or not (_is_file(model) or _HUB_NAME.fullmatch(model)):
        raise ProviderError(
            f"{name!r} does not name a local model.",
            hint="Use `local`, `local/OWNER/REPO` for a model on the hub, or `local/PATH.gguf` for a file.",
        )
    return model


def _start(path: Path, label: str) -> LocalServer:
    import xllamacpp

    key = secrets.token_urlsafe(32)
    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.model_alias = {label}  # Otherwise replies name the model by its path.
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [key]
    params.ui = False
    params.n_ctx = CONTEXT_TOKENS
    params.n_parallel = 1
    params.cache_prompt = True
    params.cache_ram_mib = 1024  # Prompts that left the slot are kept too, by default up to 8 GB of them.
    params.verbosity = -1
    try:
        server = xllamacpp.Server(params)
    except RuntimeError as error:
        raise ProviderError(
            f"{label} could not be loaded.",
            hint=f"Check that there is enough free memory and that {path.name} is a whole chat model for llama.cpp.",
        ) from error
    # The server's destructor sometimes never returns, which would hang the exit. A reference that is never given
    # back keeps it from running, and the server ends with the process.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(server))
    return LocalServer(f"{server.listening_address}/v1", key, label)
