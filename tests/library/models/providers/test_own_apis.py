"""Anthropic's, OpenAI's and Gemini's own APIs get requests that they accept, and their answers are read rightly."""

import json

import pytest

from budwood.harnesses.endpoint.thoughts import with_state
from budwood.models.calls import Call, Message, Tool
from support import complaints
from support.anthropic import FakeAnthropic
from support.asking import connect
from support.gemini import FakeGemini
from support.model import AfterThinking, Refusal, Use, in_turn
from support.responses import FakeResponses

HELLO = Call(role="task", messages=[Message(role="user", text="Hello.")])
BY_ID = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
BY_TAGS = {"type": "object", "properties": {"tags": {"type": "array"}}, "required": ["tags"]}
FIND = Tool(name="find", parameters={"anyOf": [{"$ref": "#/$defs/id"}, BY_TAGS], "$defs": {"id": BY_ID}})


def use_tools(ask, carry=lambda messages, replies: messages):
    """Go on until the model answers in words. `carry` stands for whatever lies between the agent and budwood."""
    messages, replies = HELLO.messages, []
    while not replies or replies[-1].tool_calls:
        replies.append(ask(HELLO.model_copy(update={"messages": carry(messages, replies), "tools": (FIND,)})))
        results = [Message(role="tool", text="Seen.", call_id=made.id) for made in replies[-1].tool_calls]
        messages = (*messages, replies[-1].as_message(), *results)
    return replies


def thinking_agent(request):
    return AfterThinking(50, in_turn(Use("find", id=1), Use("find", id=1), Use("find", id=2), "Done.")(request))


def test_a_complaint_is_fixed_by_a_model_that_thinks(provider, make_repo):
    complaints.script(provider)
    for role in ("task", "reflection", "judge"):
        answer = getattr(provider, role)
        setattr(provider, role, lambda request, answer=answer: AfterThinking(100, answer(request)))
    repo = make_repo(complaints.files(), "min_cases: 30")

    result = repo.run("evolve", "note", "--report", complaints.COMPLAINT, "--json").json

    assert (result["verdict"], result["before"], result["after"], provider.objected) == ("improved", 0, 1, [])
    assert repo.read(complaints.PATH, result["branch"]).endswith(f"{complaints.FIX}\n")
    assert result["usage"]["usd"] > 0 and result["usage"]["tokens"] > 100 * len(provider.requests)
    assert all("chema" in json.dumps(request.sent) for request in provider.requests if request.role != "task")


def test_an_agent_uses_a_tool_with_two_forms_and_its_signed_thoughts_go_back(provider):
    provider.task = thinking_agent

    replies = use_tools(connect()[0])

    assert (replies[-1].text, provider.objected) == ("Done.", [])
    assert [made.args for reply in replies for made in reply.tool_calls] == [{"id": 1}, {"id": 1}, {"id": 2}]
    assert all(name in json.dumps(provider.requests[0].sent["tools"]) for name in ("id", "tags"))


@pytest.mark.parametrize(
    ("kind", "renames"), [(FakeAnthropic, False), (FakeResponses, False), (FakeGemini, False), (FakeGemini, True)]
)
def test_signed_thoughts_survive_a_teams_own_agent(start, kind, renames):
    provider = start(kind)
    provider.task = thinking_agent

    def through_chat_completions(messages, replies):
        prefix, bare = "mine-" if renames else "", []
        for message in messages:
            calls = [made.model_copy(update={"id": prefix + made.id, "state": ()}) for made in message.tool_calls]
            answers = message.call_id and prefix + message.call_id
            bare.append(Message(role=message.role, text=message.text, tool_calls=calls, call_id=answers))
        return with_state(bare, replies)

    assert (use_tools(connect()[0], through_chat_completions)[-1].text, provider.objected) == ("Done.", [])


def test_signed_thoughts_go_back_through_a_chat_completions_gateway(model):
    model.task, respond = in_turn(Use("find", id=1), "Done."), model.respond
    details, extra = [{"type": "reasoning.encrypted", "data": "c2ln"}], {"google": {"thought_signature": "c2ln"}}

    def signing(request):
        status, answer = respond(request)
        message = answer["choices"][0]["message"]
        message["reasoning_details"] = details
        for call in message.get("tool_calls", []):
            call["extra_content"] = extra
        return status, answer

    model.respond = signing

    use_tools(connect()[0])

    returned = model.requests[1].body["messages"][1]
    assert (returned["reasoning_details"], returned["tool_calls"][0]["extra_content"]) == (details, extra)


def test_a_schema_with_limits_and_optional_fields_is_accepted(provider):
    tags = {"type": "array", "maxItems": 3, "items": {"type": "string", "maxLength": 20}}
    schema = {"type": "object", "properties": {"maximum": tags}}

    connect()[0](HELLO.model_copy(update={"json_schema": schema}))

    [request] = provider.requests
    assert provider.objected == [] and all(word in json.dumps(request.sent) for word in ('"maximum"', "maxItems"))


def test_one_refused_schema_leaves_the_others_in_force(model):
    model.task = lambda request: Refusal(400, "Invalid schema") if "odd" in json.dumps(request.body) else "{}"
    ask = connect()[0]

    for title in ("odd", "plain", "odd"):
        assert ask(HELLO.model_copy(update={"json_schema": {"type": "object", "title": title}})).text == "{}"

    assert ["response_format" in request.body for request in model.requests] == [True, False, True, False]


def test_the_effort_that_is_set_reaches_the_provider_within_the_replys_limit(provider, monkeypatch):
    monkeypatch.setenv("BUDWOOD_REASONING_EFFORT", "high")
    monkeypatch.setenv("BUDWOOD_MAX_REPLY_TOKENS", "4000")

    connect()[0](HELLO)

    sent = json.dumps(provider.requests[0].sent)
    assert provider.objected == [] and 'okens": 4000' in sent
    assert '"budget_tokens": 3000' in sent or '"high"' in sent
