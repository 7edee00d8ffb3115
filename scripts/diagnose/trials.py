"""Runs diagnose on a scenario, and sets what it says beside the truth."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from scenarios import SCENARIOS, Truth, backlog, short_among_long, stored_bytes
from servers import Deployment, certificates, deployment, node, packed

Report = dict[str, Any]
# What the scenarios themselves send meanwhile is SET alone.
ALLOWED = set("auth info config config|get cluster cluster|slots select scan pttl type set".split())
ALLOWED |= {"memory", "memory|usage", "config|resetstat", "ping", "replconf"}
ALLOWED |= {"object", "object|idletime", "object|freq", "pubsub", "pubsub|numsub", "cluster|countkeysinslot"}
ALLOWED |= {"client|no-touch", "xlen"}
PASSWORD = "correct-horse-battery"


@dataclass
class Outcome:
    """One run of diagnose. A figure that the trial does not measure is None."""

    trial: str
    server: str
    found: str = ""
    stale_error: float | None = None
    is_covered: bool | None = None
    saving_error: float | None = None
    calls: int | None = None
    busy_share: float | None = None
    seconds: float = 0
    megabytes: float = 0
    faults: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Bench:
    ttlsim: Path
    binary: Path
    watch: str

    def outcome(self, trial: str) -> Outcome:
        return Outcome(trial, self.binary.parent.parent.name)

    def run(self, outcome: Outcome, arguments: Sequence[str]) -> Report:
        with TemporaryDirectory() as out:
            began = time.monotonic()
            command = [str(self.ttlsim), "diagnose", *arguments, "--format", "json", "--out", out]
            peak = Path(out) / "kilobytes"
            command = ["/usr/bin/time", "--format=%M", f"--output={peak}", *command]
            done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "REDISCLI_AUTH": ""})
            outcome.seconds = time.monotonic() - began
            if done.returncode:
                raise RuntimeError(done.stderr)
            outcome.megabytes = int(peak.read_text()) / 1000
            written = "".join(path.read_text(errors="replace") for path in Path(out).glob("*.*"))
        outcome.faults += ["shows the password"] * (PASSWORD in done.stdout + done.stderr + written)
        outcome.faults += ["over a minute"] * (outcome.seconds > 60) + ["over 200 MB"] * (outcome.megabytes > 200)
        report: Report = json.loads(done.stdout)
        return report

    def probe(self, outcome: Outcome, servers: Deployment, truth: Truth, arguments: Sequence[str] = ()) -> Report:
        stale = truth.stale_bytes() if truth.stale_bytes else None
        cluster = ["--cluster"] * (len(servers.nodes) > 1)
        address = arguments or ["--url", f"redis://127.0.0.1:{servers.nodes[0].port}", *cluster]
        servers.each("CONFIG", "RESETSTAT")
        report = self.run(outcome, [*address, "--watch", self.watch])
        judge(outcome, report, truth, stale)
        judge_manners(outcome, servers, report)
        return report


def judge(outcome: Outcome, report: Report, truth: Truth, stale: int | None) -> None:
    causes = [cause for cause in report["causes"] if truth.cause or cause["severity"] != "minor"]
    first = next(iter(causes), {"cause": None, "family": None})
    outcome.found = " ".join(filter(None, [first["cause"] or "all-clear", first["family"]]))
    if (first["cause"], first["family"]) != (truth.cause, truth.prefix):
        outcome.faults.append(f"wrong first cause: {first.get('text')}")
    if any(cause["cause"] == "cannot-tell" for cause in report["causes"][1:]):
        outcome.found += ", cannot-tell"
    now = report["now"]
    if stale:
        outcome.stale_error = (now["stale_bytes"] or 0) / stale - 1
        outcome.is_covered = (now["stale_bytes_low"] or 0) <= stale <= (now["stale_bytes_high"] or 0)
        outcome.faults += ["stale bytes"] * (abs(outcome.stale_error) > 0.15)


def judge_manners(outcome: Outcome, servers: Deployment, report: Report) -> None:
    """By the server's own statistics."""
    outcome.calls, outcome.busy_share = report["probe"]["calls"], 0
    for member in servers.nodes:
        stats = {name.removeprefix("cmdstat_"): line for name, line in member.info("commandstats").items()}
        outcome.faults += [f"sent {name}" for name in stats.keys() - ALLOWED]
        micros = sum(int(line.split(",")[1].removeprefix("usec=")) for name, line in stats.items() if name != "set")
        outcome.busy_share = max(outcome.busy_share, micros / 1e6 / report["probe"]["seconds"])
    outcome.faults += ["over 2% of the server's time"] * (outcome.busy_share >= 0.02)
    is_true = abs(report["probe"]["server_time_share"] / outcome.busy_share - 1) <= 0.3
    outcome.faults += ["misstates its share of the server's time"] * (len(servers.nodes) == 1 and not is_true)


def settings(lines: list[str]) -> list[list[str]]:
    return [line.split() for line in lines if not line.startswith("#")]


def judge_advice(
    outcome: Outcome, bench: Bench, servers: Deployment, report: Report, before: float, after: Callable[[], int]
) -> None:
    """Starts a server with each change of settings, and applies the first. Its figures are those of one primary."""
    changes = [change for change in report["changes"] if change["needs_setting"]]
    for change in changes:
        with TemporaryDirectory() as folder:
            (conf := Path(folder) / "redis.conf").write_text("\n".join(change["lines"]) + "\n")
            with node(bench.binary, ["--include", str(conf)]) as restarted:
                for setting in settings(change["lines"]):
                    restarted.call("CONFIG", "SET", *setting)
    if not changes:
        outcome.faults += ["no advice"] * (report["causes"][0]["cause"] != "fragmentation" or can_defragment(bench))
        return
    for setting in settings(changes[0]["lines"]):
        servers.each("CONFIG", "SET", *setting)
    time.sleep(45)
    saved = before - mean_over(after, 10)
    outcome.saving_error = saved / ((changes[0]["before"] - changes[0]["after"]) * len(servers.nodes)) - 1
    outcome.faults += ["saving"] * (abs(outcome.saving_error) > 0.2)


def can_defragment(bench: Bench) -> bool:
    """A build on the system's jemalloc, such as Debian's, cannot."""
    with node(bench.binary) as member, suppress(RuntimeError):
        return member.call("CONFIG", "SET", "activedefrag", "yes") == b"OK"
    return False


def mean_over(figure: Callable[[], int], seconds: int) -> float:
    readings = []
    for _ in range(12):
        readings.append(figure())
        time.sleep(seconds / 12)
    return mean(readings)


def scenario(bench: Bench, name: str, primaries: int) -> list[Outcome]:
    outcome = bench.outcome(name + ", cluster" * (primaries > 1))
    with deployment(bench.binary, primaries) as servers, SCENARIOS[name](servers) as truth:
        advised = {"short-among-long": truth.stale_bytes, "fragmentation": lambda: servers.total("used_memory_rss")}
        figure = advised.get(name)
        before = mean_over(figure, 48 if truth.stale_bytes else 10) if figure else 0
        if figure and truth.stale_bytes:
            # A steady backlog swings by a tenth over each pass of the cycle, so its truth is the mean over a pass.
            truth.stale_bytes = lambda: int(before)
        report = bench.probe(outcome, servers, truth)
        if figure:
            judge_advice(outcome, bench, servers, report, before, figure)
    return [outcome]


def access(bench: Bench) -> list[Outcome]:
    """TLS with a client certificate; and a user who can only read, on the socket of a server with an AOF."""
    outcomes = [bench.outcome("backlog, TLS"), bench.outcome("backlog, read-only user")]
    with TemporaryDirectory() as keys, node(bench.binary, certificates(Path(keys)), "--tls-port") as member:
        files = ["--cacert", f"{keys}/ca.pem", "--cert", f"{keys}/tls.pem", "--key", f"{keys}/tls.key"]
        with backlog(servers := Deployment([member])) as truth:
            bench.probe(outcomes[0], servers, truth, ["--url", f"rediss://127.0.0.1:{member.port}", *files])
    with node(bench.binary, ["--appendonly", "yes", "--appendfsync", "no"]) as member:
        member.call(*f"ACL SETUSER reader on >{PASSWORD} ~* +info +scan +type +pttl +memory|usage".split())
        with backlog(servers := Deployment([member])) as truth:
            url = f"unix://{member.folder}/server.sock?user=reader&pass={PASSWORD}"
            bench.probe(outcomes[1], servers, truth, ["--url", url])
    return outcomes


def size(bench: Bench) -> list[Outcome]:
    """The same shares of keys in a small server and a large one, filled by the server itself."""
    fill = "for i = ARGV[1], ARGV[2] do redis.call('SET', ARGV[3] .. i, string.rep('v', ARGV[4]), 'PX', ARGV[5] + i * ARGV[6]) end"  # noqa: E501
    outcomes = []
    for keys in (100_000, 10_000_000):
        outcomes.append(bench.outcome(f"{keys:,} keys"))
        with deployment(bench.binary, 1) as servers:
            member, stale = servers.nodes[0], keys // 50
            for first in range(0, keys, 100_000):
                member.call("EVAL", fill, 0, first, first + 99_999, "user:", 8, 3_600_000, 80_000_000 // keys)
            member.call("EVAL", fill, 0, 1, stale, "page:", 2000, 1, 0)
            names = [f"page:{key}" for key in range(1, stale + 1)]
            truth = Truth("stale-keys", "page:*", partial(stored_bytes, servers, names))
            bench.probe(outcomes[-1], servers, truth)
    return outcomes


def files(bench: Bench) -> list[Outcome]:
    """Two INFOs half a minute apart, a log of the time between, and a dump."""
    outcomes = []
    with deployment(bench.binary, 1) as servers, short_among_long(servers) as truth:
        assert truth.stale_bytes
        member, folder = servers.nodes[0], servers.nodes[0].folder
        (folder / "first.txt").write_text(member.text("INFO"))
        with (
            socket.create_connection(("127.0.0.1", member.port)) as monitor,
            (folder / "monitor.log").open("wb") as log,
        ):
            monitor.sendall(packed(["MONITOR"]))
            until, lines = time.monotonic() + 30, monitor.makefile("rb")
            while time.monotonic() < until:
                log.write(lines.readline()[1:])
        (folder / "second.txt").write_text(member.text("INFO"))
        stale = truth.stale_bytes()
        member.call("SAVE")
        info = ["--info", str(folder / "first.txt"), str(folder / "second.txt")]
        trace, dump = ["--trace", str(folder / "monitor.log")], ["--snapshot", str(folder / "dump.rdb")]
        for name, arguments in [("dump, log and INFO", dump + trace + info), ("log and INFO", trace + info)]:
            outcomes.append(bench.outcome(name))
            judge(outcomes[-1], bench.run(outcomes[-1], arguments), truth, stale)
    return outcomes
