"""Find a local model's GGUF file: on disk, ready on the model hub, or by conversion. Needs the `local` extra."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import filelock
import gguf
import huggingface_hub as hub
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils.tqdm import disable_progress_bars

from budwood.base.errors import ProviderError
from budwood.models.local import conversion

# Best first, for speed and quality on a CPU.
_QUANTISATIONS = ("Q4_K_M", "Q4_0", "Q4_K_S", "Q5_K_M", "Q6_K", "Q8_0", "BF16", "F16")


@dataclass(frozen=True)
class Weights:
    path: Path
    label: str


def from_file(path: Path) -> Weights:
    """Describe a GGUF file that the user chose."""
    path = path.expanduser()
    hint = "Name a whole GGUF file, as `local/models/chat.gguf` or, from the root, `local//srv/chat.gguf`."
    try:
        kind = gguf.GGUFReader(path).get_field(gguf.Keys.General.FILE_TYPE)
    except OSError as error:
        raise ProviderError(f"The model file {path.name} cannot be read: {error.strerror}.", hint) from error
    except (ValueError, LookupError) as error:
        raise ProviderError(f"{path.name} is not a GGUF file, or is cut short.", hint) from error
    names = {known.value: known.name.split("_", 1)[-1] for known in gguf.LlamaFileType}
    return Weights(path, f"{path.stem} ({names.get(kind.contents() if kind else -1, 'unknown quantisation')})")


def from_hub(repo: str, cache: Path, say: Callable[[str], None]) -> Weights:
    """Return a hub model's weights, fetched once. Later calls give the same file, so that scores stay comparable."""
    folder = cache / repo.replace("/", "--")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / "lock")
        if not any(folder.glob("*.gguf")):
            say(f"Fetching {repo}; this is needed only once")
        with lock:
            path = min(folder.glob("*.gguf"), default=None) or _fetch(repo, folder, say)
    except OSError as error:
        raise ProviderError(
            f"{repo} could not be stored: {error.strerror}.",
            hint="Check that the model cache can be written and has a few GB free.",
        ) from error
    return Weights(path, f"{repo} ({path.stem})")


def _fetch(repo: str, folder: Path, say: Callable[[str], None]) -> Path:
    """Put a file named for its quantisation in `folder`, whole or not at all."""
    partial = folder / "partial"
    try:
        with disable_progress_bars():
            if ready := _find_ready(repo):
                source, filename, quantisation = ready
                say(f"Downloading {filename} from {source}")
                download = Path(hub.hf_hub_download(source, filename, local_dir=folder / "download"))
                return download.replace(folder / f"{quantisation}.gguf")
            # The small files come first, so that an unsupported model is refused before gigabytes are fetched.
            checkpoint = Path(hub.snapshot_download(repo, allow_patterns=["config.json", "tokenizer*.json"]))
            conversion.check_supported(repo, checkpoint)
            say(f"Downloading the weights of {repo}")
            checkpoint = Path(
                hub.snapshot_download(repo, allow_patterns=["config.json", "tokenizer*.json", "model*.safetensors"])
            )
    except ProviderError:
        raise
    except Exception as error:  # The hub's client lets through the errors of whichever transport it uses.
        answer = getattr(error, "response", None)
        reason = f"HTTP {answer.status_code}" if answer is not None else type(error).__name__
        raise ProviderError(
            f"{repo} could not be downloaded ({reason}).",
            hint="Check the name, the network and the free disk space, and set HF_TOKEN for a gated model. "
            "Or use a file that you have, as `local/PATH.gguf`.",
        ) from error
    say(f"Converting {repo} to 4 bits")
    try:
        conversion.convert(repo, checkpoint, partial)
        return partial.replace(folder / f"{conversion.QUANTISATION}.gguf")
    finally:
        partial.unlink(missing_ok=True)


def _find_ready(repo: str) -> tuple[str, str, str] | None:
    """Return the repository, name and quantisation of a GGUF file from the model's own publisher."""
    for source in (repo, f"{repo}-GGUF"):
        try:
            files = sorted(hub.list_repo_files(source))
        except HfHubHTTPError:
            continue
        for quantisation in _QUANTISATIONS:
            for name in files:
                # An mmproj file is a vision add-on, not a model.
                if re.search(rf"(^|[-._/]){quantisation}\.gguf$", name, re.IGNORECASE) and "mmproj" not in name:
                    return source, name, quantisation
    return None
