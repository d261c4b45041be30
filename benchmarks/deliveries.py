"""Send signed deliveries to `budwood serve` from several clients at once, beside a bare Flask route.

    TEST_DATABASE_URL=$(.ci/start-postgres) python benchmarks/deliveries.py

Each delivery is a different comment, on a new connection, and the worker handles them meanwhile on the same machine.
A delivery is lost unless it was answered 202 and its job then ended well. The bare route reads the same bodies, from
the same clients, under the same server, just before each database's turn.
"""

import argparse
import hmac
import json
import multiprocessing
import statistics
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import flask

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from budwood_handlers.service.supervisor import run_server
from fake_github.webhooks import post
from support.app import fake_github
from support.model import FakeModel
from support.postgres import new_database
from support.service import free_port, open_service


def make_deliveries(github, number):
    github.create_repo("acme/skills").open_issue("Too quiet").comment("I see this too.")
    model = github.pending[-1]
    github.forget_pending()
    deliveries = []
    for serial in range(number):
        payload = model.payload
        payload["comment"]["id"] += serial
        body = json.dumps(payload).encode()
        signature = hmac.digest(github.webhook_secret.encode(), body, "sha256").hex()
        own = {"X-GitHub-Delivery": str(uuid.uuid4()), "X-Hub-Signature-256": f"sha256={signature}"}
        deliveries.append((model.headers | own, body))
    return deliveries


def send(url, deliveries, clients):
    """Give the number accepted, the p99, and the figures for the table."""

    def timed(delivery):
        started = time.perf_counter()
        return post(url, *delivery), (time.perf_counter() - started) * 1000

    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        statuses, times = zip(*pool.map(timed, deliveries), strict=True)
    rate, percentiles = len(times) / (time.perf_counter() - started), statistics.quantiles(times, n=100)
    figures = f"{percentiles[49]:.0f} | {percentiles[98]:.0f} | {max(times):.0f} | {rate:.0f}"
    return statuses.count(202), percentiles[98], figures


def bare_app():
    app = flask.Flask(__name__)
    app.post("/webhook")(lambda: ({"bytes": len(flask.request.get_data())}, 202))
    return app


def measure_floor(folder, options):
    with fake_github(folder) as github:
        deliveries = make_deliveries(github, options.deliveries)
    address = f"127.0.0.1:{free_port()}"
    server = multiprocessing.Process(target=run_server, args=(bare_app, address))
    server.start()
    try:
        while post(f"http://{address}/webhook", *deliveries[0]) != 202:
            assert server.is_alive()
            time.sleep(0.1)
        accepted, p99, figures = send(f"http://{address}/webhook", deliveries, options.clients)
    finally:
        server.terminate()
        server.join()
    print(f"| A bare Flask route | {len(deliveries) - accepted} | {figures} | | |", flush=True)
    return p99


def measure_service(folder, database, options, floor):
    with FakeModel() as model, new_database(database) as url, open_service(folder, model, url) as service:
        deliveries = make_deliveries(service.github, options.deliveries)
        service.serve()
        service.wait_until(lambda: service.logged("worker started"))
        started = time.perf_counter()
        accepted, p99, figures = send(f"{service.url}/webhook", deliveries, options.clients)
        service.wait_until(lambda: service.log_text.count('"job ended"') >= accepted)
        # Other jobs end too, so the log's count is reached a little early.
        service.finish_jobs()
        seconds = time.perf_counter() - started
        handled = service.metric('budwood_jobs{kind="delivery",state="done"}')
    lost = len(deliveries) - min(accepted, handled)
    print(f"| {database} | {lost:.0f} | {figures} | {seconds:.0f} | {p99 / floor:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--deliveries", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], action="append")
    options = parser.parse_args()
    print(
        "| Server | Lost | Median (ms) | p99 (ms) | Slowest (ms) | Answers a second | All handled after (s) "
        "| p99 over the bare route's |"
    )
    print("| --- |" + " ---: |" * 7)
    with tempfile.TemporaryDirectory() as folder:
        for database in options.database or ["sqlite", "postgresql"]:
            floor = measure_floor(Path(folder, f"before-{database}"), options)
            measure_service(Path(folder, database), database, options, floor)


if __name__ == "__main__":
    main()
