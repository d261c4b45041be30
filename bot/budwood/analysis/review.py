"""One session's story: what was asked, what went wrong, and which skill was active when it did."""

from dataclasses import dataclass, field

from budwood.analysis.causes import ROUTINE_CAUSES, SETUP_CAUSES, cause_of, cause_of_call
from budwood.analysis.corrections import asks_question, correction_kind, is_content
from budwood.analysis.readings import UNREFINED, Episode, Refinement, turn_key
from budwood.base.words import terms_of
from budwood.traces.session import Call, Session, SkillUse, Turn
from budwood.traces.speech import QUESTION_TOOLS

LOOP_CALLS = 3
ASKING_TOOLS = QUESTION_TOOLS | {"ExitPlanMode", "exit_plan_mode"}


@dataclass(slots=True)
class Request:
    text: str
    terms: list[str]
    served: bool = False


@dataclass(slots=True)
class Trouble:
    """A failed call, or a correction of `reply`. `skill` is the skill to blame, if there is one."""

    step: Call | Turn
    cause: str
    skill: str
    request: str
    signature: str = ""
    reply: str = ""
    is_setup_problem: bool = False

    @property
    def said(self) -> str:
        return self.step.error or self.step.result if isinstance(self.step, Call) else self.step.text


@dataclass(slots=True)
class Use:
    """A skill's part in a session."""

    at: float | None
    troubles: list[Trouble] = field(default_factory=list)
    met_setup_problem: bool = False
    has_unjudged_reply: bool = False
    """The user spoke after its work, and nothing could tell whether that was a complaint."""

    @property
    def unseen(self) -> bool:
        return self.has_unjudged_reply and not self.troubles and not self.met_setup_problem

    @property
    def blocked(self) -> bool:
        return self.met_setup_problem and not self.troubles

    @property
    def corrections(self) -> int:
        return sum(isinstance(trouble.step, Turn) for trouble in self.troubles)


class Review:
    """A skill is active from when it loads until another loads or the user makes a new request.

    As far as a model has read the session, the model's word on corrections, setup problems and blame takes the place
    of the rules'.
    """

    def __init__(self, session: Session, refinement: Refinement = UNREFINED) -> None:
        self.calls: list[Call] = []
        self.requests: list[Request] = []
        self.failures: list[Trouble] = []
        self.corrections: list[Trouble] = []
        self.loops: list[list[Call]] = []
        self.uses: dict[str, Use] = {}
        self.reading = reading = refinement.of(session) if refinement.readings else None
        self.episodes = reading.episodes if reading else ()
        self._session, self._refined = session, refinement.kinds
        self._read = reading.steps if reading else 0
        self._setup_signs = {index for each in self.episodes if each.sort == "setup" for index in each.signs}
        self._troubles: dict[int, Trouble] = {}
        self._skill = self._request = self._reply = ""
        # A fork goes on from work that is counted in the session that it copied.
        self._answered, self._blocked = session.copied > 0, False
        self._failing: dict[str, list[Call]] = {}
        for index, step in enumerate(session.steps):
            if isinstance(step, Call):
                self.calls.append(step)
                self._answered, self._reply = True, ""
                if step.status == "failed":
                    self._failure(step, index)
                elif self._failing and step.status == "ok":
                    self._recovery(step)
            elif isinstance(step, SkillUse):
                self._load(step)
            elif step.role == "assistant":
                self._answered, self._reply = True, step.text
            else:
                self._user(step, index)
        for episode in self.episodes:
            if episode.skill:
                self._blame(episode)

    def troubles_in(self, episode: Episode) -> list[Trouble]:
        """Give its corrections, and then its calls. A call can show a fault and still have ended well."""
        request, found = self._session.steps[episode.start], []
        for index in episode.signs:
            step = self._session.steps[index]
            if index in self._troubles:
                found.append(self._troubles[index])
            elif isinstance(step, Call) and isinstance(request, Turn):
                found.append(Trouble(step, "other", "", request.text))
        return sorted(found, key=lambda trouble: isinstance(trouble.step, Call))

    def _blame(self, episode: Episode) -> None:
        use = self.uses[episode.skill]
        if episode.sort == "setup":
            use.met_setup_problem = True
            return
        for trouble in self.troubles_in(episode):
            if not trouble.skill:
                trouble.skill = episode.skill
                use.troubles.append(trouble)

    def _load(self, step: SkillUse) -> None:
        self._skill = step.name
        self.uses.setdefault(step.name, Use(step.at or self._session.started_at))
        if self.requests:
            self.requests[-1].served = True

    def _failure(self, call: Call, index: int) -> None:
        cause, signature = cause_of_call(call)
        self._blocked = cause in SETUP_CAUSES
        blamed = "" if self._blocked or cause == "unknown_skill" or cause in ROUTINE_CAUSES else self._skill
        is_setup_problem = self._blocked and (index >= self._read or index in self._setup_signs)
        trouble = Trouble(call, cause, blamed, self._request, signature, is_setup_problem=is_setup_problem)
        self._note(self.failures, trouble, index)
        if self._blocked and self._skill and index >= self._read:
            self.uses[self._skill].met_setup_problem = True
        # Different calls sent together, with no result seen in between, are not retries of each other.
        run = self._failing.setdefault(call.tool, [])
        if run and not _repeats(run[-1], call):
            run = self._failing[call.tool] = []
        self._retry(run, call)

    def _recovery(self, call: Call) -> None:
        if run := self._failing.pop(call.tool, None):
            self._blocked = False
            if call.arguments == run[-1].arguments:
                self._retry(run, call)

    def _retry(self, run: list[Call], call: Call) -> None:
        run.append(call)
        if len(run) == LOOP_CALLS:
            self.loops.append(run)

    def _user(self, turn: Turn, index: int) -> None:
        if self._session.delegated:
            self._request = self._request or turn.text
            return
        asked = turn.after == "question" or asks_question(self._reply)
        if self._answered and (kind := self._kind(turn, index)):
            blamed = "" if self._blocked and kind == "did_not_work" else self._skill
            self._note(self.corrections, Trouble(turn, kind, blamed, self._request, reply=self._reply), index)
            return
        if self._answered and self._skill and index >= self._read and not is_content(turn.text):
            self.uses[self._skill].has_unjudged_reply = True
        terms = terms_of(turn.text)
        # A word or two ("go on"), or an answer to the agent's question, continues the request that is open.
        if len(terms) >= 2 and not (asked and self.requests):
            if self._answered:
                self._skill = ""
            self.requests.append(Request(turn.text, terms, served=bool(self._skill)))
            self._request, self._blocked = turn.text, False
            self._failing.clear()
        self._request = self._request or turn.text

    def _kind(self, turn: Turn, index: int) -> str | None:
        if self.reading and index < self._read:
            return self.reading.turns.get(index)
        if self._refined and (key := turn_key(self._session.id, index)) in self._refined:
            return self._refined[key]
        steps = self._session.steps
        answer = steps[index + 1] if index + 1 < len(steps) else None
        next_reply = answer.text if isinstance(answer, Turn) and answer.role == "assistant" else ""
        # Words typed on declining a plan or a question are an answer, since the agent had asked for one.
        is_answer = turn.after == "declined" and self.calls and self.calls[-1].tool in ASKING_TOOLS
        return correction_kind(turn.text, self._reply, next_reply, "question" if is_answer else turn.after)

    def _note(self, troubles: list[Trouble], trouble: Trouble, index: int) -> None:
        troubles.append(trouble)
        if index < self._read:
            self._troubles[index], trouble.skill = trouble, ""
        if trouble.skill:
            self.uses[trouble.skill].troubles.append(trouble)


def _repeats(earlier: Call, later: Call) -> bool:
    if earlier.arguments == later.arguments:
        return True
    return (earlier.at is None or earlier.at != later.at) and cause_of(earlier.error) == cause_of(later.error)
