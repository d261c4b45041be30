"""The Action's entry."""

import secrets
import signal
import sys
import threading

from budwood.base.errors import BudwoodError
from budwood_action.runner import Runner
from budwood_action.session import handle
from budwood_handlers.service.logs import log_as_json, secrets_in_environment


def main() -> int:
    # The log quotes untrusted text, in which the runner must find no command.
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}", flush=True)
    log_as_json(secrets_in_environment())
    interrupted = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: interrupted.set())
    try:
        return handle(Runner.read(), interrupted)
    except BudwoodError as error:
        print(f"Error: {error}", flush=True)
        return 2
    finally:
        print(f"::{resume}::", flush=True)


sys.exit(main())
