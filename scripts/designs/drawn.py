#!/usr/bin/env python3
"""Holds `paced` to its targets against `combined`, on workloads drawn at random.

    scripts/designs/drawn.py TTLSIM FOLDER [--seed N] [--count N]

FOLDER gets each workload and its results. `paced` was tuned on seeds below 1000, so only others test it.
Exit status is 1 if fewer than nine in ten meet every target.
"""

import argparse
import csv
import math
import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

MODELS = ["redis-6.2", "redis-7.2", "redis-7.2", "redis-7.4", "redis-8.8", "valkey-9.1"]
MOST_P99_US = 500
MOST_MORE_CPU = 0.012
MOST_STALE_STEADY = 2 / 3
MOST_STALE_STORM = 1.25
# Keeps a run to about a second.
MOST_REQUESTS = 1_000_000


class Draw(random.Random):
    def between(self, low: float, high: float) -> int:
        """Each order of magnitude is as likely as the next."""
        return round(math.exp(self.uniform(math.log(low), math.log(high))))

    def family(self, name: str, *lines: str) -> str:
        return "\n".join(["[[keys]]", f'name = "{name}"', f"value-size = {self.between(16, 4000)}", *lines, ""])

    def churn(self, name: str, rate: int, seconds: int, *lines: str) -> str:
        """Its TTL is short enough for the backlog to settle within the warm-up."""
        millis = self.between(1000, seconds * 1000 / 8)
        ttl = self.choice([f'"{millis}ms"', f'{{ uniform = ["{millis // 2}ms", "{millis * 3 // 2}ms"] }}'])
        return self.family(name, f"ttl = {ttl}", 'preload = "steady"', f"write-rate = {rate}", *lines)

    def lasting(self, keys: int) -> str:
        return self.family("lasting", 'ttl = "1d"', f"preload = {keys}")


def steady(seconds: int) -> str:
    return f'duration = "{seconds}s"\nwarm-up = "{seconds // 2}s"\n'


def seconds_at(rate: int) -> int:
    return min(600, MOST_REQUESTS // rate)


def churn(draw: Draw) -> str:
    rate = draw.between(100, 40_000)
    return steady(seconds_at(rate)) + draw.churn("events", rate, seconds_at(rate))


def short_among_long(draw: Draw) -> str:
    rate = draw.between(20, 5000)
    return steady(seconds_at(rate)) + draw.churn("short", rate, 80) + draw.lasting(draw.between(5000, 300_000))


def cache(draw: Draw) -> str:
    rate = draw.between(500, 20_000)
    use = draw.choice(["fill-on-miss = true", "renew-on-read = true"])
    names = [
        f"population = {draw.between(20_000, 2_000_000)}",
        f"popularity = {{ zipf = {draw.uniform(0.5, 1.1):.2f} }}",
    ]
    family = draw.churn("cache", rate // 5, seconds_at(rate), f"read-rate = {rate}", use, *names)
    return steady(seconds_at(rate)) + family


def databases(draw: Draw) -> str:
    rates = [draw.between(20, 4000) for _ in range(draw.randint(2, 8))]
    seconds = seconds_at(sum(rates))
    return steady(seconds) + "".join(draw.churn(f"in-{db}", it, seconds, f"db = {db}") for db, it in enumerate(rates))


def eviction(draw: Draw) -> str:
    rate = draw.between(500, 5000)
    names = ['ttl = "1d"', "population = 200000", f"read-rate = {rate}", "fill-on-miss = true"]
    limit = f'server.maxmemory = "{draw.between(10, 60)}mb"\nserver.maxmemory-policy = "allkeys-lru"\n'
    return steady(seconds_at(4 * rate)) + limit + draw.family("cache", *names) + draw.churn("short", rate // 2, 40)


def scanned(draw: Draw) -> str:
    rate = draw.between(500, 8000)
    scan = f'[[events]]\naction = "scan"\nat = "1s"\nrate = {draw.between(200, 10_000)}\nfor = "ever"\n'
    return steady(seconds_at(rate)) + draw.churn("events", rate, seconds_at(rate)) + scan


def storm(draw: Draw) -> str:
    keys, due_share = draw.between(50_000, 1_000_000), draw.choice([1, draw.uniform(0.1, 1)])
    due = round(keys * due_share)
    reads = draw.choice([0, draw.between(200, 20_000), draw.between(200, 20_000)])
    text = f'duration = "{draw.randint(30, 60)}s"\n'
    text += draw.family("batch", f'ttl = {{ deadline = "{draw.randint(2000, 6000)}ms" }}', f"preload = {due}")
    text += draw.family("hot", "population = 1000", "preload = 1000", f"read-rate = {reads}")
    return text + (draw.lasting(keys - due) if due < keys else "")


KINDS: list[Callable[[Draw], str]] = [churn, short_among_long, storm, cache, databases, storm, eviction, scanned]


def workload(kind: Callable[[Draw], str], draw: Draw) -> str:
    tuned = draw.choice(["", "", "", "", "server.hz = 50\n", "server.hz = 100\n", "server.active-expire-effort = 4\n"])
    return f'server.model = "{draw.choice(MODELS)}"\n{tuned}{kind(draw)}'


def meets_targets(ttlsim: str, path: Path, is_storm: bool) -> bool:
    out = path.with_suffix("")
    command = [ttlsim, "scorecard", str(path), "--strategy", "combined,paced", "--seeds", "1", "--out", str(out)]
    subprocess.run(command, check=True, capture_output=True)
    with (out / "summary.csv").open() as file:
        real, paced = csv.DictReader(file)
    stale = float(paced["stale_bytes_mean"]) / float(real["stale_bytes_mean"])
    cpu = float(paced["cycle_cpu_share"]) - float(real["cycle_cpu_share"])
    p99 = float(paced["request_p99_worst_us"] or 0)
    met = stale <= (MOST_STALE_STORM if is_storm else MOST_STALE_STEADY) and cpu <= MOST_MORE_CPU and p99 <= MOST_P99_US
    figures = f"stale x{stale:.2f}  CPU {cpu:+.2%}  p99 {p99:4.0f} us"
    print(f"{path.stem:24} {real['model']:11} {figures}  {'' if met else 'MISS'}", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ttlsim")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--count", type=int, default=50)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    draw, met = Draw(arguments.seed), 0
    for index in range(arguments.count):
        kind = KINDS[index % len(KINDS)]
        path = arguments.folder / f"{index:02}-{kind.__name__}.toml"
        path.write_text(workload(kind, draw))
        met += meets_targets(arguments.ttlsim, path, kind is storm)
    print(f"{met} of {arguments.count} meet every target")
    return 0 if met * 10 >= arguments.count * 9 else 1


if __name__ == "__main__":
    sys.exit(main())
