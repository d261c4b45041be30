"""The local back end, with a real small model. Only the hub's rarer answers are stubbed."""

import json
import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from budwood.base.errors import ProviderError
from budwood.models.local.server import DEFAULT_MODEL, serve

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "What is the capital of France?"


def ask(server, key=None, **options):
    body = {"messages": [{"role": "user", "content": QUESTION}], "temperature": 0, "max_tokens": 24, **options}
    headers = {"Authorization": f"Bearer {key or server.api_key}", "Content-Type": "application/json"}
    request = urllib.request.Request(f"{server.api_base}/chat/completions", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=120) as reply:
        return json.load(reply)


def text(reply):
    return reply["choices"][0]["message"]["content"]


@pytest.fixture(scope="module")
def hub():
    pytest.importorskip("xllamacpp", reason="The `local` extra is not installed.")
    return pytest.importorskip("huggingface_hub", reason="The `local` extra is not installed.")


@pytest.fixture(scope="module")
def first_start(hub, tmp_path_factory):
    """Two processes start the small model at once on an empty cache. Gives the cache and how each ended."""
    try:
        hub.hf_hub_download(SMALL, "config.json")
    except OSError as error:
        pytest.skip(f"The model hub does not serve {SMALL}: {type(error).__name__}.")
    cache = tmp_path_factory.mktemp("models")
    script = (
        "import sys, pathlib, budwood.models.local.server as m; m.serve(sys.argv[1], pathlib.Path(sys.argv[2]), print)"
    )

    def start(_):
        command = [sys.executable, "-c", script, f"local/{SMALL}", cache]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    with ThreadPoolExecutor() as pool:
        return cache, list(pool.map(start, range(2)))


@pytest.fixture
def model_file(first_start):
    (path,) = first_start[0].rglob("*.gguf")
    return path


@pytest.fixture
def server(first_start):
    return serve(f"local/{SMALL}", first_start[0], print)


@pytest.fixture
def publish(hub, tmp_path, monkeypatch):
    """Replace the hub with folders, and return a function that adds a file to a repository."""
    root = tmp_path / "hub"

    def download(repo, filename, local_dir):
        local_dir.mkdir(exist_ok=True)
        return shutil.copy(root / repo / filename, local_dir)

    def snapshot(repo, allow_patterns):
        if not (root / repo).exists():
            raise ConnectionError
        return root / repo

    def publish(repo, filename, content):
        (root / repo).mkdir(parents=True, exist_ok=True)
        (root / repo / filename).write_bytes(content)

    monkeypatch.setattr(hub, "list_repo_files", lambda repo: [path.name for path in (root / repo).glob("*")])
    monkeypatch.setattr(hub, "hf_hub_download", download)
    monkeypatch.setattr(hub, "snapshot_download", snapshot)
    return publish


def test_two_first_starts_convert_once_print_only_progress_and_exit_cleanly(first_start):
    _, runs = first_start
    lines = [line for run in runs for line in run.stdout.splitlines()]

    assert [(run.returncode, run.stderr) for run in runs] == [(0, ""), (0, "")]
    assert all(SMALL in line for line in lines)
    assert sum(line.startswith(("Converting", "Downloading smollm2")) for line in lines) == 1


def test_the_model_answers_under_its_label_and_remembers_the_prompt(server):
    first, second = ask(server), ask(server)

    assert "Paris" in text(first)
    assert server.api_base.startswith("http://127.0.0.1:")
    assert first["model"] == server.label
    assert server.label.startswith(f"{SMALL} (Q")
    assert second["usage"]["prompt_tokens_details"]["cached_tokens"] >= second["usage"]["prompt_tokens"] - 1


def test_a_reply_follows_a_json_schema(server):
    schema = {"type": "object", "properties": {"n": {"enum": [7]}}, "required": ["n"], "additionalProperties": False}

    reply = ask(server, response_format={"type": "json_schema", "json_schema": {"name": "n", "schema": schema}})

    assert json.loads(text(reply)) == {"n": 7}


def test_the_key_is_needed_and_never_shown(server):
    with pytest.raises(urllib.error.HTTPError, match="401"):
        ask(server, key="wrong")
    assert server.api_key not in repr(server)


def test_threads_share_one_server_for_a_file(model_file, tmp_path):
    mine = tmp_path / "Mine.GGUF"
    mine.symlink_to(model_file)

    with ThreadPoolExecutor() as pool:
        (server,) = set(pool.map(lambda _: serve(f"local/{mine}", tmp_path, print), range(4)))

    assert server.label == f"Mine ({model_file.stem})"
    assert "Paris" in text(ask(server))


def test_the_default_comes_ready_from_its_publisher_and_then_needs_no_hub(model_file, publish, tmp_path, monkeypatch):
    from budwood.models.local import server as local
    from budwood.models.local import weights

    monkeypatch.setattr(local, "_running", {})
    publish(f"{DEFAULT_MODEL}-GGUF", "model-f16.gguf", b"too large")
    publish(f"{DEFAULT_MODEL}-GGUF", "model-q4_k_m.gguf", model_file.read_bytes())

    server = serve("local", tmp_path / "cache", print)
    shutil.rmtree(tmp_path / "hub")

    assert server.label == f"{DEFAULT_MODEL} (Q4_K_M)"
    assert "Paris" in text(ask(server))
    assert weights.from_hub(DEFAULT_MODEL, tmp_path / "cache", print).label == server.label


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"model_type": "mamba"}, "architecture is mamba"),
        ({"model_type": "llama", "rope_scaling": {"factor": 8}}, "rope scaling"),
        ({"model_type": "llama"}, "tokenizer"),
    ],
)
def test_a_model_that_cannot_be_converted_is_refused(publish, tmp_path, config, reason):
    publish("some/model", "config.json", json.dumps(config).encode())

    with pytest.raises(ProviderError, match=reason) as refusal:
        serve("local/some/model", tmp_path, print)
    assert "GGUF" in refusal.value.hint


def test_a_failed_download_is_named_and_leaves_no_model(publish, tmp_path):
    with pytest.raises(ProviderError, match="some/model could not be downloaded"):
        serve("local/some/model", tmp_path, print)
    assert not list(tmp_path.rglob("*.gguf"))


@pytest.mark.parametrize("content", [None, b"", b"<html>Sign in</html>", b"GGUF\3\0\0\0\1", b"GGUF\3" + bytes(19)])
def test_a_missing_or_broken_file_is_named(hub, tmp_path, content):
    path = tmp_path / "chat.gguf"
    if content is not None:
        path.write_bytes(content)

    with pytest.raises(ProviderError, match=r"chat\.gguf"):
        serve(f"local/{path}", tmp_path, print)


@pytest.mark.parametrize("name", ["local/", "local/model", "local/../..", "local/a/b/c", "openai/model"])
def test_a_wrong_name_gets_the_right_forms(name):
    with pytest.raises(ProviderError, match="local/OWNER/REPO"):
        serve(name, Path("unused"), print)


def test_a_missing_extra_gets_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)

    with pytest.raises(ProviderError, match=r"xllamacpp.*pip install '\.\[local\]'"):
        serve("local/some/model", tmp_path, print)
