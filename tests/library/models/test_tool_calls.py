"""Tool calls on their way to and from a provider."""

from types import SimpleNamespace

from dspy import lm15

from budwood.models import dspy_messages as parts
from budwood.models.calls import Call, Message, Reply, Tool
from support.asking import connect
from support.model import Refusal

HELLO = Message(role="user", text="Hello.")


def test_the_state_that_a_provider_gives_with_a_call_goes_back_unchanged():
    signed = (lm15.ContinuationState("gemini", "thought_signature", {"value": "c2ln"}),)
    calls = [lm15.ToolCallPart("1", "ls", {"all": True}, signed), lm15.ToolCallPart("2", "pwd", {})]
    said = lm15.Message.assistant([lm15.ThinkingPart("Look first.", signed), lm15.TextPart("Looking."), *calls])
    reply = Reply(**parts.read_tool_calls(SimpleNamespace(message=said, tool_calls=calls)))
    results = [Message(role="tool", text="a", call_id=number) for number in "12"]

    sent, answered = parts.to_messages([Reply.model_validate_json(reply.model_dump_json()).as_message(), *results])

    assert sent == said
    assert [(part.id, part.name) for part in answered.parts] == [("1", "ls"), ("2", "pwd")]


def test_a_tools_result_that_answers_no_call_fails_that_call_alone(model):
    reply = connect()[0](Call(role="task", messages=[HELLO, Message(role="tool", text="a")]))

    assert (reply.failure, model.requests) == ("unavailable", [])


def test_a_bad_tool_schema_leaves_later_replies_held_to_theirs(model):
    model.task = lambda request: Refusal(400, "Invalid schema for function 'ls'") if request.tools else "{}"
    ask, _ = connect()

    assert ask(Call(role="task", messages=[HELLO], tools=[Tool(name="ls")])).failure == "unavailable"
    ask(Call(role="task", messages=[HELLO], json_schema={"type": "object"}))

    assert "response_format" in model.requests[-1].body
