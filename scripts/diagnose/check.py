#!/usr/bin/env python3
"""Run `ttlsim diagnose` on real servers whose truth is known, and print what it found as Markdown.

    scripts/diagnose/check.py target/release/ttlsim $(scripts/install_servers.sh servers)

Each scenario is run on each server, alone and as a cluster of three. So are `access` (TLS, a read-only user) and
`files` (a dump, a log and INFO). `size` needs 2 GB, and is run on the last server only. It needs GNU time.
Exit status 1 if a run has a fault, or the intervals cover the truth less than nine times in ten.
"""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from scenarios import SCENARIOS
from trials import Bench, Outcome, access, files, scenario, size

Trial = Callable[[Bench], list[Outcome]]
TRIALS: dict[str, Trial] = {
    **{name: partial(scenario, name=name, primaries=1) for name in SCENARIOS},
    **{f"{name}-cluster": partial(scenario, name=name, primaries=3) for name in SCENARIOS},
    "access": access,
    "files": files,
    "size": size,
}
HEADER = [
    "trial",
    "server",
    "first cause",
    "stale bytes",
    "covered",
    "saving",
    "calls",
    "server's time",
    "took",
    "memory",
    "faults",
]


def row(outcome: Outcome) -> str:
    def shown(value: float | None, form: str) -> str:
        return "" if value is None else format(value, form)

    covered = "" if outcome.is_covered is None else "yes" if outcome.is_covered else "no"
    figures = [shown(outcome.stale_error, "+.1%"), covered, shown(outcome.saving_error, "+.1%")]
    cost = [
        shown(outcome.calls, ","),
        shown(outcome.busy_share, ".2%"),
        f"{outcome.seconds:.0f} s",
        f"{outcome.megabytes:.0f} MB",
    ]
    return (
        f"| {' | '.join([outcome.trial, outcome.server, outcome.found, *figures, *cost, '; '.join(outcome.faults)])} |"
    )


def attempt(name: str, bench: Bench) -> list[Outcome]:
    try:
        return TRIALS[name](bench)
    except (RuntimeError, OSError) as error:
        outcome = bench.outcome(name)
        outcome.faults.append(" ".join(str(error).split())[-300:])
        return [outcome]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ttlsim", type=Path)
    parser.add_argument("servers", type=Path, nargs="+", help="redis-server or valkey-server binaries")
    parser.add_argument("--only", help=f"some of {','.join(TRIALS)}")
    parser.add_argument("--repeat", type=int, default=1, help="how many times to make each trial")
    parser.add_argument("--watch", default="20s")
    parser.add_argument("--jobs", type=int, default=5, help="trials at once; each mostly waits")
    arguments = parser.parse_args()
    benches = [Bench(arguments.ttlsim.resolve(), server.absolute(), arguments.watch) for server in arguments.servers]
    names = arguments.only.split(",") if arguments.only else list(TRIALS)
    jobs = [(name, bench) for name in names for bench in (benches[-1:] if name == "size" else benches)]
    print(f"| {' | '.join(HEADER)} |\n|{'---|' * len(HEADER)}")
    outcomes = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for made in pool.map(lambda job: attempt(*job), jobs * arguments.repeat):
            outcomes += made
            print("\n".join(map(row, made)), flush=True)
    covered = [outcome.is_covered for outcome in outcomes if outcome.is_covered is not None]
    faulty = sum(bool(outcome.faults) for outcome in outcomes)
    print(
        f"\n{faulty} of {len(outcomes)} runs had a fault. {sum(covered)} of {len(covered)} intervals covered the truth."
    )
    return int(faulty > 0 or sum(covered) < 0.9 * len(covered))


if __name__ == "__main__":
    sys.exit(main())
