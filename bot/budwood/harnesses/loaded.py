"""How much of a skill reached the model in one rollout, whichever harness ran it and however the agent read it."""

from budwood.artifacts.model import Version
from budwood.models.calls import CHARACTERS_A_TOKEN, Ask, Call, Reply

_TELLING_CHARACTERS = 16
"""A shorter line could be anyone's."""


def tokens_of(text: str) -> float:
    """Estimate from bytes, so that symbols in place of words do not pass for a saving."""
    return len(text.replace("\r\n", "\n").encode()) / CHARACTERS_A_TOKEN


class Listener:
    """Stands between an agent and its model, and keeps what the model was given."""

    def __init__(self, ask: Ask) -> None:
        self._ask = ask
        self._given: set[str] = set()

    def __call__(self, call: Call) -> Reply:
        if call.role == "task":
            self._given.update([call.system, *(each.text for each in call.messages if each.role != "assistant")])
        return self._ask(call)

    def loaded_tokens(self, version: Version) -> float:
        """Count the main file whole, and of each other page the share whose lines the model was given."""
        given, total = "\n".join(self._given), tokens_of(version.text)
        for path, text in (version.files | version.shared).items():
            own = [line for line in map(str.strip, text.splitlines()) if line not in version.text]
            lines = [line for line in own if len(line) >= _TELLING_CHARACTERS] or own
            if path != version.main and lines:
                total += tokens_of(text) * sum(len(line) for line in lines if line in given) / sum(map(len, lines))
        return total
