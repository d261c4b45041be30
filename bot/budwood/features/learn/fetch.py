"""Fetching a page as text, within limits on size and time.

A name is resolved once, and the connection goes to the address that was checked, so a second answer from DNS cannot
lead anywhere else. That is why this holds the socket itself. It sends no credentials and uses no proxy.
"""

import contextlib
import http.client
import ipaddress
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from urllib.parse import SplitResult, quote, urljoin, urlsplit

from markdownify import markdownify

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.features.learn.sources import MAX_SOURCE_BYTES, Source

MAX_SECONDS = 20
MOST_REDIRECTS = 5
MOST_URLS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_HEADERS = {"User-Agent": "budwood", "Accept": "text/markdown, text/plain, text/html;q=0.9, */*;q=0.1"}
_PASTE = "Paste its text instead, or give a file."
# IPv6 ranges that stand for IPv4 addresses: mapped and compatible, NAT64, 6to4 and Teredo.
_TRANSLATED = [ipaddress.ip_network(block) for block in ("::/8", "2002::/16", "2001::/32", "fec0::/10")]


def is_url(word: str) -> bool:
    return word.lower().startswith(("http://", "https://")) and len(word.split()) == 1


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    return parsed.is_global and not parsed.is_multicast and not any(parsed in block for block in _TRANSLATED)


def fetch(url: str, public_only: bool) -> Source:
    """With `public_only`, every address of every host on the way must be a public one."""
    deadline, place = time.monotonic() + MAX_SECONDS, url
    try:
        for _ in range(MOST_REDIRECTS + 1):
            with _get(urlsplit(place), public_only, deadline) as response:
                if response.status not in _REDIRECTS:
                    return Source(name=url, text=_text(response))
                place = urljoin(place, response.getheader("Location", ""))
        problem = f"It redirects more than {MOST_REDIRECTS} times."
    except InputError as error:
        problem = error.message
    except (OSError, ValueError, LookupError, RecursionError, http.client.HTTPException) as error:
        is_late = isinstance(error, TimeoutError) or time.monotonic() >= deadline
        problem = f"It took over {MAX_SECONDS} seconds." if is_late else f"{code(error)}."
    raise InputError(f"{code(url)} was not fetched. {problem}", _PASTE)


@contextlib.contextmanager
def _get(url: SplitResult, public_only: bool, deadline: float) -> Iterator[http.client.HTTPResponse]:
    if url.scheme not in ("http", "https") or not url.hostname or url.username is not None:
        raise InputError("Only `http` and `https` addresses with no user name are fetched.")
    host, port = url.hostname, url.port or (443 if url.scheme == "https" else 80)
    addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    if public_only and not all(map(is_public, addresses)):
        raise InputError(f"{code(host)} is not a public address.")
    with _connect(addresses, port, deadline) as channel, _cut_off(channel, deadline):
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        with contextlib.closing(kind(host, port)) as connection:
            secure = ssl.create_default_context().wrap_socket if url.scheme == "https" else None
            connection.sock = secure(channel, server_hostname=host) if secure else channel
            target = (url.path or "/") + (f"?{url.query}" if url.query else "")
            connection.request("GET", quote(target, "%/?&=:+,;@!$'()*~"), headers=_HEADERS)
            with connection.getresponse() as response:
                yield response
    if time.monotonic() >= deadline:
        raise TimeoutError


def _connect(addresses: list[str], port: int, deadline: float) -> socket.socket:
    for address in addresses[:-1]:
        with contextlib.suppress(OSError):
            channel = socket.create_connection((address, port), max(0.01, (deadline - time.monotonic()) / 2))
            channel.settimeout(MAX_SECONDS)
            return channel
    return socket.create_connection((addresses[-1], port), max(0.01, deadline - time.monotonic()))


@contextlib.contextmanager
def _cut_off(channel: socket.socket, deadline: float) -> Iterator[None]:
    """A socket's timeout starts again with every byte, so a server that drips them would never meet it."""

    def cut() -> None:
        with contextlib.suppress(OSError):
            twin.shutdown(socket.SHUT_RDWR)

    with channel.dup() as twin:
        timer = threading.Timer(deadline - time.monotonic(), cut)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def _text(response: http.client.HTTPResponse) -> str:
    kind = response.headers.get_content_type()
    if response.status != 200:
        raise InputError(f"The server answered {response.status}.")
    if not (kind.startswith("text/") or kind.endswith(("json", "xml", "yaml"))):
        raise InputError(f"It is {code(kind)}, not text.")
    if (response.length or 0) > MAX_SOURCE_BYTES or len(data := response.read(MAX_SOURCE_BYTES + 1)) > MAX_SOURCE_BYTES:
        raise InputError(f"It has over {MAX_SOURCE_BYTES:,} bytes.")
    if response.length:
        raise ConnectionError("The server stopped before the end of the page")
    text = data.decode(response.headers.get_content_charset("utf-8"), errors="replace")
    return (
        markdownify(text, heading_style="ATX", escape_underscores=False, strip=["a", "img"]) if "html" in kind else text
    )
