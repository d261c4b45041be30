"""`budwood serve`: a web process and a worker. Each is started again if it dies, and neither outlives this one."""

import multiprocessing
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.process import BaseProcess

import flask
import structlog
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood_handlers.service.setup import Setup
from budwood_handlers.service.web import create_app
from budwood_handlers.service.worker import work

_THREADS = 16
_POLL_SECONDS = 0.2
_SECONDS_BETWEEN_STARTS = 5
_STOP_SECONDS = 8

log = structlog.get_logger()


def serve(port: int, with_worker: bool) -> None:
    setup = Setup.read()
    setup.settings.signing_secret()
    if with_worker:
        setup.check_worker()
    setup.prepare_database()
    with listen(setup.settings.host, port) as listener:
        log.info("serving", host=setup.settings.host, port=listener.getsockname()[1])
        _supervise({"web": partial(_web, listener)} | ({"worker": _worker} if with_worker else {}))


def listen(host: str, port: int) -> socket.socket:
    """Hold the port here, so that deliveries wait and are not refused while the web process starts."""
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise InputError(
            f"Port {port} of {code(host)} cannot be used: {code(error.strerror)}.",
            "Choose another with `--port` or `BUDWOOD_HOST`.",
        ) from None


def _supervise(programs: dict[str, Callable[[], None]]) -> None:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    children: dict[str, BaseProcess] = {}
    next_start = dict.fromkeys(programs, 0.0)
    while not stop.is_set():
        for name, program in programs.items():
            if name in children and not children[name].is_alive():
                log.error("process ended", process=name, status=children.pop(name).exitcode)
            if name not in children and time.monotonic() >= next_start[name]:
                children[name] = child = multiprocessing.Process(target=program)
                child.start()
                next_start[name] = time.monotonic() + _SECONDS_BETWEEN_STARTS
                log.info("process started", process=name, pid=child.pid)
        stop.wait(_POLL_SECONDS)
    for each in children.values():
        each.terminate()
    for each in children.values():
        each.join(_STOP_SECONDS)
        each.kill()


def _web(listener: socket.socket) -> None:
    _end_with_parent(signal.SIGQUIT)
    run_server(partial(create_app, Setup.read()), f"fd://{listener.detach()}")


def _worker() -> None:
    _end_with_parent(signal.SIGKILL)
    work(Setup.read())


def _end_with_parent(how: signal.Signals) -> None:
    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os.kill(os.getpid(), how)

    threading.Thread(target=watch, daemon=True).start()


def run_server(create: Callable[[], flask.Flask], address: str) -> None:
    """Serve until a signal comes. One process is enough for this work, and keeps the counters in one place."""

    class Server(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            options = {"bind": address, "threads": _THREADS, "graceful_timeout": 5, "logger_class": _OurLogger}
            # Newer releases would otherwise open a socket for remote control.
            options |= {name: True for name in ["control_socket_disable"] if name in self.cfg.settings}
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> flask.Flask:
            return create()

    Server().run()


class _OurLogger(Logger):  # type: ignore[misc]
    def setup(self, config: object) -> None:
        """Leave the handlers as the service has set them."""
