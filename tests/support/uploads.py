"""The `/traces` routes on a `world`'s database and queue, and an OIDC issuer to sign for workflows."""

import contextlib
import functools
import json
import threading
import time
from unittest import mock

import flask
import jwt
import sqlalchemy as sa
from cryptography.hazmat.primitives.asymmetric import rsa
from werkzeug.serving import make_server

from budwood.config.operator import Operator
from budwood_handlers.service import intake
from budwood_handlers.service.settings import AppSettings
from budwood_handlers.service.setup import Setup
from budwood_handlers.service.traces import trace_routes
from budwood_handlers.store import repositories, tokens, traces
from support.traces import claude_record, lines

LOGIN, KEY = "demo-user", "sk-" + "madeUp0123456789" * 2


def transcript(name="s1", turns=2, text=f"Use {KEY} and ask {LOGIN}", folder=f"/home/{LOGIN}/billing"):
    """A Claude Code session, which grows with `turns`."""
    records = (
        claude_record(n, "assistant" if n % 2 else "user", text, sessionId=name, cwd=folder) for n in range(turns)
    )
    return lines(records)


def routes(world):
    """Read the environment afresh. An upload is read in this process, which is a second quicker."""
    setup = Setup(Operator(), AppSettings(), world.database.url.render_as_string(hide_password=False))
    app = flask.Flask(__name__)
    app.register_blueprint(trace_routes(setup, world.database, world.jobs))
    answer = app.wsgi_app

    def in_this_process(environ, start_response):
        with mock.patch.object(intake, "take_apart", intake.take):
            return answer(environ, start_response)

    app.wsgi_app = in_this_process
    return app


def new_token(world, repo):
    repositories.remember(world.database, world.ref(repo))
    return tokens.create(world.database, repo.id)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def upload(world, repo, data):
    return routes(world).test_client().post("/traces", data=data, headers=bearer(new_token(world, repo)))


def stored(world, repo):
    return list(traces.sessions(world.database, repo.id))


def dump(database):
    """Every row of every table as text, the queue's included."""
    texts = []
    with database.connect() as connection:
        for schema in [None, "dbos"] if database.dialect.name == "postgresql" else [None]:
            tables = sa.MetaData()
            tables.reflect(connection, schema=schema)
            texts += [
                repr(tuple(row)) for table in tables.tables.values() for row in connection.execute(table.select())
            ]
    return "\n".join(texts)


@contextlib.contextmanager
def serving(app):
    server = make_server("127.0.0.1", 0, app)
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()


@functools.cache
def signing_key(name):
    return rsa.generate_private_key(65537, 2048)


class Issuer:
    """Publishes its keys as GitHub Actions does, and hands a job its token at `/token`."""

    url = job = None
    down = False

    def __init__(self):
        self.app = app = flask.Flask(__name__)
        key = json.loads(jwt.algorithms.RSAAlgorithm.to_jwk(signing_key("issuer").public_key())) | {
            "kid": "one",
            "use": "sig",
        }
        app.before_request(lambda: ("", 500) if self.down else None)
        app.add_url_rule("/.well-known/openid-configuration", "about", lambda: {"jwks_uri": f"{self.url}/keys"})
        app.add_url_rule("/keys", "keys", lambda: {"keys": [key]})
        app.add_url_rule("/token", "token", self._hand_over)

    def sign(self, repo, key="issuer", **changes):
        claims = {"iss": self.url, "aud": "budwood", "exp": time.time() + 3600, "event_name": "push"}
        claims |= {"repository_id": str(repo.id), "repository": repo.full_name} | changes
        given = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(given, signing_key(key), "RS256", {"kid": "one"})

    def start_job(self, repo):
        """Give the variables of a job that has `id-token: write`."""
        self.job = repo
        return {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}/token?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "job-key",
            "GITHUB_REPOSITORY_ID": str(repo.id),
        }

    def _hand_over(self):
        request = flask.request
        assert (request.headers["Authorization"], request.args["api-version"]) == ("Bearer job-key", "2.0")
        return {"value": self.sign(self.job, aud=request.args["audience"])}
