"""The signed thoughts of a model. They stay with budwood, so no agent and no change of wire format can lose them."""

from collections.abc import Sequence

from budwood.models.calls import Message, Reply


def with_state(messages: Sequence[Message], replies: Sequence[Reply]) -> tuple[Message, ...]:
    """Put back the signed thoughts that came with each tool call, as the provider gave them.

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
