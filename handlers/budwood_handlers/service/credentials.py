"""The credentials that `budwood setup` keeps in the home, where only their owner can read them."""

import json
import tempfile
from pathlib import Path

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood_handlers.github.manifest import Credentials

VARIABLES, KEY = "app.env", "app.pem"


def folder_in(home: Path) -> Path:
    return home / "app"


def make_room(home: Path) -> None:
    """Refuse now what could not be stored later, since GitHub gives the key only once."""
    if (folder := folder_in(home)).exists():
        raise InputError(
            f"An App is already set up in {code(folder)}, and setup does not run twice.",
            "`budwood doctor` checks it. To register another, move that folder away.",
        )
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home).close()
    except OSError as error:
        raise InputError(
            f"The data folder cannot be written: {code(error)}.", "Set `BUDWOOD_HOME` to a folder."
        ) from None


def store(home: Path, api_url: str, credentials: Credentials) -> None:
    """Store all or nothing, and never over another App's."""
    secret = credentials.webhook_secret.get_secret_value() if credentials.webhook_secret else ""
    values = {"APP_ID": str(credentials.id), "WEBHOOK_SECRET": secret, "GITHUB_API_URL": api_url}
    variables = "".join(f"BUDWOOD_{name}={json.dumps(value)}\n" for name, value in values.items())
    draft = Path(tempfile.mkdtemp(prefix="app-", dir=home))
    for name, text in {KEY: credentials.pem.get_secret_value(), VARIABLES: variables}.items():
        (draft / name).touch(mode=0o600)
        (draft / name).write_text(text)
    draft.rename(folder_in(home))
