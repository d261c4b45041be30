"""The base of every record that is passed inward, stored, or sent to the sandbox."""

import hashlib
import json
import secrets

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """An immutable record. Unknown fields are ignored, so that a field can be added to a stored format."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


def digest(*parts: object) -> str:
    """Hash JSON values to a name that is the same on every machine and in every release."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def new_run_id(key: object = None) -> str:
    """Make an id. The same key gives the same one, so that a repeated request is the same run."""
    return f"r-{secrets.token_hex(4) if key is None else digest(key)[:8]}"
