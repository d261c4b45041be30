"""The App's manifest, and registering an App from it."""

import contextlib
from importlib.resources import files
from urllib.parse import quote, urlsplit

import yaml
from pydantic import SecretStr

from budwood.base.values import Value
from budwood_handlers.github.api import Api

_LEVELS = (None, "read", "write", "admin")


class Manifest(Value):
    name: str
    description: str
    public: bool
    default_permissions: dict[str, str]
    default_events: tuple[str, ...]

    def lacking_in(self, grant: "Grant") -> list[str]:
        """Name the permissions and events that were asked for and not granted."""
        permissions = [
            f"{name}: {level}"
            for name, level in self.default_permissions.items()
            if _LEVELS.index(grant.permissions.get(name)) < _LEVELS.index(level)
        ]
        return permissions + [f"event {name}" for name in self.default_events if name not in grant.events]


class Grant(Value):
    """What an App asks for, or what one of its installations has accepted."""

    permissions: dict[str, str] = {}
    events: tuple[str, ...] = ()


class Credentials(Value):
    id: int
    slug: str
    html_url: str
    pem: SecretStr
    webhook_secret: SecretStr | None = None


def read_manifest() -> Manifest:
    return Manifest.model_validate(yaml.safe_load(files(__package__).joinpath("app.yml").read_bytes()))


def site_of(api_url: str) -> str:
    """Give the address of the pages that go with an API: github.com's, GHE.com's or an Enterprise Server's."""
    parts = urlsplit(api_url)
    host = parts.netloc if parts.path.strip("/") else parts.netloc.removeprefix("api.")
    return f"{parts.scheme}://{host}"


def registration_url(api_url: str, organization: str | None) -> str:
    owner = f"/organizations/{quote(organization, '')}" if organization else ""
    return f"{site_of(api_url)}{owner}/settings/apps/new"


def redeem(api_url: str, code: str) -> Credentials:
    """Trade the code that GitHub sent the browser back with. It works once, and for an hour."""
    with contextlib.closing(Api(api_url, lambda: None)) as api:
        return Credentials.model_validate(api.call("POST", f"/app-manifests/{quote(code, '')}/conversions"))
