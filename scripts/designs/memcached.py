#!/usr/bin/env python3
"""Sets the `crawler` strategy's stale keys beside a real memcached's, with its default threads.

    scripts/designs/memcached.py TTLSIM MEMCACHED

It takes eight minutes and little CPU. Each case gets a memcached of its own on a Unix socket. Stale items are
`curr_items` less those that the client knows to be alive. Exit status is 1 if a judged case is over 15% off.
"""

import csv
import getpass
import socket
import subprocess
import sys
import tempfile
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

SECONDS, WARM_UP = 480, 200
# The server is empty at its first crawl, as a real one is.
QUIET_SECONDS = 3
STEP_SECONDS = 0.05
TOLERANCE = 0.15


@dataclass(frozen=True)
class Case:
    name: str
    # Items of a day, written first. They keep the others from the tail of the cold list.
    lasting: int
    rate: int
    ttl: int
    # False where the lists' tails do the work, which the strategy leaves out.
    is_judged: bool = True


CASES = [
    Case("60 s items behind a few of a day", 100, 300, 60),
    Case("90 s items among many of a day", 20_000, 100, 90),
    Case("too few due to hasten a crawl", 50_000, 3, 120),
    Case("one TTL for all", 0, 300, 60, is_judged=False),
    Case("5 s items among many of a day", 20_000, 300, 5, is_judged=False),
]


def play(case: Case, client: socket.socket) -> float:
    replies, start = client.makefile("rb"), time.monotonic()

    def store(prefix: str, names: range, ttl: int) -> None:
        client.sendall("".join(f"set {prefix}{it:09} 0 {ttl} 8 noreply\r\n12345678\r\n" for it in names).encode())

    def stored() -> int:
        client.sendall(b"stats\r\n")
        stats = dict(line.split()[1:3] for line in iter(replies.readline, b"END\r\n"))
        return int(stats[b"curr_items"])

    time.sleep(QUIET_SECONDS)
    store("a", range(case.lasting), 86_400)
    deadlines: deque[float] = deque()
    written, stale = 0, []
    while (now := time.monotonic() - start) < SECONDS:
        names = range(written, int((now - QUIET_SECONDS) * case.rate))
        store("b", names, case.ttl)
        written += len(names)
        deadlines.extend(now + case.ttl for _ in names)
        while deadlines and deadlines[0] < now:
            deadlines.popleft()
        if now > WARM_UP:
            stale.append(stored() - case.lasting - len(deadlines))
        time.sleep(STEP_SECONDS)
    return fmean(stale)


def real(case: Case, memcached: str) -> float:
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as client:
        path = Path(folder, "socket")
        with subprocess.Popen([memcached, "-s", str(path), "-u", getpass.getuser()]) as server:
            try:
                while server.poll() is None and client.connect_ex(str(path)) != 0:
                    time.sleep(STEP_SECONDS)
                return play(case, client)
            finally:
                server.terminate()


def simulated(case: Case, ttlsim: str) -> float:
    quiet = f'{{ for = "{QUIET_SECONDS}s", rate = 0 }}'
    text = f"""duration = "{SECONDS}s"
warm-up = "{WARM_UP}s"
clients.arrivals = "even"
[[keys]]
ttl = "1d"
write-rate = {{ phases = [{quiet}, {{ for = "1s", rate = {case.lasting} }}, {{ rate = 0 }}] }}
[[keys]]
ttl = "{case.ttl}s"
write-rate = {{ phases = [{quiet}, {{ rate = {case.rate} }}] }}
"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "case.toml").write_text(text)
        command = [ttlsim, "run", f"{folder}/case.toml", "--strategy", "crawler", "--out", f"{folder}/out"]
        subprocess.run(command, check=True, capture_output=True)
        with Path(folder, "out", "summary.csv").open() as file:
            return float(next(csv.DictReader(file))["stale_keys_mean"])


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    predictions = [simulated(case, sys.argv[1]) for case in CASES]
    with ThreadPoolExecutor(len(CASES)) as pool:
        measurements = list(pool.map(lambda case: real(case, sys.argv[2]), CASES))
    missed = False
    for case, predicted, measured in zip(CASES, predictions, measurements, strict=True):
        is_miss = case.is_judged and abs(predicted - measured) > TOLERANCE * measured
        verdict = "MISS" if is_miss else "ok" if case.is_judged else "not judged"
        print(f"{case.name:36} real {measured:7.0f}  simulated {predicted:7.0f}  {verdict}")
        missed |= is_miss
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
