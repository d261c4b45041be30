"""The part of a run's budget that one job may spend."""

import threading
from collections import Counter

from budwood.base.values import Value
from budwood.models.budget import Budget
from budwood.models.calls import CHARACTERS_A_TOKEN, Ask, Call, OutOfBudget, Reply


class Allowance(Value):
    tokens: float
    dollars: float
    minutes: float
    """Of the model's time, summed over calls."""

    @classmethod
    def share_of(cls, budget: Budget, share: float, concurrency: int) -> "Allowance":
        return cls(
            tokens=budget.tokens * share, dollars=budget.usd * share, minutes=budget.minutes * share * concurrency
        )

    def limit(self, ask: Ask) -> Ask:
        """Give an `ask` that starts no call once the allowance is spent, counting the prompts that are under way."""
        spent: Counter[str] = Counter()
        lock = threading.Lock()

        def limited(call: Call) -> Reply:
            guess = len(call.model_dump_json()) // CHARACTERS_A_TOKEN
            with lock:
                for unit, most in self:
                    if spent[unit] >= most:
                        raise OutOfBudget(unit)
                spent["tokens"] += guess
            reply = ask(call)
            tokens = reply.input_tokens + reply.output_tokens - guess
            with lock:
                spent.update({"tokens": tokens, "dollars": reply.usd or 0, "minutes": reply.seconds / 60})
            return reply

        return limited
