"""A file's bytes as a string, so that one mapping of paths can carry text and binary files in JSON."""

import base64

_PREFIX = "data:application/octet-stream;base64,"


def pack(data: bytes) -> str:
    """Give UTF-8 text as it is, and anything else as a data URL."""
    try:
        if not is_binary(text := data.decode()):
            return text
    except UnicodeDecodeError:
        pass
    return _PREFIX + base64.b64encode(data).decode()


def unpack(content: str) -> bytes:
    """Give back the bytes. A data URL that is not valid raises `ValueError`."""
    return base64.b64decode(content.removeprefix(_PREFIX), validate=True) if is_binary(content) else content.encode()


def is_binary(content: str) -> bool:
    return content.startswith(_PREFIX)
