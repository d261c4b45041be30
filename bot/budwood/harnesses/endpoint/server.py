"""The HTTP server of one case."""

import contextlib
import json
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler
from typing import Any

from budwood.harnesses.endpoint.chat_completions import ChatCompletions
from budwood.harnesses.endpoint.exchange import MODEL, Exchange, Json
from budwood.harnesses.endpoint.messages import Messages
from budwood.harnesses.endpoint.responses import Responses
from budwood.models.calls import Call, Reply

_FORMATS: dict[str, Callable[[Json], Exchange]] = {
    "/chat/completions": ChatCompletions,
    "/messages": Messages,
    "/responses": Responses,
}
_UNKNOWN_PATH = "budwood answers only /v1/models, /v1/chat/completions, /v1/messages and /v1/responses."
_TOO_LONG = "prompt is too long: the maximum context length was exceeded."
"""Clients know an overflow by Anthropic's words or by OpenAI's, so this has both."""
_MAX_REQUEST_BYTES = 32_000_000


@contextlib.contextmanager
def serve(listener: socket.socket, answer: Callable[[Call], Reply]) -> Iterator[str]:
    """Answer requests for as long as the block lasts, and give the server's URL, which has no path."""
    with _Server(listener, answer) as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.shutdown()


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, listener: socket.socket, answer: Callable[[Call], Reply]) -> None:
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.answer = listener, answer


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        if self.path.partition("?")[0].rstrip("/") not in ("/v1/models", "/models"):
            return self._refuse(404, _UNKNOWN_PATH)
        return self._send(200, json.dumps({"object": "list", "data": [{"id": MODEL, "object": "model"}]}))

    def do_POST(self) -> None:
        path = self.path.partition("?")[0]
        wire_format = next((each for ending, each in _FORMATS.items() if path.endswith(ending)), None)
        if wire_format is None:
            return self._refuse(404, _UNKNOWN_PATH)
        try:
            body = self._read_body()
            exchange = wire_format(body)
            if not exchange.call.messages:
                raise ValueError("there is no user message")
            exchange.call.model_dump_json()  # Half a surrogate pair could not be sent on.
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            return self._refuse(400, f"budwood cannot read this request: {error!r}")
        reply = self.server.answer(exchange.call)
        if reply.failure == "overflow":
            return self._refuse(400, _TOO_LONG, "context_length_exceeded")
        if reply.failure not in (None, "cut_off"):
            return self._refuse(400, reply.text)
        if body.get("stream"):
            return self._send(200, "".join(exchange.streamed(reply)), "text/event-stream")
        return self._send(200, json.dumps(exchange.whole(reply)))

    def _read_body(self) -> Any:
        length = int(self.headers["Content-Length"] or 0)
        if not 0 < length <= _MAX_REQUEST_BYTES:
            raise ValueError(f"Content-Length must be from 1 to {_MAX_REQUEST_BYTES}")
        return json.loads(self.rfile.read(length))

    def _refuse(self, status: int, message: str, code: str | None = None) -> None:
        error = {"message": message, "type": "invalid_request_error", "code": code}
        self._send(status, json.dumps({"type": "error", "error": error}))

    def _send(self, status: int, text: str, kind: str = "application/json") -> None:
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_: Any) -> None:
        pass
