"""What model calls are likely to cost, from the length of the texts and of real replies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from budwood.artifacts.model import Artifact, Version
from budwood.artifacts.skill import is_skill_file
from budwood.base.errors import BudgetError
from budwood.base.markdown import code, count
from budwood.cases.assertions import is_rubric, rubric_of
from budwood.cases.model import Case
from budwood.cases.replay import Replay, told
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.config.operator import Operator
from budwood.config.settings import Settings
from budwood.harnesses.choosing import choose_harness
from budwood.harnesses.rollouts import Harness
from budwood.harnesses.rules import rules_of
from budwood.ledger.store import Ledger
from budwood.models.budget import Budget, how_to_raise
from budwood.models.calls import CHARACTERS_A_TOKEN, Role, counted
from budwood.models.choice import choose_models
from budwood.models.prices import Price, price_of

_LONG_REPLY_TOKENS, _SHORT_REPLY_TOKENS = 1000, 200
"""Until there are real replies, those that a judge grades are taken to be long, and the others short."""
_CHOICE_TOKENS = 50
_AGENT_CALLS = 4
_READER_CALLS, _PAGES_READ = 2, 2
"""An agent asks for the references that it wants all at once, and then replies."""
_FOCUSED_SHARE_READING = 0.2
_TOOL_TOKENS = 200
_FILE_VIEW_TOKENS = 800
_STEP_TOKENS = 150
_REAL_TRIGGER_CALLS = 2
_LEAST_CACHED_TOKENS = 1024
_JUDGE_TOKENS, _GRADE_TOKENS = 350, 60
_INSTRUCTION_TOKENS = 1000
_WRITTEN_CASE_TOKENS, _WRITTEN_FILE_TOKENS = 130, 150
_EDIT_TOKENS = 500
_LEAST_OTHER_TOKENS = 25
"""For a short reply, and the marks around each message."""
_REFLECTION_CHARACTERS = 4500
"""The instructions and the feedback in a request for an edit, and room for its review."""
_SHOWN_CASE_TOKENS = 12_000
_SHOWN_REFERENCE_TOKENS = 25_000


@dataclass(frozen=True)
class Cost:
    rollouts: float = 0
    tokens: float = 0
    usd: float = 0
    counted_tokens: float = 0
    """What the tokens would take from a search's budget."""

    def __add__(self, other: "Cost") -> "Cost":
        counted_tokens = self.counted_tokens + other.counted_tokens
        return Cost(self.rollouts + other.rollouts, self.tokens + other.tokens, self.usd + other.usd, counted_tokens)

    def __mul__(self, times: float) -> "Cost":
        return Cost(self.rollouts * times, self.tokens * times, self.usd * times, self.counted_tokens * times)


@dataclass(frozen=True)
class Estimator:
    model: str | None
    prices: Mapping[Role, Price | None]
    harness: Harness
    reply_tokens: float | None = None
    """The mean of real replies, if there have been any."""
    is_focused: bool = False
    """Each case asks one thing of the main file, as a shrink's does. Few need a reference, and then only one."""

    @classmethod
    def of(
        cls,
        catalog: Catalog,
        artifact: Artifact,
        settings: Settings,
        operator: Operator,
        ledger: Ledger,
        reply_tokens: float | None = None,
        harness: Harness | None = None,
    ) -> "Estimator":
        """`reply_tokens` and `harness` are from the run that is under way, or else from the ledger and settings."""
        models = choose_models(operator, settings) if operator.model else {}
        prices = {role: price_of(name, operator) for role, name in models.items()}
        if reply_tokens is None:
            reply_tokens = _recorded_reply_tokens(ledger, artifact, models.get("task"))
        return cls(models.get("task"), prices, harness or choose_harness(settings, 1, {}, catalog.tree), reply_tokens)

    @property
    def is_priced(self) -> bool:
        return bool(self.prices) and None not in self.prices.values()

    def rollouts(self, version: Version, cases: Sequence[Case]) -> Cost:
        """Run each case once, with the version in the provider's cache if it has one."""
        loaded, total = tokens_in(version), Cost()
        for case in cases:
            total += self._with_tools(version, case) if self._reads(case) else self._rollout(loaded, case)
        return total

    def first_use(self, version: Version, cases: Sequence[Case]) -> Cost:
        """Give what the first rollout of a version on some cases costs over a later one."""
        if any(map(self._reads, cases)) and "chat" not in map(self.harness.kind_for, cases):
            version = _without_references(version)
        price = self.prices.get("task")
        loaded = self.harness.real.cli.prompt_tokens if self.harness.real else tokens_in(version)
        if price is None or not self._is_cached(loaded):
            return Cost()
        return Cost(usd=price.of(loaded, 0, cache_write_tokens=loaded) - price.of(loaded, 0, cached_tokens=loaded))

    def proposal(self, version: Version, cases: Sequence[Case]) -> Cost:
        """Ask for one edit, and review it."""
        main = len(version.text) / CHARACTERS_A_TOKEN
        shown = min(tokens_in(version), main + _SHOWN_REFERENCE_TOKENS)
        replies = min(_SHOWN_CASE_TOKENS, sum(_tokens(case.prompt) + self._reply(case) for case in cases))
        asking = self._call("reflection", _INSTRUCTION_TOKENS + shown + replies, _EDIT_TOKENS)
        return asking + self._call("judge", _INSTRUCTION_TOKENS + _EDIT_TOKENS, _GRADE_TOKENS)

    def writing(self, text: str, cases: int, calls: int, with_files: bool) -> Cost:
        reading = self._call("reflection", _INSTRUCTION_TOKENS + _tokens(text), 0) * calls
        each = _WRITTEN_CASE_TOKENS + _WRITTEN_FILE_TOKENS if with_files else _WRITTEN_CASE_TOKENS
        return reading + self._call("reflection", 0, cases * each)

    def rewriting(self, text: str) -> Cost:
        """Ask for a text in about half of its words."""
        return self._call("reflection", _INSTRUCTION_TOKENS + _tokens(text), _EDIT_TOKENS + _tokens(text) / 2)

    def judge_test(self, probes: int) -> Cost:
        return self._call("judge", _JUDGE_TOKENS + _GRADE_TOKENS, _GRADE_TOKENS) * probes

    def _rollout(self, loaded: float, case: Case) -> Cost:
        if case.replay:
            return self._replay(loaded, case, case.replay)
        calls = _AGENT_CALLS if self.harness.runs_code([case]) else 1
        prompt, reply = _tokens(case.prompt), self._reply(case)
        cached = loaded * calls if self._is_cached(loaded) else 0
        asking = self._call("task", (loaded + prompt) * calls + reply * (calls - 1) / 2, reply, cached)
        cost = Cost(rollouts=1) + (self._in_real_agent(loaded, case) if self.harness.is_real(case) else asking)
        return cost + self._grading(case)

    def _reads(self, case: Case) -> bool:
        return self.harness.kind_for(case) in ("reader", "agent")

    def _with_tools(self, version: Version, case: Case) -> Cost:
        """Cases share the skill's main file. A reference that is read is new to the cache in each conversation."""
        pages = [_tokens(text) for path, text in (version.files | version.shared).items() if path != version.main]
        references = min(sum(pages), (1 if self.is_focused else _PAGES_READ) * fmean(pages)) if pages else 0
        system, reply = tokens_in(_without_references(version)) + _TOOL_TOKENS, self._reply(case)
        runs_code = self.harness.runs_code([case])
        calls: float = _AGENT_CALLS if runs_code else _READER_CALLS
        if self.is_focused and not runs_code:
            calls = 1 + _FOCUSED_SHARE_READING if pages else 1
        history = references * (calls - 1) + (reply * (calls - 1) / 2 if runs_code else 0)
        read = (system + _tokens(case.prompt)) * calls + history
        if not self._is_cached(system):
            return Cost(rollouts=1) + self._call("task", read, reply) + self._grading(case)
        stored = references * min(1, calls - 1)
        cost = self._call("task", read, reply, system * calls + references * (calls - 1) - stored, stored)
        return Cost(rollouts=1) + cost + self._grading(case)

    def _grading(self, case: Case) -> Cost:
        if not self.harness.is_judged(case):
            return Cost()
        rubrics = [rubric_of(check) for check in case.assertions if is_rubric(check)]
        read = _JUDGE_TOKENS + _tokens(case.prompt) + self._reply(case) + sum(map(_tokens, rubrics))
        files = _FILE_VIEW_TOKENS if self.harness.runs_code([case]) else 0
        return self._call("judge", read + files, _GRADE_TOKENS * len(rubrics))

    def _replay(self, loaded: float, case: Case, replay: Replay) -> Cost:
        """Each step costs a call of the agent's and one of the simulator's. Only one version needs the corrections."""
        steps = min(replay.calls, _AGENT_CALLS) if replay.likely_steps is None else replay.likely_steps
        world = _INSTRUCTION_TOKENS + sum(map(_tokens, (told(replay.recording), *replay.paths, *replay.files.values())))
        reply, history = self.reply_tokens or _SHORT_REPLY_TOKENS, steps * _STEP_TOKENS
        read = (loaded + _tokens(case.prompt) + history / 2) * (steps + 1)
        cost = self._call("task", read, reply, read - history if self._is_cached(loaded) else 0)
        # The first of the two versions writes the world to the cache, and every other call reads it.
        stored = world * min(steps, 1) / 2 if self._is_cached(world, "judge") else 0
        cached = world * steps - stored if stored else 0
        cost += self._call("judge", (world + history / 2) * steps, _STEP_TOKENS * steps, cached, stored)
        cost += self._call("judge", _JUDGE_TOKENS + history + reply, _GRADE_TOKENS)
        return Cost(rollouts=1) + cost * (1.5 if case.corrections else 1)

    def _in_real_agent(self, loaded: float, case: Case) -> Cost:
        """Cases share the agent's own prompt. The skill comes into each conversation, after one call to load it."""
        assert self.harness.real is not None
        own, prompt, reply = self.harness.real.cli.prompt_tokens, _tokens(case.prompt), self._reply(case)
        calls_with_skill = 0 if case.should_trigger is not None else _AGENT_CALLS
        calls = calls_with_skill + 1 if calls_with_skill else _REAL_TRIGGER_CALLS
        read = (own + prompt) * calls + loaded * calls_with_skill + reply * (calls - 1) / 2
        cached = own * calls + loaded * max(0, calls_with_skill - 1)
        return self._call("task", read, reply, cached if self._is_cached(own) else 0)

    def _reply(self, case: Case) -> float:
        if self.harness.kind_for(case) in ("trigger", "selection"):
            return _CHOICE_TOKENS
        if self.reply_tokens is not None:
            return self.reply_tokens
        is_long = self.harness.is_judged(case) or self.harness.runs_code([case])
        return _LONG_REPLY_TOKENS if is_long else _SHORT_REPLY_TOKENS

    def _is_cached(self, tokens: float, role: Role = "task") -> bool:
        price = self.prices.get(role)
        return price is not None and price.caches and tokens >= _LEAST_CACHED_TOKENS

    def _call(self, role: Role, read: float, written: float, cached: float = 0, stored: float = 0) -> Cost:
        price = self.prices.get(role)
        usd = price.of(read, written, cached_tokens=cached, cache_write_tokens=stored) if price else 0
        return Cost(tokens=read + written, usd=usd, counted_tokens=counted(read + written, cached))


def tokens_in(version: Version) -> float:
    parts = (version.preamble, version.files, version.shared, version.alongside)
    return sum(_tokens(text) for part in parts for text in part.values())


def _without_references(version: Version) -> Version:
    alongside = {path: text for path, text in version.alongside.items() if is_skill_file(path)}
    return version.model_copy(update={"files": {version.main: version.text}, "shared": {}, "alongside": alongside})


def _recorded_reply_tokens(ledger: Ledger, artifact: Artifact, model: str | None) -> float | None:
    """Give the mean length of this model's replies in the last run that measured the artifact."""
    for run in reversed(ledger.runs):
        for result in run.results:
            is_alike = result.artifact.family == artifact.family and run.models.get("task") == model
            pairs = result.own.pairs if result.own and is_alike else ()
            if lengths := [pair.before.reply_tokens for pair in pairs if pair.before.reply_tokens]:
                return fmean(lengths)
    return None


def _tokens(text: str) -> float:
    return len(text) / CHARACTERS_A_TOKEN


def spare_tokens(budget: Budget, entry: Entry, rollouts: int) -> int:
    """Give the tokens that a search of so many rollouts can do without, or refuse a budget too small for it."""
    version = entry.usable_version()
    each = _input_tokens(rules_of(version.kind).loaded(version, None), entry.cases)
    # The broker admits a call only if the budget has a token for each of its bytes.
    reflection = each * CHARACTERS_A_TOKEN + _REFLECTION_CHARACTERS
    tokens = (rollouts + 1) * (each + _LEAST_OTHER_TOKENS) + reflection if rollouts else 0
    if budget.rollouts < rollouts:
        need, have, hint = count(rollouts, "rollout"), budget.rollouts, how_to_raise("rollouts")
    elif budget.tokens < tokens:
        need, have, hint = f"about {count(tokens, 'token')}", budget.tokens, how_to_raise("tokens")
    else:
        return budget.tokens - tokens
    raise BudgetError(f"Trying one edit to {code(entry.artifact.name)} needs {need}, and the budget is {have:,}.", hint)


def _input_tokens(version: Version, cases: Sequence[Case]) -> int:
    prompt = sum(len(case.prompt) for case in cases) // max(1, len(cases))
    return int(tokens_in(version)) + prompt // CHARACTERS_A_TOKEN
