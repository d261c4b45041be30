"""The routes. A delivery is checked, stored and answered; workers do the rest."""

import hmac
import time
from collections.abc import Iterator

import flask
import sqlalchemy as sa
import structlog
from flask.typing import ResponseReturnValue
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from budwood.base.errors import BudwoodError
from budwood_handlers.dispatch import Deliver, Envelope
from budwood_handlers.github.accounts import Accounts
from budwood_handlers.pasted import redact_payload
from budwood_handlers.service.queue import PAID, QUICK, DurableJobs
from budwood_handlers.service.setup import Setup
from budwood_handlers.service.traces import trace_routes
from budwood_handlers.store import spending, workers
from budwood_handlers.store.database import open_database
from budwood_handlers.store.jobs import counts

MAX_DELIVERY_BYTES = 25 * 1024 * 1024
"""GitHub sends nothing larger."""

log = structlog.get_logger()


def create_app(setup: Setup) -> flask.Flask:
    database = open_database(setup.database_url)
    jobs = DurableJobs(setup.database_url, database)
    metrics = Metrics(database, jobs, setup.settings.worker_timeout_seconds)
    secret, accounts = setup.settings.signing_secret(), setup.settings.accounts
    app = flask.Flask(__name__, static_folder=None)
    app.config.update(MAX_CONTENT_LENGTH=MAX_DELIVERY_BYTES, MAX_FORM_MEMORY_SIZE=MAX_DELIVERY_BYTES)

    @app.post("/webhook")
    def webhook() -> ResponseReturnValue:
        with metrics.answer_seconds.time():
            event, key, payload = _read_delivery(flask.request, secret)
            is_stored = _store(jobs, accounts, event, key, payload)
        return {"status": "accepted" if is_stored else "ignored"}, 202

    @app.get("/healthz")
    def healthz() -> ResponseReturnValue:
        return {"status": "ok", "workers": metrics.live_workers()}

    app.add_url_rule("/metrics", "metrics", metrics.render)
    app.register_blueprint(trace_routes(setup, database, jobs))

    @app.after_request
    def count(response: flask.Response) -> flask.Response:
        if flask.request.endpoint == "webhook":
            metrics.deliveries.labels(response.status_code).inc()
        return response

    app.register_error_handler(HTTPException, _refuse)
    app.register_error_handler(sa.exc.SQLAlchemyError, _without_database)
    return app


def _read_delivery(request: flask.Request, secret: bytes) -> tuple[str, str, bytes]:
    """Give the event's name, the delivery's id and the payload. Nothing is parsed until the signature holds."""
    signature = request.headers.get("X-Hub-Signature-256", "")
    body = request.get_data() if signature else b""
    if not hmac.compare_digest(signature.encode(), f"sha256={hmac.digest(secret, body, 'sha256').hex()}".encode()):
        flask.abort(401, "The signature is wrong. `BUDWOOD_WEBHOOK_SECRET` must be the App's webhook secret.")
    event, key = request.headers.get("X-GitHub-Event"), request.headers.get("X-GitHub-Delivery")
    if not event or not key:
        flask.abort(400, "A webhook delivery needs the headers X-GitHub-Event and X-GitHub-Delivery.")
    return event, key, request.form["payload"].encode() if "payload" in request.form else body


def _store(jobs: DurableJobs, accounts: Accounts, event: str, key: str, payload: bytes) -> bool:
    try:
        envelope, text = Envelope.model_validate_json(payload), payload.decode()
    except (ValidationError, UnicodeDecodeError):
        flask.abort(400, "The body is not one of GitHub's payloads, as JSON or as a form.")
    if repo := envelope.repo:
        if not _may_be_admitted(accounts, repo.full_name):
            return False
        text = redact_payload(text)
        jobs.accept(Deliver(repo=repo, event=event, action=envelope.action, payload=text), key)
    elif envelope.installation:
        jobs.accept_sync(envelope.installation.id, key)
    return True


def _may_be_admitted(accounts: Accounts, name: str) -> bool:
    """While GitHub does not say who owns the App, a delivery is kept. The worker asks again before it does anything."""
    try:
        return accounts.admit(name)
    except BudwoodError:
        return True


def _refuse(error: HTTPException) -> ResponseReturnValue:
    return {"error": error.description}, error.code or 500


def _without_database(error: sa.exc.SQLAlchemyError) -> ResponseReturnValue:
    log.error("database unavailable", error=str(getattr(error, "orig", error)))
    return {"error": "The database does not answer."}, 503


class Metrics(Collector):
    """Figures for Prometheus. None names a repository, and those from the database cover every worker."""

    def __init__(self, database: sa.Engine, queue: DurableJobs, worker_timeout_seconds: float) -> None:
        self._database, self._queue, self._worker_timeout_seconds = database, queue, worker_timeout_seconds
        self._registry = registry = CollectorRegistry()
        self.deliveries = Counter(
            "budwood_deliveries", "Webhook deliveries, by HTTP status.", ["status"], registry=registry
        )
        self.answer_seconds = Histogram("budwood_delivery_seconds", "Time to answer a delivery.", registry=registry)
        registry.register(self)

    def live_workers(self) -> int:
        return workers.count_live(self._database, time.time() - self._worker_timeout_seconds)

    def render(self) -> flask.Response:
        return flask.Response(generate_latest(self._registry), content_type=CONTENT_TYPE_LATEST)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("budwood_workers", "Workers with a recent heartbeat.", self.live_workers())
        depth = GaugeMetricFamily("budwood_queue_depth", "Jobs that are waiting or running.", labels=["queue"])
        for queue in (QUICK, PAID):
            depth.add_metric([queue], self._queue.count_unfinished(queue))
        yield depth
        stored = GaugeMetricFamily("budwood_jobs", "Jobs on record.", labels=["kind", "state"])
        for kind, state, number in counts(self._database):
            stored.add_metric([kind, state], number)
        yield stored
        spent = spending.this_month(self._database)
        yield GaugeMetricFamily("budwood_month_usd", "Dollars spent this month.", spent.usd)
        yield GaugeMetricFamily(
            "budwood_month_unpriced_tokens", "Tokens with no price this month.", spent.unpriced_tokens
        )
