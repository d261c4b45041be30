"""Checks on what a run needs: the models, the sandbox and the database."""

import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from budwood.base.errors import InputError, ProviderError
from budwood.base.markdown import code, count
from budwood.config.operator import Operator
from budwood.config.settings import Settings
from budwood.models.calls import Call, Message
from budwood.models.choice import choose_models
from budwood.models.model import connect
from budwood.sandbox.launch import BUILD_HINT, choose_sandbox
from budwood.sandbox.probe import try_sandbox
from budwood_handlers.doctor.diagnosis import Diagnosis, guarded
from budwood_handlers.service.settings import AppSettings
from budwood_handlers.service.setup import unusable_database
from budwood_handlers.store import workers
from budwood_handlers.store.database import open_database
from budwood_handlers.store.schema import stored_version

_GREETING = Call(role="task", messages=(Message(role="user", text="Reply with the word OK."),))
_REPLY_TOKENS = 16


def examine_models(operator: Operator) -> Iterator[Diagnosis]:
    impatient = operator.model_copy(update={"model_retries": 0, "model_timeout_seconds": 60})
    for name in dict.fromkeys(choose_models(operator, Settings()).values()):
        yield from guarded("model", lambda: _ask(name, impatient))  # noqa: B023


def _ask(name: str, operator: Operator) -> Iterator[Diagnosis]:
    provider, no_waiting = connect(name, operator, say=lambda stage: None), threading.Event()
    no_waiting.set()
    reply = provider.complete(_GREETING, _REPLY_TOKENS, no_waiting)
    if reply.failure == "unavailable":
        raise ProviderError(
            f"{code(name)} did not answer: {code(reply.text, 300)}.",
            "Check `BUDWOOD_MODEL`, `BUDWOOD_API_BASE` and the provider's status.",
        )
    if provider.price:
        yield Diagnosis(check="model", status="ok", message=f"{code(name)} answers, and its price is known.")
    else:
        yield Diagnosis(
            check="model",
            status="warning",
            message=f"{code(name)} answers, but its price is not known, so runs are capped in tokens, not dollars.",
            remedy="Set `BUDWOOD_USD_PER_MILLION_INPUT_TOKENS` and `BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS`.",
        )


def examine_sandbox(operator: Operator, is_service: bool) -> Iterator[Diagnosis]:
    sandbox = choose_sandbox(operator, may_fall_back=not is_service)
    try_sandbox(sandbox)
    if sandbox.engine:
        message = f"{Path(sandbox.engine).name} ran a job in {code(sandbox.image)}."
        yield Diagnosis(check="sandbox", status="ok", message=message)
        return
    risk = "a repository's code can read your keys" if sandbox.runs_untrusted_code else "cases with code cannot run"
    unset = " Then unset `BUDWOOD_SANDBOX`." if operator.sandbox else ""
    yield Diagnosis(
        check="sandbox",
        status="warning",
        message=f"Jobs run in a child process and not a container, so {risk}.",
        remedy=f"{BUILD_HINT}{unset}",
    )


def examine_database(operator: Operator, settings: AppSettings) -> Iterator[Diagnosis]:
    url = settings.database(operator.home)
    database = open_database(url)
    kind = "SQLite" if database.dialect.name == "sqlite" else "PostgreSQL"
    try:
        live = _live_workers(database, settings) if kind == "PostgreSQL" or _has_file(database) else 0
    except sa.exc.DBAPIError as error:
        raise unusable_database(error) from None
    finally:
        database.dispose()
    if live or not settings.has_app:
        working = f", and has {count(live, 'live worker')}" if live else ""
        yield Diagnosis(check="database", status="ok", message=f"{kind} can be used{working}.")
    else:
        message, remedy = f"{kind} can be used, but no worker runs.", "Start `budwood serve` or `budwood worker`."
        yield Diagnosis(check="database", status="warning", message=message, remedy=remedy)


def _has_file(database: sa.Engine) -> bool:
    """Connecting would make one."""
    path = Path(database.url.database or "").absolute()
    nearest = next(place for place in (path, *path.parents) if place.exists())
    if not os.access(nearest, os.W_OK) or nearest.is_dir() == (nearest == path):
        raise InputError(f"{code(path)} cannot be written.", "Set `BUDWOOD_HOME` to a folder of this user's.")
    return nearest == path


def _live_workers(database: sa.Engine, settings: AppSettings) -> int:
    with database.connect() as connection:
        if stored_version(connection) is None:
            return 0
    return workers.count_live(database, time.time() - settings.worker_timeout_seconds)
