"""A case as a model drafts it. A draft has no way to name a command."""

from collections.abc import Iterable

from pydantic import Field

from budwood.base.secrets.scan import mask_secrets
from budwood.base.values import Value
from budwood.casegen.inputs import Inputs
from budwood.cases.assertions import RUBRIC
from budwood.cases.model import Assertion, Case, Origin, Split

MOST_PHRASES, MOST_RUBRICS = 3, 5
PROMPT_CHARACTERS = 8000
RUBRIC_CHARACTERS = 1000
SKILL_CHARACTERS = 100_000
"""So much of an artifact's text is shown to whoever writes cases for it."""
_PHRASE_CHARACTERS = 80
_UNRELATED = (
    "Sure, I can help you with that. Yes, it is a good idea, but no, I do not have all of the information that I "
    "would need to use. Please let me know if there is anything else you want to do, or how and when we should start."
)


class Draft(Value):
    prompt: str = Field(min_length=1, max_length=PROMPT_CHARACTERS)
    rubrics: tuple[str, ...] = Field((), max_length=MOST_RUBRICS)
    phrases: tuple[str, ...] = Field((), max_length=MOST_PHRASES)
    """Exact words that a reply must contain. They stand beside the rubrics, and never replace one."""
    files: Inputs = {}

    def as_case(self, origin: Origin, split: Split) -> Case:
        """A model may make up a key to make a task look real, and GitHub would refuse a push that contains one."""
        checks = [Assertion(type=RUBRIC, value=mask_secrets(rubric)) for rubric in self.rubrics]
        checks += [Assertion(type="icontains", value=mask_secrets(phrase)) for phrase in self.phrases]
        case = Case(id="", prompt=mask_secrets(self.prompt), assertions=tuple(checks), files=self.files)
        return named(case, origin, split)


def named(case: Case, origin: Origin, split: Split) -> Case:
    return case.model_copy(update={"id": f"{origin}-{case.key[:8]}", "origin": origin, "split": split})


def draft_of(prompt: str, rubrics: Iterable[str], phrases: Iterable[str]) -> Draft | None:
    """Keep the checks that could tell a right reply from a wrong one. None if there is no such check."""
    prompt = prompt.strip()
    sentences = [rubric.strip() for rubric in dict.fromkeys(rubrics) if 0 < len(rubric.strip()) <= RUBRIC_CHARACTERS]
    exact = telling_phrases(phrases, prompt)
    if not (sentences or exact) or not 0 < len(prompt) <= PROMPT_CHARACTERS:
        return None
    return Draft(prompt=prompt, rubrics=tuple(sentences[:MOST_RUBRICS]), phrases=exact)


def telling_phrases(phrases: Iterable[str], prompt: str) -> tuple[str, ...]:
    """Leave out the phrases that an unrelated reply, or one that parrots the prompt, would contain."""
    cleaned = dict.fromkeys(phrase.strip().strip("`*\"'").rstrip(".,") for phrase in phrases)
    sound = [
        phrase
        for phrase in cleaned
        if 2 <= len(phrase) <= _PHRASE_CHARACTERS and any(map(str.isalnum, phrase))
        if phrase.lower() not in f"{_UNRELATED}\n{prompt}".lower()
    ]
    whole = [one for one in sound if not any(one != other and one.lower() in other.lower() for other in sound)]
    return tuple(whole[:MOST_PHRASES])
