#!/usr/bin/env python3
"""Runs each workload of `workloads/` exactly and in miniature, and prints a table of the errors.

It fails if a figure is past its tolerance and the scaled run did not say so.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# Each column's figure, heading and tolerance.
COLUMNS = [
    ("stale_bytes_mean", "Stale bytes", 0.05),
    ("used_memory_mean", "Memory", 0.05),
    ("hit_ratio", "Hit ratio", 0.05),
    ("evicted_keys", "Evictions", 0.05),
    ("stale_bytes_peak", "Stale peak", 0.15),
    ("used_memory_peak", "Memory peak", 0.15),
    ("cycle_cpu_share", "Cycle CPU", 0.15),
    ("request_p99_us", "Client p99", 0.15),
    ("request_p99_worst_us", "Worst p99", 0.15),
]


def run(ttlsim: str, workload: Path, scale: int, kept: Path | None) -> dict[str, Any]:
    """What `ttlsim run` prints as JSON, from the file `kept` if that exists."""
    if kept and kept.exists():
        text = kept.read_text()
    else:
        with tempfile.TemporaryDirectory() as out:
            flags = ["--strategy", "combined", "--scale", str(scale), "--format", "json", "--out", out]
            text = subprocess.run([ttlsim, "run", workload, *flags], check=True, capture_output=True, text=True).stdout
        if kept:
            kept.write_text(text)
    result: dict[str, Any] = json.loads(text)
    return result


def cell(exact: dict[str, Any], scaled: dict[str, Any], name: str, tolerance: float) -> tuple[str, bool]:
    """The cell's text, and whether it is a miss that came with no warning."""
    truth, figure = exact["runs"][0].get(name), scaled["runs"][0].get(name)
    if not truth and not figure:
        return "", False
    if figure is None:
        return "empty", False
    error = figure / truth - 1 if truth else float("inf")
    was_said = any("too coarse" in warning and f"{name} " in warning for warning in scaled["warnings"])
    is_silent_miss = abs(error) > tolerance and not was_said
    text = f"{error:+.1%}".replace("-", "−")
    return (f"**{text}**" if is_silent_miss else text + (" †" if was_said else "")), is_silent_miss


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads to run [default: all]")
    parser.add_argument("--ttlsim", default="target/release/ttlsim")
    parser.add_argument("--scale", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the exact runs for next time")
    arguments = parser.parse_args()
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
    print("| Workload | " + " | ".join(heading for _, heading, _ in COLUMNS) + " |")
    print("|---|" + "--:|" * len(COLUMNS))
    misses = 0
    for workload in sorted((Path(__file__).parent / "workloads").glob("*.toml")):
        if arguments.names and workload.stem not in arguments.names:
            continue
        exact = run(arguments.ttlsim, workload, 1, arguments.keep and arguments.keep / f"{workload.stem}.json")
        scaled = run(arguments.ttlsim, workload, arguments.scale, None)
        cells = [cell(exact, scaled, name, tolerance) for name, _, tolerance in COLUMNS]
        misses += sum(is_miss for _, is_miss in cells)
        title = workload.read_text().splitlines()[0].removeprefix("# ")
        print(f"| {title} | " + " | ".join(text for text, _ in cells) + " |", flush=True)
    if misses:
        print(f"{misses} figures, in bold, are past their tolerance with no warning", file=sys.stderr)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
