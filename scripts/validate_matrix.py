#!/usr/bin/env python3
"""Validate ttlsim on real servers and print the errors as Markdown, as docs/validation.md shows them.

    scripts/validate_matrix.py target/release/ttlsim $(scripts/install_servers.sh servers)

Every workload in scripts/validation is played on every server, several times, to show the spread between real runs.
Those that count keys can share the machine (--jobs). Those that are timed follow `calibrate`, and run alone.
Exit status 1 if any run is outside its tolerance or has no verdict.
"""

import argparse
import csv
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

WORKLOADS = Path(__file__).parent / "validation"
TIMED = {"mass-expiry", "steady-tuned"}
# The name of a variant, its workload, and its flags.
VARIANTS = {
    "cache-lazy": ("cache", ["--strategy", "lazy"]),
    "scattered-defrag": ("scattered", ["--set", "server.activedefrag=yes"]),
    "steady-tuned": ("steady", ["--set", "server.hz=200", "--set", "server.active-expire-effort=10"]),
}


@dataclass(frozen=True)
class Run:
    """One call of `ttlsim validate`."""

    name: str
    server: Path
    out: Path
    costs: Path


def validate(ttlsim: Path, run: Run) -> bool:
    """Return whether the run was within tolerance."""
    workload, flags = VARIANTS.get(run.name, (run.name, []))
    if run.name in TIMED:
        flags = [*flags, "--costs", str(run.costs)]
    (run.out / "validation.csv").unlink(missing_ok=True)
    command = [ttlsim, "validate", WORKLOADS / f"{workload}.toml", "--server", run.server, "--out", run.out]
    done = subprocess.run([*map(str, command), *flags], capture_output=True, text=True, check=False)
    print(f"{run.out}: exit status {done.returncode}", file=sys.stderr)
    if done.returncode != 0:
        print(done.stdout + done.stderr, file=sys.stderr)
    return done.returncode == 0


def can_play(name: str, server: Path) -> bool:
    """Return whether the server has the commands that the workload needs: field TTLs came in Redis 7.4 and Valkey 9."""
    banner = subprocess.run([server, "--version"], capture_output=True, text=True, check=True).stdout
    version = tuple(int(number) for number in banner.split("v=")[1].split(".")[:2])
    return name != "fields" or version >= ((7, 4) if banner.startswith("Redis") else (9, 0))


def cell(rows: list[dict[str, str]]) -> str:
    """The error against the mean of the real runs, and how far those are apart."""
    real = [float(row["real"]) for row in rows]
    if not any(real):
        return ""
    error = mean(float(row["simulated"]) for row in rows) / mean(real) - 1
    text = f"{error:+.1%} ({(max(real) - min(real)) / mean(real):.1%})"
    return f"**{text}**" if any(row["result"] == "MISS" for row in rows) else text


def print_table(runs: list[Run]) -> None:
    """A row for each workload and judged figure, and a column for each server."""
    table: dict[tuple[str, str], dict[str, list[dict[str, str]]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        if not (run.out / "validation.csv").exists():
            continue
        with (run.out / "validation.csv").open(newline="") as file:
            for row in csv.DictReader(file):
                if row["result"]:
                    table[run.name, row["figure"]][row["server"]].append(row)
    servers = list(dict.fromkeys(server for cells in table.values() for server in cells))
    print("| Workload | Figure | " + " | ".join(servers) + " |")
    print("|---|---|" + "--:|" * len(servers))
    for (name, figure), cells in table.items():
        texts = [cell(cells[server]) for server in servers]
        if any(texts):
            print(f"| {name} | `{figure}` | " + " | ".join(texts) + " |")


def main() -> int:
    """Run the matrix."""
    names = sorted([path.stem for path in WORKLOADS.glob("*.toml")] + list(VARIANTS))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ttlsim", type=Path)
    parser.add_argument("servers", type=Path, nargs="+")
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="the workloads to play")
    parser.add_argument("--repeats", type=int, default=2, help="real runs of each (default 2)")
    parser.add_argument("--jobs", type=int, default=4, help="untimed runs at once (default 4)")
    parser.add_argument("--out", type=Path, default=Path("target/validation"))
    args = parser.parse_args()

    folders = {server: args.out / f"{index}-{server.name}" for index, server in enumerate(args.servers, 1)}
    runs = [
        Run(name, server, folder / f"{name}-{repeat + 1}", folder / "costs.toml")
        for name in args.only
        for server, folder in folders.items()
        if can_play(name, server)
        for repeat in range(args.repeats)
    ]
    with ThreadPoolExecutor(args.jobs) as pool:
        passed = list(pool.map(lambda run: validate(args.ttlsim, run), [r for r in runs if r.name not in TIMED]))
    for server in folders:
        if timed := [run for run in runs if run.name in TIMED and run.server == server]:
            calibrate = [args.ttlsim, "calibrate", "--server", server, "--out", timed[0].costs]
            subprocess.run(calibrate, check=True, stdout=subprocess.DEVNULL)
            passed += [validate(args.ttlsim, run) for run in timed]
    print_table(runs)
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
