"""The guard on addresses. Names are stubbed, and every connection is sent to the test's own server or refused."""

import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from budwood.base.errors import InputError
from budwood.features.learn import fetch as fetching
from budwood.features.learn.fetch import fetch, is_public

PUBLIC = "93.184.216.34"
PAGE = b"<html><script>var x</script><h1>Ferry</h1><p>Caf\xe9: run <code>ferry pack --seal</code></p></html>"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.hosts.append(self.headers["Host"])
        path, _, to = self.path.partition("?")
        self.send_response({"/go": 302, "/loop": 302, "/gone": 404}.get(path, 200))
        self.send_header("Location", to or "/loop")
        self.send_header("Content-Type", "image/png" if path == "/image" else "text/html; charset=latin-1")
        if path == "/short":
            self.send_header("Content-Length", len(PAGE) + 1)
        self.end_headers()
        try:
            self.wfile.write(b"x" * 2_100_000 if path == "/huge" else PAGE)
            while path == "/drip":
                self.wfile.write(b"x")
                time.sleep(0.02)
        except ConnectionError:
            pass

    def log_message(self, *_):
        pass


@pytest.fixture
def network(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.hosts, server.dialled = [], []
    server.names = {
        "docs.example": [[PUBLIC]],
        "inside.example": [["10.0.0.5"]],
        "both.example": [[PUBLIC, "127.0.0.1"]],
    }
    connect = socket.socket.connect

    def resolve(host, port, *_, **__):
        answers = server.names.get(host, [[host]])
        addresses = answers.pop(0) if len(answers) > 1 else answers[0]
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port)) for address in addresses]

    def dial(channel, address):
        server.dialled.append(address[0])
        connect(channel, server.server_address)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket.socket, "connect", dial)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_page_comes_as_text_from_the_address_that_was_checked(network):
    network.names["moving.example"] = [[PUBLIC], ["127.0.0.1"]]

    source = fetch("http://docs.example/go?http://moving.example/page", public_only=True)

    assert source.text == "# Ferry\n\nCafé: run `ferry pack --seal`"
    assert (network.dialled, network.hosts) == ([PUBLIC, PUBLIC], ["docs.example", "moving.example"])


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("http://inside.example/", "`inside.example` is not a public address"),
        ("http://both.example/", "not a public address"),
        ("http://docs.example/go?http://inside.example/", "`inside.example` is not a public address"),
        ("http://docs.example/go?http://127.0.0.1/", "not a public address"),
        ("http://docs.example/go?file:///notes.txt", "Only `http` and `https`"),
        ("http://someone@docs.example/", "no user name"),
        ("http://docs.example:99999/", "Port out of range"),
        ("http://docs.example/loop", "more than 5 times"),
        ("http://docs.example/huge", "over 2,000,000 bytes"),
        ("http://docs.example/image", "`image/png`, not text"),
        ("http://docs.example/short", "stopped before the end"),
        ("http://docs.example/gone", "answered 404"),
    ],
)
def test_what_is_private_endless_or_not_text_is_refused(network, url, reason):
    with pytest.raises(InputError, match=reason):
        fetch(url, public_only=True)

    assert set(network.dialled) <= {PUBLIC}


def test_a_server_that_drips_bytes_is_cut_off(network, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_SECONDS", 0.3)

    with pytest.raises(InputError, match="It took over"):
        fetch("http://docs.example/drip", public_only=True)


def test_the_command_line_may_read_its_owners_own_network(network):
    assert "ferry pack" in fetch("http://both.example/", public_only=False).text


def test_only_global_unicast_addresses_are_public():
    private = (
        "0.0.0.0 127.0.0.2 10.1.1.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1 :: ::1 fe80::1 fd00::1"
    )
    disguised = "::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: fec0::1 ff0e::1"

    assert not any(map(is_public, f"{private} {disguised}".split()))
    assert is_public(PUBLIC) and is_public("2606:2800:220:1::1")
