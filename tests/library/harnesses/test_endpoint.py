"""The three wire formats of a case's endpoint, over HTTP and through the real broker."""

import contextlib
import json
import socket

import pytest
import requests

from budwood.harnesses.agents.loading import Loading
from budwood.harnesses.endpoint.server import serve
from budwood.harnesses.endpoint.thoughts import with_state
from budwood.models.calls import Call, Message, ToolCall
from support.asking import connect
from support.model import AfterThinking, CutOff, Refusal, Use

SHELL = {"name": "shell", "description": "Runs it."}
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}
MARK = {"cache_control": {"type": "ephemeral"}}


@pytest.fixture
def post():
    """Give a function that posts a body, and returns the answer's JSON, or its events."""
    replies, session = [], requests.Session()
    session.trust_env = False

    def answer(call):
        replies.append(connect()[0](call.model_copy(update={"messages": with_state(call.messages, replies)})))
        return replies[-1]

    def post(path, **body):
        response = session.post(f"{url}/v1/{path}", json=body)
        if response.headers["Content-Type"] != "text/event-stream":
            return response.json()
        return [json.loads(line[6:]) for line in response.text.split("\n") if line.startswith("data: ")]

    with serve(socket.create_server(("127.0.0.1", 0)), answer) as url, contextlib.closing(session):
        yield post


def test_messages_keep_thinking_and_cache_marks_on_their_way_to_anthropic(anthropic, post):
    anthropic.task = lambda request: "Done." if request.results else AfterThinking(50, Use("shell", command="ls"))
    asked = {"tools": [SHELL | {"input_schema": SCHEMA}, {"type": "web_search_20250305", "name": "web_search"}]}
    asked |= {"system": [{"type": "text", "text": "Be brief.", **MARK}], "max_tokens": 8000}
    asked |= {"thinking": {"type": "enabled", "budget_tokens": 4000}}
    messages = [{"role": "user", "content": "List."}]

    (use,) = post("messages?beta=true", messages=messages, **asked)["content"]
    result = {"type": "tool_result", "tool_use_id": use["id"], "content": [{"type": "text", "text": "a.txt"}], **MARK}
    messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    events = post("messages", messages=messages, stream=True, **asked)

    assert [event["type"] for event in events] == [
        *("message_start", "content_block_start", "content_block_delta", "content_block_stop"),
        *("message_delta", "message_stop"),
    ]
    assert (events[2]["delta"]["text"], events[4]["delta"]["stop_reason"]) == ("Done.", "end_turn")
    sent = anthropic.requests[-1].sent
    assert [tool["name"] for tool in sent["tools"]] == ["shell"] and "thinking" in sent
    assert [block["type"] for block in sent["messages"][1]["content"]] == ["thinking", "tool_use"]
    assert "cache_control" in sent["system"][-1] and "cache_control" in sent["messages"][2]["content"][-1]


def test_a_late_system_message_stays_out_of_the_system_prompt_and_an_image_is_named(model, post):
    picture = {"type": "image", "source": {"type": "url", "url": "file:///etc/passwd"}}
    messages = [{"role": "user", "content": [picture]}, {"role": "system", "content": "It is Monday."}]

    post("messages", system="Be brief.", messages=messages)

    assert model.requests[0].system == "Be brief."
    assert "attachment" in model.requests[0].said[0] and "It is Monday." in model.requests[0].said[1]
    assert "passwd" not in json.dumps(model.requests[0].body)


def test_responses_offer_namespaced_and_free_text_tools_to_a_model_that_knows_only_functions(model, post):
    model.task = lambda request: (
        request.results[-1] if request.results else [Use("clock__sleep"), Use("run", input="1")]
    )
    tools = [
        {"type": "namespace", "name": "clock", "tools": [{"type": "function", "name": "sleep"}]},
        {"type": "custom", "name": "run"},
    ]
    items = [
        {"type": "additional_tools", "tools": tools},
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": "Go."},
    ]

    sleep, run = post("responses", input=items, stream=True)[-1]["response"]["output"]
    items += [
        sleep,
        run,
        *({"type": f"{c['type']}_output", "call_id": c["call_id"], "output": "2"} for c in (sleep, run)),
    ]
    (said,) = post("responses", input=items)["output"]

    assert (sleep["type"], sleep["namespace"], sleep["name"]) == ("function_call", "clock", "sleep")
    assert (run["type"], run["input"], said["content"][0]["text"]) == ("custom_tool_call", "1", "2")
    assert (model.requests[-1].system, model.requests[-1].tools) == ("Be brief.", ["clock__sleep", "run"])
    assert [message["role"] for message in model.requests[-1].body["messages"][1:]] == [
        *("user", "assistant", "tool", "tool")
    ]


def test_each_format_tells_of_a_cut_off_reply_and_an_overflow_in_its_own_words(model, post):
    said = [{"role": "user", "content": "Go."}]
    model.task = lambda request: CutOff("So")
    assert post("messages", messages=said, max_tokens=100)["stop_reason"] == "max_tokens"
    assert post("responses", input="Go.", max_output_tokens=100, stream=True)[-1]["type"] == "response.incomplete"

    model.task = lambda request: Refusal(400, "This model's maximum context length is 10 tokens")
    assert "prompt is too long" in post("messages", messages=said)["error"]["message"]
    assert post("responses", input="Go.")["error"]["code"] == "context_length_exceeded"


def test_a_model_that_cannot_think_is_asked_again_without_the_agents_effort(model, post):
    model.task = lambda request: (
        Refusal(400, "Unknown: reasoning_effort") if "reasoning_effort" in request.body else "ok"
    )

    answer = post("responses", input="Go.", reasoning={"effort": "low"})

    assert model.requests[0].body["reasoning_effort"] == "low" and answer["output"][0]["content"][0]["text"] == "ok"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("messages", {"messages": []}),
        ("messages", {"messages": [{"role": "user", "content": [{}]}]}),
        ("responses", {"input": "Go.", "previous_response_id": "resp_1"}),
        ("responses", {"input": [{"type": "function_call", "call_id": "1", "name": "a", "arguments": "["}]}),
    ],
)
def test_a_request_that_cannot_be_read_is_refused_and_costs_nothing(model, post, path, body):
    assert "cannot read this request" in post(path, **body)["error"]["message"] and not model.requests


SKILLS = {
    "notes": '---\ndescription: Keep notes short.\n---\nKeep notes short.\nSign every page.\nSay "noted" at the end.\n',
    "dates": "---\ndescription: Dates.\n---\nSign every page.\nWrite the year first.\n",
    "tiny": "---\ndescription: Tiny.\n---\nHi.\n",
}


@pytest.mark.parametrize(
    ("asked_for", "result", "loaded"),
    [
        ("notes", json.dumps({"content": SKILLS["notes"]}), {"notes"}),
        ("notes", "Unknown skill: notes. There are: notes (Keep notes short.), dates", set()),
        ("", "4\tSign every page.\n5\tWrite the year first.", {"dates"}),
        ("tiny", "Hi.", {"tiny"}),
    ],
)
def test_a_skill_counts_as_loaded_once_its_own_text_has_reached_the_model(asked_for, result, loaded):
    loading = Loading(SKILLS, "Take a note.")
    use = ToolCall(id="1", name="Skill", args={"skill": asked_for})
    messages = Message(role="assistant", text="", tool_calls=(use,)), Message(role="tool", text=result, call_id="1")

    loading.see(Call(role="task", messages=messages))

    assert loading.loaded == loaded
