"""`budwood setup`: a page that registers the App through GitHub's manifest flow, and then is gone."""

import hmac
import ipaddress
import json
import re
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import flask
from flask.typing import ResponseReturnValue
from werkzeug.serving import WSGIRequestHandler, make_server

from budwood.base.errors import BudwoodError, InputError
from budwood.base.markdown import code
from budwood.config.operator import Operator, read_environment
from budwood.reports.page import page_environment
from budwood_handlers.github.manifest import Credentials, read_manifest, redeem, registration_url, site_of
from budwood_handlers.service import credentials
from budwood_handlers.service.settings import AppSettings
from budwood_handlers.service.supervisor import listen

_LONGEST_NAME = 34
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Frame-Options": "DENY"}


@dataclass
class _Registration:
    home: Path
    api_url: str
    public_url: str
    organization: str | None
    state: str = field(default_factory=secrets.token_urlsafe)
    """Only the operator's terminal shows it, and no request is answered without it."""
    made: Credentials | None = None
    is_over: threading.Event = field(default_factory=threading.Event)

    def manifest(self, redirect_url: str) -> str:
        manifest = read_manifest()
        # A name must be the only one on all of GitHub. Its page lets the operator choose another.
        name = f"{manifest.name}-{self.organization or secrets.token_hex(2)}"[:_LONGEST_NAME]
        hook = {"url": f"{self.public_url}/webhook"}
        addresses = {"url": self.public_url, "hook_attributes": hook, "redirect_url": redirect_url}
        return json.dumps(manifest.model_dump() | {"name": name} | addresses)


def register(url: str, organization: str | None, port: int, show_address: Callable[[str], None]) -> Credentials:
    """Serve the page until GitHub has made the App and its credentials are stored."""
    home, settings = read_environment(Operator).home, read_environment(AppSettings)
    credentials.make_room(home)
    if settings.app_id:
        raise InputError("`BUDWOOD_APP_ID` already names an App.", "To register another, unset it.")
    if organization is not None and not re.fullmatch(r"[\w-]+", organization, re.ASCII):
        raise InputError(f"{code(organization)} is not an organization's name.", "Give it as in its address: `acme`.")
    registration = _Registration(home, settings.github_api_url, _public_url(url), organization)
    with listen(settings.host, port) as listener:
        app, port = _pages(registration), listener.getsockname()[1]
        server = make_server(settings.host, port, app, threaded=True, request_handler=_Unlogged, fd=listener.fileno())
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = "localhost" if settings.host in ("0.0.0.0", "::", "::1") else settings.host
        try:
            show_address(f"http://{host}:{port}/?state={registration.state}")
            registration.is_over.wait()
        finally:
            server.shutdown()
    assert registration.made
    return registration.made


def _public_url(given: str) -> str:
    url = given.strip().rstrip("/").removesuffix("/webhook")
    url = url if "://" in url else f"https://{url}"
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d+)?(/[^\s?#]*)?", url, re.IGNORECASE):
        raise InputError("`--url` is not a web address.", "Give one such as `https://budwood.example.com`.")
    if _is_loopback(urlsplit(url).hostname or ""):
        raise InputError(
            f"GitHub cannot send webhook deliveries to {code(url)}.",
            "Give the address at which GitHub reaches this machine.",
        )
    return url


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _pages(registration: _Registration) -> flask.Flask:
    app, one_at_a_time = flask.Flask(__name__, static_folder=None), threading.Lock()
    page = page_environment(__package__).get_template("setup.html")

    @app.before_request
    def admit() -> None:
        if not hmac.compare_digest(flask.request.args.get("state", "").encode(), registration.state.encode()):
            flask.abort(403, "Open the whole address that `budwood setup` printed.")

    @app.after_request
    def keep_private(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def offer(problem: str = "") -> str:
        return page.render(
            registration=registration,
            site=urlsplit(site_of(registration.api_url)).netloc,
            action=f"{registration_url(registration.api_url, registration.organization)}?state={registration.state}",
            asked=read_manifest(),
            manifest=registration.manifest(flask.url_for("finish", _external=True)),
            problem=problem,
        )

    @app.get("/registered")
    def finish() -> ResponseReturnValue:
        with one_at_a_time:
            if registration.made:
                flask.abort(410, "The App is registered, and this page is closed.")
            try:
                made = redeem(registration.api_url, flask.request.args["code"])
            except BudwoodError as error:
                return offer(error.message), 502
            credentials.store(registration.home, registration.api_url, made)
            registration.made = made
        response = flask.make_response(page.render(made=made, folder=credentials.folder_in(registration.home)))
        response.call_on_close(registration.is_over.set)
        return response

    return app


class _Unlogged(WSGIRequestHandler):
    def log(self, *_: object) -> None:
        """Say nothing, since an address holds the code that buys the App's key."""
