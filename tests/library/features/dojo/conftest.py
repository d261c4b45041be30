import flask
import pytest

from support.dojo import teachable
from support.uploads import serving


@pytest.fixture
def make(world, monkeypatch):
    """Make a repository on the fake GitHub, with a model that can learn from its traces."""
    monkeypatch.setenv("BUDWOOD_OIDC_ISSUER", world.github.url)
    teachable(world.model)

    def make(files, private=True):
        repo = world.github.create_repo("acme/skills", files, private=private)
        world.finish_jobs()
        return repo

    return make


@pytest.fixture
def chats(monkeypatch):
    """Stand in for Slack and Telegram. `received` has each path and body, and `status` is the answer."""
    app = flask.Flask(__name__)
    app.received, app.status = [], 200

    @app.post("/<path:path>")
    def receive(path):
        app.received.append((path, flask.request.json))
        return "", app.status

    with serving(app) as url:
        monkeypatch.setenv("BUDWOOD_SLACK_WEBHOOK_URL", f"{url}/hook-secret")
        monkeypatch.setenv("BUDWOOD_TELEGRAM_API_URL", url)
        monkeypatch.setenv("BUDWOOD_TELEGRAM_TOKEN", "bot-secret")
        monkeypatch.setenv("BUDWOOD_TELEGRAM_CHAT_ID", "42")
        yield app
