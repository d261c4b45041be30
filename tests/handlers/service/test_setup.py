"""`budwood setup`, driven in Chromium against the fake GitHub."""

import json
import socket
import stat
import subprocess

import pytest

from budwood_handlers.github.manifest import registration_url
from support.app import MANIFEST, fake_github
from support.repos import budwood
from support.service import BUDWOOD

PUBLIC = "https://budwood.example.com"


def test_an_operator_registers_the_app_and_the_page_closes_for_good(page, tmp_path, monkeypatch):
    folder = tmp_path / "home" / "app"
    command = [BUDWOOD, "setup", "--url", f"{PUBLIC}/webhook/", "--org", "acme", "--port", "0"]
    with fake_github(tmp_path / "github", enterprise=True) as github:
        monkeypatch.setenv("BUDWOOD_GITHUB_API_URL", github.api_url)
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as setup:
            try:
                address = next(line for line in setup.stderr if line.startswith("http")).strip()
                origin = address.partition("/?")[0]

                # Without what the terminal showed, nobody can begin, or slip in an App of their own.
                for path in ("/", "/?state=%C3%A9", "/registered?code=theirs&state=guess"):
                    assert page.goto(origin + path).status == 403
                assert github.requests == []

                page.goto(address)
                page.screenshot(path=tmp_path / "setup.png")
                assert f"{PUBLIC}/webhook" in page.inner_text("main")
                page.get_by_role("button", name="Register on GitHub").click()
                page.get_by_label("GitHub App name").fill("acme-skills")

                # GitHub fails once, and a reload finishes the job.
                github.faults.fail("POST /app-manifests/*")
                page.get_by_role("button", name="Create GitHub App for acme").click()
                assert "status 502" in page.get_by_role("alert").inner_text() and not folder.exists()
                page.reload()

                assert page.inner_text("h1") == "acme-skills is registered"
                link = page.get_by_role("link", name="Install").get_attribute("href")
                page.screenshot(path=tmp_path / "registered.png")
                shown = page.content() + "".join(setup.communicate(timeout=60))
            finally:
                setup.kill()

        assert setup.returncode == 0 and link == f"{github.url}/apps/acme-skills/installations/new"
        assert github.registered["hook_attributes"] == {"url": f"{PUBLIC}/webhook"}
        assert all(github.registered[key] == MANIFEST[key] for key in MANIFEST if key != "name")
        assert not [secret for secret in (github.webhook_secret, "PRIVATE KEY", "client-secret") if secret in shown]
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())}
        assert modes == {"app": 0o700, "app.env": 0o600, "app.pem": 0o600}

        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", int(origin.rpartition(":")[2])))
        again = budwood(*command[1:])
        assert again.status == 2 and "does not run twice" in again.err

        # What was stored is all that the service needs.
        monkeypatch.delenv("BUDWOOD_GITHUB_API_URL")
        monkeypatch.setenv("BUDWOOD_SANDBOX", "process")
        checks = json.loads(budwood("doctor", "--json").out)["checks"]
        assert [(each["check"], each["status"]) for each in checks[:2]] == [
            ("credentials", "ok"),
            ("permissions", "ok"),
        ]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--url", "http://localhost:8080"], "cannot send webhook deliveries"),
        (["--url", "127.0.0.1"], "cannot send webhook deliveries"),
        (["--url", "ftp://example.com"], "not a web address"),
        (["--url", PUBLIC, "--org", "acme/skills"], "not an organization's name"),
    ],
)
def test_what_github_would_refuse_is_refused_first(options, words):
    ran = budwood("setup", *options)

    assert ran.status == 2 and words in ran.err


@pytest.mark.parametrize(
    ("api", "site"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.acme.ghe.com/", "https://acme.ghe.com"),
        ("https://api.acme.example:8443/api/v3", "https://api.acme.example:8443"),
    ],
)
def test_the_form_goes_to_the_site_of_the_api(api, site):
    assert registration_url(api, None) == f"{site}/settings/apps/new"
