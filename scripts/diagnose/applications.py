#!/usr/bin/env python3
"""Hold `diagnose --url` to the right answer under real Celery, RQ, BullMQ and django-redis.

It needs an idle machine, or the workers fall behind.
Each runs once healthy, and once with its usual leak. The leak is then cured as the remedy says, and must stop.

    pip install 'celery[redis]' rq django django-redis
    npm install --prefix DIR bullmq ioredis
    NODE_PATH=DIR/node_modules scripts/diagnose/applications.py target/release/ttlsim redis-server [NAME...]
"""

import argparse
import json
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import linear_regression
from typing import Any

from servers import Node, node

APPS = Path(__file__).parent / "apps"
# Long enough for a worker to start, and for a healthy application's keys to begin to expire.
SETTLING_S = 20
MOST_STARTING_S = 120
MEASURING_S = 15
MOST_GROWTH_ERROR = 0.3
MOST_GROWTH_LEFT = 0.1


@dataclass
class Leak:
    app: str
    cause: str
    family: str
    # What the remedy must name. It is also all that differs in the healthy application.
    cure: str


LEAKS = [
    Leak("celery_queue", "no-ttl-growth", "celery", "workers"),
    Leak("celery_results", "growth", "celery-task-meta-", "result_expires"),
    Leak("rq_queue", "no-ttl-growth", "rq:job:", "workers"),
    Leak("bullmq", "no-ttl-growth", "bull:", "removeOnComplete"),
    Leak("django_cache", "no-ttl-growth", ":1:product:", "TIMEOUT"),
    Leak("django_sessions", "growth", ":1:django.contrib.sessions.", "SESSION_COOKIE_AGE"),
]


def wait_for_traffic(app: str, server: Node) -> None:
    def received() -> int:
        return int(server.info("stats")["total_net_input_bytes"])

    before, deadline = received(), time.monotonic() + MOST_STARTING_S
    while received() < before + 100_000:
        if time.monotonic() > deadline:
            raise RuntimeError(f"{app} sends nothing")
        time.sleep(0.5)


@contextmanager
def running(app: str, server: Node, state: str) -> Iterator[None]:
    program = ["node", APPS / "bullmq_app.mjs"] if app == "bullmq" else [sys.executable, APPS / "python_apps.py", app]
    with subprocess.Popen([*map(str, program), str(server.port), state], stdout=subprocess.DEVNULL) as process:
        try:
            wait_for_traffic(app, server)
            time.sleep(SETTLING_S)
            yield
            if process.poll() is not None:
                raise RuntimeError(f"{app} stopped with status {process.returncode}")
        finally:
            process.kill()


def growth(server: Node) -> float:
    """In bytes a second, by the server's own count."""
    times, used = [], []
    for _ in range(2 * MEASURING_S):
        times.append(time.monotonic())
        used.append(int(server.info("memory")["used_memory"]))
        time.sleep(0.5)
    return linear_regression(times, used).slope


def diagnose(ttlsim: Path, server: Node) -> tuple[list[dict[str, Any]], float]:
    """The causes above `minor`, and the growth that it measured."""
    command = [str(ttlsim), "diagnose", "--url", f"redis://127.0.0.1:{server.port}", "--format", "json"]
    command += ["--out", str(server.folder / "diagnosis")]
    printed = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    causes = [cause for cause in printed["causes"] if cause["severity"] != "minor"]
    return causes, printed["now"]["growth_bytes_per_s"] or 0.0


def faults(leak: Leak, state: str, ttlsim: Path, binary: Path) -> Iterator[str]:
    with node(binary) as server:
        # In the application's own database, so many long-lived keys would hide its short-lived ones from the cycle.
        server.call("SELECT", 1)
        draw = random.Random(1)
        server.send(("SET", f"page:{n}", "v" * 300, "EX", draw.randint(3600, 86_400)) for n in range(20_000))
        with running(leak.app, server, state):
            causes, measured = diagnose(ttlsim, server)
            if state == "healthy":
                yield from (f"{cause['cause']}: {cause['text']}" for cause in causes)
                return
            real = growth(server)
        first = causes[0] if causes else {"cause": "all clear", "family": "", "text": "", "remedy": ""}
        if first["cause"] != leak.cause or not (first["family"] or "").startswith(leak.family):
            yield f"{first['cause']} in {first['family']}, not {leak.cause} in {leak.family}: {first['text']}"
        if leak.cure not in first["remedy"]:
            yield f"the remedy does not name {leak.cure}: {first['remedy']}"
        if abs(measured / real - 1) > MOST_GROWTH_ERROR:
            yield f"growth of {measured:.0f} bytes a second, truly {real:.0f}"
        with running(leak.app, server, "healthy"):
            if (left := growth(server)) > MOST_GROWTH_LEFT * real:
                yield f"once cured it grows by {left:.0f} bytes a second, from {real:.0f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ttlsim", type=Path)
    parser.add_argument("server", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(leak.app for leak in LEAKS))
    given = parser.parse_args()
    if unknown := set(given.names) - {leak.app for leak in LEAKS}:
        parser.error(f"no such application: {', '.join(sorted(unknown))}")
    chosen = [leak for leak in LEAKS if leak.app in given.names or not given.names]
    trials = [(leak, state) for state in ("leaking", "healthy") for leak in chosen]
    with ThreadPoolExecutor(len(chosen)) as pool:
        found = list(pool.map(lambda trial: list(faults(trial[0], trial[1], given.ttlsim, given.server)), trials))
    for (leak, state), wrong in zip(trials, found, strict=True):
        print(f"{leak.app:16} {state:8} {'; '.join(wrong) or 'right'}")
    print(f"{found.count([])} of {len(found)} right")
    return int(any(found))


if __name__ == "__main__":
    sys.exit(main())
