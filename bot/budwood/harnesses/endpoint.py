"""Chat Completions on a case's loopback, by which a team's own agent reaches the broker."""

import contextlib
import json
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from budwood.models.calls import Call, Message, Reply, Tool, ToolCall

MODEL = "budwood"
_MAX_REQUEST_BYTES = 8_000_000


@contextlib.contextmanager
def serve(listener: socket.socket, answer: Callable[[Call], Reply]) -> Iterator[str]:
    """Answer requests for as long as the block lasts, and give the base URL."""
    with _Server(listener, answer) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            server.shutdown()


def with_state(messages: Sequence[Message], replies: Sequence[Reply]) -> tuple[Message, ...]:
    """Put back the signed thoughts that came with each tool call, for which Chat Completions has no field.

    Some agents give the calls ids of their own, so a call is also known by its name and arguments.
    """
    unmatched = [(made, reply) for reply in replies for made in reply.tool_calls]
    restored = []
    for message in messages:
        calls, thoughts = [], message.thoughts
        for call in message.tool_calls:
            found = [pair for pair in unmatched if pair[0].id == call.id]
            found += [pair for pair in unmatched if (pair[0].name, pair[0].args) == (call.name, call.args)]
            if found:
                made, reply = found[0]
                unmatched.remove(found[0])
                thoughts = thoughts or reply.thoughts
            calls.append(call.model_copy(update={"state": made.state}) if found else call)
        restored.append(message.model_copy(update={"tool_calls": tuple(calls), "thoughts": thoughts}))
    return tuple(restored)


class _Server(ThreadingHTTPServer):
    def __init__(self, listener: socket.socket, answer: Callable[[Call], Reply]) -> None:
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.answer = listener, answer


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        if not self.path.rstrip("/").endswith("/models"):
            return self._refuse(404, "budwood answers only /v1/models and /v1/chat/completions.")
        return self._send(200, json.dumps({"object": "list", "data": [{"id": MODEL, "object": "model"}]}))

    def do_POST(self) -> None:
        if not self.path.partition("?")[0].endswith("/chat/completions"):
            return self._refuse(404, "budwood answers only /v1/models and /v1/chat/completions.")
        try:
            length = int(self.headers["Content-Length"] or 0)
            if not 0 < length <= _MAX_REQUEST_BYTES:
                raise ValueError(f"Content-Length must be from 1 to {_MAX_REQUEST_BYTES}")
            body = json.loads(self.rfile.read(length))
            call = _call(body)
            call.model_dump_json()  # Half a surrogate pair could not be sent on.
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            return self._refuse(400, f"budwood cannot read this request: {error!r}")
        reply = self.server.answer(call)
        if reply.failure == "overflow":
            return self._refuse(400, "The maximum context length was exceeded.", "context_length_exceeded")
        if reply.failure not in (None, "cut_off"):
            return self._refuse(400, reply.text)
        if body.get("stream"):
            chunk = json.dumps(_completion(reply, "chat.completion.chunk", "delta"))
            return self._send(200, f"data: {chunk}\n\ndata: [DONE]\n\n", "text/event-stream")
        return self._send(200, json.dumps(_completion(reply, "chat.completion", "message")))

    def _refuse(self, status: int, message: str, code: str | None = None) -> None:
        self._send(status, json.dumps({"error": {"message": message, "type": "invalid_request_error", "code": code}}))

    def _send(self, status: int, text: str, kind: str = "application/json") -> None:
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_: Any) -> None:
        pass


def _call(body: dict[str, Any]) -> Call:
    system = [message for message in body["messages"] if message["role"] in ("system", "developer")]
    messages = tuple(_message(message) for message in body["messages"] if message not in system)
    if not messages:
        raise ValueError("there is no user message")
    offered = [tool["function"] for tool in body.get("tools") or []]
    functions = [{key: each[key] for key in Tool.model_fields if each.get(key) is not None} for each in offered]
    return Call(
        role="task",
        system="\n\n".join(map(_text, system)),
        messages=messages,
        tools=tuple(map(Tool.model_validate, functions)),
        max_tokens=body.get("max_completion_tokens") or body.get("max_tokens"),
        json_schema=((body.get("response_format") or {}).get("json_schema") or {}).get("schema"),
    )


def _message(given: dict[str, Any]) -> Message:
    calls = tuple(
        ToolCall(id=call["id"], name=call["function"]["name"], args=json.loads(call["function"]["arguments"] or "{}"))
        for call in given.get("tool_calls") or []
    )
    return Message(role=given["role"], text=_text(given), tool_calls=calls, call_id=given.get("tool_call_id") or "")


def _text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content)


def _completion(reply: Reply, kind: str, field: str) -> dict[str, Any]:
    calls = [
        {"index": index, "id": c.id, "type": "function", "function": {"name": c.name, "arguments": json.dumps(c.args)}}
        for index, c in enumerate(reply.tool_calls)
    ]
    message = {"role": "assistant", "content": reply.text, **({"tool_calls": calls} if calls else {})}
    finish = "length" if reply.failure else "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": reply.input_tokens, "completion_tokens": reply.output_tokens}
    return {
        "id": "chatcmpl-budwood",
        "object": kind,
        "created": 0,
        "model": MODEL,
        "choices": [{"index": 0, field: message, "finish_reason": finish}],
        "usage": {**usage, "total_tokens": sum(usage.values())},
    }
