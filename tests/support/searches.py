"""A small search job, and scripted models for it."""

from budwood.artifacts.model import Version
from budwood.cases.model import Assertion, Case
from budwood.harnesses.rollouts import Harness
from budwood.models.calls import Reply
from budwood.search.job import SearchJob
from support.edits import review

SKILL = "---\nname: shout\ndescription: Repeats a word.\n---\n\n# Shout\n\nRepeat the word.\n"
BASELINE = Version(kind="skill", main="shout/SKILL.md", files={"shout/SKILL.md": SKILL})
RULE = "Use capitals."
FIXED = f"{SKILL}\n{RULE}\n"


def cases(prefix, count, **fields):
    words = [f"{prefix}{number}" for number in range(count)]
    checks = {word: (Assertion(type="equals", value=word.upper()),) for word in words}
    return tuple(Case(id=word, prompt=word, assertions=checks[word], **fields) for word in words)


def job(**fields):
    usual = {"harness": Harness(), "baseline": BASELINE, "train": cases("t", 8), "val": cases("v", 6), "rollouts": 100}
    return SearchJob(**usual | fields)


class Models:
    """Answers calls with no server between. The agent shouts when `obeys` says so; proposals come in turn."""

    def __init__(self, *proposals, obeys=lambda skill, word: RULE in skill):
        self.proposals, self.obeys, self.calls = list(proposals), obeys, []

    def __call__(self, call):
        self.calls.append(call)
        if call.role == "reflection":
            answer = self.proposals.pop(0) if self.proposals else "No idea."
            return answer if isinstance(answer, Reply) else Reply(text=answer)
        if call.role == "judge":
            return Reply(text=review("rule"))
        word = call.messages[-1].text
        obeys = self.obeys(call.system, word)
        return Reply(failure="unavailable") if obeys is None else Reply(text=word.upper() if obeys else word)

    def asked(self, role):
        return [call for call in self.calls if call.role == role]


def text(result):
    return result.files[BASELINE.main]
