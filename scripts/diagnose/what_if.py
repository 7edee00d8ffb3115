"""Diagnoses drawn applications on real servers, predicts five changes to each, and makes each change for real.

Each change has a server of its own, and all run side by side, for about eight minutes.
"""

import argparse
import csv
import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import servers
from habits import STEP, Application, Player, draw

# Each change's multiples of the TTLs and of the traffic.
CHANGES = {
    "none": (1.0, 1.0),
    "ttl/3": (1 / 3, 1.0),
    "ttl*4": (4.0, 1.0),
    "traffic/2": (1.0, 0.5),
    "traffic*3": (1.0, 3.0),
    "memory/2": (1.0, 1.0),
}
TICK_S, DIAGNOSED_AT_S, SETTLED_AT_S, END_S = 0.2, 150, 330, 475
MOST_POINTS, MOST_MEMORY_ERROR, MOST_EMPTY, MOST_ABOVE_THE_LEAST = 0.03, 0.10, 0.2, 1.25


@dataclass
class Server:
    node: servers.Node
    script: str
    players: list[Player]
    readings: list[dict[str, str]] = field(default_factory=list)

    def rise(self, name: str) -> int:
        return int(self.readings[-1][name]) - int(self.readings[0][name])

    def hit_ratio(self) -> float:
        return self.rise("keyspace_hits") / (self.rise("keyspace_hits") + self.rise("keyspace_misses"))

    def memory(self) -> float:
        """Of the keys and their tables, as in a run."""
        others = ["used_memory_startup", "mem_clients_normal", "mem_clients_slaves", "mem_replication_backlog"]
        keys = [int(it["used_memory"]) - sum(int(it[name]) for name in others) for it in self.readings]
        return sum(keys) / len(keys)


@dataclass
class Trial:
    seed: int
    application: Application
    binary: Path
    servers: dict[str, Server] = field(default_factory=dict)
    diagnosis: dict[str, Any] = field(default_factory=dict)
    half: int = 0

    def start(self, stack: ExitStack) -> None:
        settings = ["--maxmemory", str(self.application.maxmemory), "--maxmemory-policy", self.application.policy]
        for change, (ttl_times, traffic) in CHANGES.items():
            node = stack.enter_context(servers.node(self.binary, settings))
            players = [
                Player(habit, ttl_times, traffic, hash((self.seed, index)))
                for index, habit in enumerate(self.application.habits)
            ]
            self.servers[change] = Server(node, node.text("SCRIPT", "LOAD", STEP), players)
            if self.application.has_replica and change in ("none", "memory/2"):
                stack.enter_context(servers.node(self.binary, ["--replicaof", "127.0.0.1", str(node.port)]))

    def diagnose(self, ttlsim: Path, folder: Path) -> None:
        """Then sets the advised limit on the server itself, and half the memory on its twin."""
        node = self.servers["none"].node
        command = [str(ttlsim), "diagnose", "--url", f"redis://127.0.0.1:{node.port}", "--format", "json"]
        start = time.monotonic()
        done = subprocess.run([*command, "--out", str(folder)], check=True, capture_output=True, text=True)
        self.diagnosis = {**json.loads(done.stdout), "seconds": time.monotonic() - start}
        if self.diagnosis["maxmemory_advised"] and not self.application.maxmemory:
            node.call("CONFIG", "SET", "maxmemory", self.diagnosis["maxmemory_advised"])
        self.halve()

    def halve(self) -> None:
        twin = self.servers["memory/2"].node
        info = twin.info()
        backlog = int(info["repl_backlog_size"]) * self.application.has_replica
        self.half = (int(info["used_memory"]) - int(info["mem_replication_backlog"])) // 2 + backlog
        twin.call("CONFIG", "SET", "maxmemory", self.half)

    def predict(self, change: str, ttlsim: Path, folder: Path) -> list[float | None]:
        """The hit ratio and the memory."""
        ttl_times, traffic = CHANGES[change]
        flags = ["--traffic", str(traffic), *["--set", f"server.maxmemory={self.half}"] * (change == "memory/2")]
        for habit in self.application.habits if ttl_times != 1 else []:
            flags += ["--set", f"keys.{habit.prefix}*.ttl={round(1000 * habit.ttl_s * ttl_times)}ms"]
        command = [str(ttlsim), "run", str(folder / "workload.toml"), "--strategy", "combined", "--format", "csv"]
        done = subprocess.run(
            [*command, *flags, "--out", str(folder / "run")], check=True, capture_output=True, text=True
        )
        row = next(csv.DictReader(done.stdout.splitlines()))
        return [float(row[name]) if row[name] else None for name in ("hit_ratio", "used_memory_mean")]


def drive(trials: list[Trial], stop: threading.Event) -> None:
    last = time.monotonic()
    while not stop.wait(max(0.0, last + TICK_S - time.monotonic())):
        seconds = time.monotonic() - last
        last += seconds
        for change, server in [pair for trial in trials for pair in trial.servers.items()]:
            for player in server.players:
                # Just after its limit is halved, Redis 6.2 may refuse a write. On any other server that is a fault.
                with suppress(servers.FullError) if change == "memory/2" else nullcontext():
                    player.play(server.node, server.script, seconds)


def measure(trials: list[Trial], until: float) -> None:
    while time.monotonic() < until:
        for server in [server for trial in trials for server in trial.servers.values()]:
            server.readings.append(server.node.info())
        time.sleep(4.3)


def judge(trial: Trial, ttlsim: Path, folder: Path) -> list[str]:
    """Prints a line for each change. Gives `right`, `wrong` or `empty` for each prediction, and for the advice."""
    outcomes = []
    version = trial.binary.parents[1].name
    print(f"seed {trial.seed}, {trial.application.kind} on {version}: diagnosed in {trial.diagnosis['seconds']:.0f} s")
    for change, server in trial.servers.items():
        hits, memory = trial.predict(change, ttlsim, folder)
        errors = [
            None if hits is None else hits - server.hit_ratio(),
            None if memory is None else memory / server.memory() - 1,
        ]
        for error, most in zip(errors, [MOST_POINTS, MOST_MEMORY_ERROR], strict=True):
            outcomes += ["empty" if error is None else "right" if abs(error) <= most else "wrong"] * (change != "none")
        points, share = ("empty" if error is None else f"{100 * error:+.1f}" for error in errors)
        hit, mib = server.hit_ratio(), server.memory() / 2**20
        print(f"  {change:10} hits {hit:6.1%} {points:>6} points  memory {mib:6.1f} MiB {share:>6}%")
    advised, server = trial.diagnosis["maxmemory_advised"], trial.servers["none"]
    if advised and not trial.application.maxmemory:
        least = max(int(it["used_memory"]) - int(it["mem_not_counted_for_evict"]) for it in server.readings)
        evicted = int(server.readings[-1]["evicted_keys"])
        replica = " with a replica" * trial.application.has_replica
        print(f"  advised{replica}: {advised / least:.2f} times the least, and {evicted} keys evicted")
        outcomes += ["wrong"] * (evicted > 0 or advised > MOST_ABOVE_THE_LEAST * least)
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("servers", type=Path, nargs="+", help="the servers' binaries, which the seeds take in turn")
    parser.add_argument("--ttlsim", type=Path, default=Path("target/release/ttlsim"))
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--out", type=Path, default=Path("results/what-if"))
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    trials = [Trial(seed, draw(seed), options.servers[seed % len(options.servers)].resolve()) for seed in seeds]
    with ExitStack() as stack, ThreadPoolExecutor(2 * len(trials)) as pool:
        stop = threading.Event()
        for trial in trials:
            trial.start(stack)
        start, drivers = time.monotonic(), [pool.submit(drive, [trial], stop) for trial in trials]
        try:
            time.sleep(DIAGNOSED_AT_S)
            list(pool.map(lambda trial: trial.diagnose(options.ttlsim, options.out / str(trial.seed)), trials))
            time.sleep(max(0.0, start + SETTLED_AT_S - time.monotonic()))
            measure(trials, start + END_S)
        finally:
            stop.set()
        for driver in drivers:
            driver.result()
    outcomes = [it for trial in trials for it in judge(trial, options.ttlsim, options.out / str(trial.seed))]
    print(", ".join(f"{outcomes.count(outcome)} {outcome}" for outcome in ("right", "wrong", "empty")))
    return int("wrong" in outcomes or outcomes.count("empty") > MOST_EMPTY * len(outcomes))


if __name__ == "__main__":
    sys.exit(main())
