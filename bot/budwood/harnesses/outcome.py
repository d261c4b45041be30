"""What came of running one case once."""

from pydantic import Field

from budwood.base.values import Value
from budwood.harnesses.attempt import OVERFLOWED
from budwood.harnesses.shortening import shorten_all


class Outcome(Value):
    score: float | None = Field(ge=0, le=1)
    """Of the first attempt, unaided. None when it could not be scored, which is not the same as zero."""
    reply: str = ""
    actions: str = ""
    """The tool calls of the first attempt, with their arguments and results. Empty where the harness has no tools."""
    feedback: str = ""
    """Each check that failed, on a line of its own, with the judge's reason if it is a rubric."""
    held: tuple[bool | None, ...] = ()
    """For each of the case's assertions, whether it held. None where it was not measured."""
    unseen: tuple[int, ...] = ()
    """The indexes of the checks with no verdict: rubrics about what the judge did not see, and code that cannot run."""
    crashed: tuple[int, ...] = ()
    """The indexes of the checks that failed because their code broke on this reply."""
    chosen: str | None = Field(None, max_length=200)
    """On a selection case, the tool that was called first. It is empty for none, and None for no usable answer."""
    by_menu: bool = False
    reply_tokens: int = Field(0, ge=0)
    """All that the model wrote in the first attempt, tool calls included."""
    steps: int | None = Field(None, ge=0)
    """Tool calls made in the first attempt. None where the harness has no tools."""
    interventions: int | None = Field(None, ge=0)
    """Scripted corrections that were needed, and one more if they were not enough. None where none is scripted."""
    recorded_results: int | None = Field(None, ge=0)
    simulated_results: int | None = Field(None, ge=0)
    """In a replay, how many results of the first attempt came from the recording, and how many from a model."""
    loaded: bool | None = None
    """Whether a real agent loaded the skill in the first attempt. None where the harness loads it for the agent."""
    loaded_tokens: float | None = Field(None, ge=0)
    """How much of the skill reached the model, where the harness counts that."""
    lost: str = ""
    """Why it scored zero without being graded, if it did."""
    is_ungraded: bool = False
    """It has no score because of the judge or our own limit, and not for want of an answer."""

    def within(self, characters: int) -> "Outcome":
        """Shorten the texts, if together they are longer than this."""
        reply, actions, feedback = shorten_all([self.reply, self.actions, self.feedback], characters)
        return self.model_copy(update={"reply": reply, "actions": actions, "feedback": feedback})

    @property
    def never_began(self) -> bool:
        """Tell whether the model could not take even the first message."""
        return self.lost == OVERFLOWED and not self.reply_tokens
