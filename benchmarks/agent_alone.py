"""The part of `agent_overhead.py` that runs in the container. It prints the agent's own seconds for a case."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from budwood.harnesses.agents.cli import Session
from budwood.harnesses.agents.known import AGENTS
from budwood.harnesses.endpoint.chat_completions import ChatCompletions
from budwood.harnesses.endpoint.messages import Messages
from budwood.harnesses.endpoint.responses import Responses
from budwood.models.calls import Reply, ToolCall

assert os.getpid() == 1, "An agent runs only in a container."
GIVEN = json.load(sys.stdin)
CLI, HOME = AGENTS[GIVEN["agent"]], Path("/tmp/home")
FORMATS = {"completions": ChatCompletions, "messages": Messages, "responses": Responses}
REPLIES = [
    Reply(tool_calls=(ToolCall(id=f"call_{number}", name=use["name"], args=json.loads(use["arguments"])),))
    for number, use in enumerate(GIVEN["uses"])
] + [Reply(text="Wrote it.")]
ready: dict[int, bytes] = {}
asked: list[str] = []


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_error(404)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        wire_format = FORMATS.get(self.path.partition("?")[0].rpartition("/")[2])
        if wire_format is None:
            return self.send_error(404)
        turn = len(asked)
        asked.append(self.path)
        if turn not in ready:
            ready[turn] = "".join(wire_format(json.loads(body)).streamed(REPLIES[turn])).encode()
        time.sleep(GIVEN["model_seconds"])
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(ready[turn])))
        self.end_headers()
        return self.wfile.write(ready[turn])

    def log_message(self, *_: object) -> None:
        pass


def one_case(url: str) -> float:
    shutil.rmtree(HOME, ignore_errors=True)
    asked.clear()
    launch = CLI.launch(Session(url, "task", 600, is_resumed=False))
    files = {"work/.keep": "", ".tmp/.keep": "", f"work/{CLI.skills_folder}/notes/SKILL.md": GIVEN["skill"]}
    for name, text in (files | launch.files).items():
        (HOME / name).parent.mkdir(parents=True, exist_ok=True)
        (HOME / name).write_text(text)
    variables = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": str(HOME), "TMPDIR": str(HOME / ".tmp")}
    started = time.monotonic()
    done = subprocess.run(
        ["bash", "-c", f"exec {launch.command}"],
        input="Note 1.",
        text=True,
        capture_output=True,
        cwd=HOME / "work",
        env=variables | launch.variables,
    )
    seconds = time.monotonic() - started
    assert CLI.reply(done.stdout) == "Wrote it." and (HOME / "work/out").exists(), done
    return seconds


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
address = f"http://127.0.0.1:{server.server_port}"
one_case(address)  # This makes the answers, and is not counted.
print(sum(one_case(address) for _ in range(GIVEN["cases"])) / GIVEN["cases"])
