"""Logs as one JSON object a line, on standard error, with secrets masked. Libraries' logs take the same road."""

import logging
import os
from collections.abc import Iterable

import structlog
from structlog.typing import EventDict, Processor

from budwood.base.secrets.scan import MASK, mask_passwords

_SHORTEST_SECRET = 8


def secrets_in_environment() -> list[str]:
    return [value for name, value in os.environ.items() if name.endswith(("_KEY", "_SECRET", "_TOKEN", "_WEBHOOK_URL"))]


def log_as_json(secrets: Iterable[str]) -> None:
    """`secrets` are masked wherever they appear, as is anything that has the shape of a credential."""
    known = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]

    def mask(text: str) -> str:
        for secret in known:
            text = text.replace(secret, MASK)
        return mask_passwords(text)

    def mask_entry(_logger: object, _level: str, entry: EventDict) -> EventDict:
        return {key: value if isinstance(value, int | float) else mask(str(value)) for key, value in entry.items()}

    facts: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper("iso", key="time"),
        structlog.processors.format_exc_info,
    ]
    formatter = structlog.stdlib.ProcessorFormatter
    structlog.configure([*facts, formatter.wrap_for_formatter], logger_factory=structlog.stdlib.LoggerFactory())
    handler = logging.StreamHandler()
    rendering: list[Processor] = [formatter.remove_processors_meta, mask_entry, structlog.processors.JSONRenderer()]
    handler.setFormatter(formatter(processors=rendering, foreign_pre_chain=facts))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("budwood_handlers").setLevel(logging.INFO)
    for name in ("dbos", "gunicorn.error"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.WARNING)
