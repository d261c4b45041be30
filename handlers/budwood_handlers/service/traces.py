"""The `/traces` routes. A request names no repository: its credential does, before any of its body is read."""

import contextlib
import io
import threading
from collections.abc import Iterator

import flask
import sqlalchemy as sa
import structlog
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge
from werkzeug.formparser import FormDataParser

from budwood.traces.formats import NAMES
from budwood.traces.limits import MIB, UPLOAD, too_large
from budwood_handlers.flows.traces import tell_of_arrival
from budwood_handlers.github.events import Repo
from budwood_handlers.jobs.tasks import Jobs
from budwood_handlers.service import intake
from budwood_handlers.service.oidc import Issuer
from budwood_handlers.service.setup import Setup
from budwood_handlers.store import repositories, tokens, traces

_UPLOADS_ADMITTED = 8
"""Half of the server's threads, so that deliveries always find one."""
_UPLOADS_AT_WORK = 2
_FORM_BYTES = MIB // 16
"""Room for a form around the largest file."""

log = structlog.get_logger()


def trace_routes(setup: Setup, database: sa.Engine, jobs: Jobs) -> flask.Blueprint:
    routes = flask.Blueprint("traces", __name__)
    issuer, room = Issuer(setup.settings.oidc_issuer, setup.settings.oidc_audience), setup.operator.trace_storage_bytes
    admitted, at_work = threading.Semaphore(_UPLOADS_ADMITTED), threading.Semaphore(_UPLOADS_AT_WORK)

    @routes.post("/traces")
    def upload() -> ResponseReturnValue:
        repo = _authenticate(database, issuer)
        order = intake.Order(database_url=setup.database_url, repository_id=repo.id, max_stored_bytes=room)
        with _a_place_in(admitted):
            data = _read_file(flask.request)
            with at_work:
                outcome = intake.take_apart(order, data)
        if outcome.fault:
            log.error("upload failed", repo=repo.full_name, error=outcome.fault)
        if outcome.receipt is None:
            flask.abort(outcome.status, outcome.error)
        tell_of_arrival(database, jobs, repo)
        log.info("traces uploaded", repo=repo.full_name, **outcome.receipt.model_dump())
        return outcome.receipt.model_dump()

    @routes.get("/traces")
    def listing() -> ResponseReturnValue:
        held = traces.listed(database, _authenticate(database, issuer).id)
        rows = [each.model_dump(mode="json", exclude={"length"}) for each in held]
        return {"sessions": rows, "bytes": sum(each.bytes for each in held), "max_bytes": room}

    @routes.delete("/traces")
    @routes.delete("/traces/<session>")
    def delete(session: str | None = None) -> ResponseReturnValue:
        repo = _authenticate(database, issuer)
        if flask.request.query_string or flask.request.content_length:
            # Someone who tries to name one session in this way must not lose them all.
            flask.abort(400, "DELETE takes no query or body. To delete one session, use /traces/SESSION.")
        if session is not None and session not in {each.id for each in traces.listed(database, repo.id)}:
            flask.abort(404, "This repository has no such session.")
        deleted = traces.delete(database, repo.id, session)
        log.info("traces deleted", repo=repo.full_name, deleted=deleted)
        return {"deleted": deleted}

    routes.register_error_handler(HTTPException, _refuse)
    return routes


def _authenticate(database: sa.Engine, issuer: Issuer) -> Repo:
    scheme, _, token = flask.request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not (token := token.strip()):
        flask.abort(401, "Send `Authorization: Bearer TOKEN`, with an upload token or a workflow's OIDC token.")
    repository = tokens.use(database, token) if token.startswith("budwood_") else issuer.repository_of(token)
    if repository is None:
        flask.abort(401, "The token is wrong or revoked. This App's operator can make one with `budwood token`.")
    return repositories.find(database, repository) or flask.abort(403, "The App is not installed on this repository.")


@contextlib.contextmanager
def _a_place_in(places: threading.Semaphore) -> Iterator[None]:
    if not places.acquire(blocking=False):
        flask.abort(503, "Too many uploads are under way. Try again.")
    try:
        yield
    finally:
        places.release()


def _read_file(request: flask.Request) -> bytes:
    """Take the body, or the one file of a form, into memory. Flask's own `files` would spool it to disk."""
    assert UPLOAD.file_bytes is not None
    request.max_content_length = UPLOAD.file_bytes + _FORM_BYTES
    try:
        if request.mimetype != "multipart/form-data":
            return request.get_data(cache=False)
        parser = FormDataParser(lambda *_, **__: io.BytesIO(), max_form_parts=100)
        *_, form_files = parser.parse(request.stream, request.mimetype, request.content_length, request.mimetype_params)
    except RequestEntityTooLarge:
        flask.abort(413, str(too_large("The upload", UPLOAD.file_bytes)))
    files = [file for _, file in form_files.items(multi=True)]
    if len(files) != 1:
        flask.abort(400, f"A form must contain one file, and this contains {len(files)}.")
    return files[0].stream.read()


def _refuse(error: HTTPException) -> ResponseReturnValue:
    status = error.code or 500
    formats = {"formats": NAMES} if status in (400, 413) and flask.request.method == "POST" else {}
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "10"}}.get(status, {})
    return {"error": error.description, **formats}, status, headers
