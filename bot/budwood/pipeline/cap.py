"""The most that a run may spend, in words, for saying before it starts."""

from budwood.base.errors import InputError
from budwood.config.operator import Operator
from budwood.config.settings import Settings
from budwood.models.budget import Budget, cap
from budwood.models.choice import choose_models
from budwood.models.prices import price_of


def cap_of(operator: Operator, settings: Settings) -> str:
    """It is empty when no model can be chosen, since nothing is spent then."""
    try:
        names = choose_models(operator, settings).values()
    except InputError:
        return ""
    return cap(Budget.lower_of(operator, settings.budget), is_priced=all(price_of(name, operator) for name in names))
