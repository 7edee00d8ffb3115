#!/usr/bin/env python3
"""Hold `ttlsim watch` against twins that nobody watches, and time its scrapes. It takes a quarter of an hour.

    scripts/diagnose/watch_trial.py target/release/ttlsim $(which redis-server)

Three servers get the same steady stream of short TTLs among long ones. One is left alone, one is watched, and one is
watched with --reclaim. Stale keys are counted from INFO, which deletes none. Exit status 1 if a target is missed.
"""

import argparse
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from statistics import fmean, quantiles

from servers import Node, free_port, node

PAGES_A_SECOND, PAGE_BYTES, PAGE_SECONDS = 100, 4000, 5
TURNS_A_SECOND = 20
CYCLE_KEYS_A_SECOND = 200
# Those of the traffic, and of this script's own timing.
OTHERS = ("cmdstat_set", "cmdstat_get", "cmdstat_config|resetstat")


def write_pages(servers: list[Node], stop: threading.Event) -> None:
    start, each = time.monotonic(), PAGES_A_SECOND // TURNS_A_SECOND
    for turn in count():
        if stop.wait(start + turn / TURNS_A_SECOND - time.monotonic()):
            return
        pages = [("SET", f"page:{turn * each + key}", "v" * PAGE_BYTES, "EX", PAGE_SECONDS) for key in range(each)]
        for server in servers:
            server.send(pages)


def stale_bytes(server: Node, users: int, page_bytes: float) -> float:
    keys = int(server.info("keyspace")["db0"].split(",")[0].removeprefix("keys="))
    return max(keys - users - PAGES_A_SECOND * PAGE_SECONDS, 0) * page_bytes


def share_of_time(server: Node, seconds: float) -> float:
    lines = [line for name, line in server.info("commandstats").items() if name not in OTHERS]
    return sum(int(line.split(",")[1].removeprefix("usec=")) for line in lines) / 1e6 / seconds


def cpu_seconds(server: Node) -> float:
    cpu = server.info("cpu")
    return float(cpu["used_cpu_sys"]) + float(cpu["used_cpu_user"])


def scrape(port: int) -> tuple[float, str]:
    start = time.perf_counter()
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        text = connection.makefile().read()
    return time.perf_counter() - start, text


def p99s(servers: list[Node], seconds: float) -> list[float]:
    """In turn, so that each meets the same noise of the machine."""
    waits: list[list[float]] = [[] for _ in servers]
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for server, own in zip(servers, waits, strict=True):
            time.sleep(0.002)
            with server.lock:
                start = time.perf_counter()
                server.socket.sendall(b"GET user:1\r\n")
                server.read()
                own.append(time.perf_counter() - start)
    return [quantiles(own, n=100)[-1] for own in waits]


@contextmanager
def watch(ttlsim: Path, server: Node, *flags: str) -> Iterator[int]:
    port = free_port()
    command = [str(ttlsim), "watch", "--url", f"127.0.0.1:{server.port}", "--listen", str(port), *flags]
    with subprocess.Popen(command, stdout=sys.stderr) as process:
        try:
            yield port
        finally:
            process.terminate()


def trial(ttlsim: Path, binary: Path, users: int, seconds: int) -> list[tuple[str, float, float]]:
    """Each figure, with the most that it may be."""
    with ExitStack() as outer, ExitStack() as stack:
        alone, watched, reclaimed = servers = [stack.enter_context(node(binary)) for _ in range(3)]
        for server in servers:
            server.send(("SET", f"user:{key}", "v" * 100, "EX", 100_000 + key) for key in range(users))
        writer = threading.Thread(target=write_pages, args=(servers, stop := threading.Event()))
        writer.start()
        stack.callback(writer.join)
        stack.callback(stop.set)
        time.sleep(PAGE_SECONDS / 2)
        usage = alone.call("MEMORY", "USAGE", "page:0")
        assert isinstance(usage, int)
        # The backlog is steady once the cycle has passed over the table.
        time.sleep(users / CYCLE_KEYS_A_SECOND)

        for server in servers:
            server.call("CONFIG", "RESETSTAT")
        cpu, start = [cpu_seconds(server) for server in servers], time.monotonic()
        port = outer.enter_context(watch(ttlsim, watched))
        outer.enter_context(watch(ttlsim, reclaimed, "--reclaim"))
        figures, truths, left, scrapes = [], [], [], []
        while time.monotonic() < start + seconds:
            time.sleep(5)
            took, text = scrape(port)
            scrapes.append(took)
            if stale := [line for line in text.splitlines() if line.startswith("ttlsim_stale_bytes")]:
                figures.append(sum(float(line.split()[-1]) for line in stale))
                truths.append(stale_bytes(alone, users, usage))
                left.append(stale_bytes(reclaimed, users, usage))
        shares = [share_of_time(server, seconds) for server in servers]
        cpu = [(cpu_seconds(server) - was) / seconds for server, was in zip(servers, cpu, strict=True)]
        usual, with_reclaim = p99s([alone, reclaimed], 30)
        stack.close()
        time.sleep(10)
        down = [scrape(port) for _ in range(100)]
        assert all("ttlsim_up 0" in text for _, text in down)
    errors = [abs(figure / truth - 1) for figure, truth in zip(figures, truths, strict=True)]
    return [
        ("Error of the mean stale figure against the twin, %", 100 * abs(fmean(figures) / fmean(truths) - 1), 20),
        ("Error of the worst scrape, %", 100 * max(errors), 20),
        ("The watch's commands, % of the server's time", 100 * shares[1], 0.5),
        ("The server's CPU above the twin's, % of a core", 100 * (cpu[1] - cpu[0]), 0.5),
        ("Stale memory left with --reclaim, %", 100 * fmean(left) / fmean(truths), 25),
        ("CPU above the twin's with --reclaim, % of a core", 100 * (cpu[2] - cpu[0]), 5.5),
        ("Rise of a client's p99 with --reclaim, ms", 1e3 * (with_reclaim - usual), 1),
        ("Slowest scrape with the server up, ms", 1e3 * max(scrapes), 50),
        ("Slowest scrape with the server down, ms", 1e3 * max(took for took, _ in down), 50),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ttlsim", type=Path)
    parser.add_argument("server", type=Path)
    parser.add_argument("--keys", type=int, default=60_000, help="with long TTLs")
    parser.add_argument("--seconds", type=int, default=600)
    arguments = parser.parse_args()
    rows = trial(arguments.ttlsim, arguments.server.absolute(), arguments.keys, arguments.seconds)
    print("| Figure | Measured | Target |\n|---|--:|--:|")
    for name, value, most in rows:
        print(f"| {name} | {value:.2f} | under {most} |")
    return int(any(value >= most for _, value, most in rows))


if __name__ == "__main__":
    sys.exit(main())
