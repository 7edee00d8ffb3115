#!/usr/bin/env python3
"""Remakes the `ttlsim` column of the table in docs/cases.md. With --check it fails if the page is out of date."""

import argparse
import csv
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from statistics import mean

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/cases.md"
SEEDS = 5
COLUMN = 4

Record = dict[str, str]


@dataclass
class Runs:
    """One workload under each seed."""

    summaries: list[Record]
    series: list[list[Record]]

    def figure(self, name: str) -> float:
        return mean(float(summary[name]) for summary in self.summaries)

    def at_end(self, name: str) -> float:
        return mean(float(samples[-1][name]) for samples in self.series)

    def time_until(self, has_happened: Callable[[Record], bool]) -> float:
        return mean(float(next(filter(has_happened, samples))["time_s"]) for samples in self.series)

    def gone(self, due: int) -> str:
        share = 1 - self.figure("stale_keys_end") / due
        return "All" if share > 0.9995 else f"{share * 100:.3g}%"

    def stale_keys(self) -> str:
        return f"{self.figure('stale_keys_mean'):,.0f} ({self.figure('true_stale_perc_mean'):.1f}%)"

    def millis(self, name: str) -> str:
        return f"{self.figure(name) / 1000:.2g} ms"


Runner = Callable[..., Runs]


def runner(ttlsim: Path) -> Runner:
    @cache
    def run(workload: str, *changes: str) -> Runs:
        print(workload, *changes, file=sys.stderr, flush=True)
        flags = [word for change in changes for word in ("--set", change)]
        with tempfile.TemporaryDirectory() as out:
            command = [str(ttlsim), "run", workload, "--strategy", "combined", "--seeds", str(SEEDS), "--out", out]
            subprocess.run([*command, *flags], check=True, capture_output=True)
            summaries, samples = (
                list(csv.DictReader((Path(out) / name).read_text().splitlines()))
                for name in ["summary.csv", "timeseries.csv"]
            )
        return Runs(summaries, [list(rows) for _, rows in groupby(samples, lambda row: row["seed"])])

    return run


def cliff(run: Runner) -> list[str]:
    def share_due(due: int) -> str:
        return run("case-cliff", f"keys.due.preload={due}", f"keys.later.preload={1_000_000 - due}").gone(due)

    eager = run("case-cliff", "server.active-expire-effort=10")
    return [*map(share_due, [100_000, 200_000, 400_000]), f"{eager.figure('lag_max_ms') / 1000:.1f} s"]


def dead_bytes(run: Runner) -> list[str]:
    runs = run("case-dead-bytes", "warm-up=60s")
    share = runs.at_end("stale_bytes") / runs.at_end("used_memory")
    return [f"{runs.figure('stale_keys_end'):,.0f}", f"{share:.0%}", f"{runs.figure('expired_stale_perc_mean'):.1f}"]


def churn(run: Runner) -> list[str]:
    return [run("case-churn").stale_keys(), run("case-churn", "cycle.repaired-fast-trigger=yes").stale_keys()]


def storm_latency(run: Runner) -> list[str]:
    plain = run("case-storm-latency")

    def changed(change: str) -> str:
        runs = run("case-storm-latency", change)
        gain = 1 - runs.figure("lag_p50_ms") / plain.figure("lag_p50_ms")
        return f"{runs.millis('request_p99_us')}; median lag {abs(gain):.0%} {'less' if gain > 0 else 'more'}"

    return [plain.millis("request_p99_us"), changed("server.active-expire-effort=10"), changed("server.hz=100")]


def shrink_stall(run: Runner) -> list[str]:
    samples = run("case-shrink-stall", "sample-every=50ms").series[0]
    keys = [int(sample["keys"]) for sample in samples]
    # Cycles come every other sample, so a pause is a count that outlasts several.
    paused = next(count for count, same in groupby(keys) if count < keys[0] and len(list(same)) > 3)
    stuck = run("case-shrink-stall", "server.activerehashing=no")
    forked = run("case-shrink-stall", "events.save.at=0s", "duration=45s")
    return [f"{paused:,}", *(f"{runs.figure('stale_keys_end'):,.0f}" for runs in [stuck, forked])]


def big_values(run: Runner) -> list[str]:
    plain, lazy = run("case-big-values"), run("case-big-values", "server.lazyfree-lazy-expire=yes")
    one_database = run("case-big-values", "server.databases=1")
    sooner = plain.figure("lag_max_ms") / lazy.figure("lag_max_ms")
    return [plain.millis("cycle_max_us"), one_database.millis("fast_cycle_p99_us"), f"{sooner:.0f} times"]


def late_events(run: Runner) -> list[str]:
    among, alone = run("case-late-events"), run("case-late-events", "keys.others.preload=0")
    return [f"{among.figure('event_lag_p50_ms') / 1000:.1f} s", f"{alone.figure('event_lag_p50_ms'):.0f} ms"]


def scans(run: Runner) -> list[str]:
    start = 10
    once = run("case-scan-once", "sample-every=100ms")
    clean = once.time_until(lambda sample: float(sample["time_s"]) > start and sample["stale_keys"] == "0")
    constant, never = run("case-scan-constant"), run("case-scan-constant", "events.scan.at=1h")
    stale = [f"{round(runs.figure('stale_keys_mean'), -3):,.0f}" for runs in [constant, never]]
    return [f"{clean - start:.1f} s after the SCAN starts", " against ".join(stale)]


def many_databases(run: Runner) -> list[str]:
    # Lazy expiry has no part in it, so a tick in which keys expire is one whose cycle reached them.
    samples = run("many-databases", "sample-every=100ms", "duration=5m").series[0]
    reached = [before["expired_keys"] != after["expired_keys"] for before, after in pairwise(samples)]
    # One cycle can span two samples.
    return [f"1 in {len(reached) / sum(hit for hit, _ in groupby(reached)):.0f}"]


def evicting_the_living(run: Runner) -> list[str]:
    runs = run("case-evicting-the-living")
    live, every = (f"{round(runs.figure(name), -3):,.0f}" for name in ["evicted_live_while_stale", "evicted_keys"])
    return [f"{live} of {every} evictions"]


# In the order of the table's rows.
CASES = [
    cliff,
    dead_bytes,
    churn,
    storm_latency,
    shrink_stall,
    big_values,
    late_events,
    scans,
    many_databases,
    evicting_the_living,
]


def with_figures(page: str, figures: list[str]) -> str:
    lines = page.splitlines()
    rows = [number for number, line in enumerate(lines) if line.startswith("|")][2:]
    for number, figure in zip(rows, figures, strict=True):
        cells = lines[number].split("|")
        cells[COLUMN + 1] = f" {figure} "
        lines[number] = "|".join(cells)
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ttlsim", type=Path, default=ROOT / "target/release/ttlsim")
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    run = runner(arguments.ttlsim.resolve())
    page = PAGE.read_text()
    remade = with_figures(page, [figure for case in CASES for figure in case(run)])
    if not arguments.check:
        PAGE.write_text(remade)
    elif remade != page:
        changed = [new for old, new in zip(page.splitlines(), remade.splitlines(), strict=True) if old != new]
        sys.exit("\n".join([f"{PAGE} is out of date. These rows should read:", *changed]))


if __name__ == "__main__":
    main()
