"""Counts the instructions of small benchmarks under Valgrind, and fails on 10% more than the baseline.

usage: count_instructions.py [--update]
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import one_run

BASELINE = one_run.ROOT / ".ci" / "instructions.json"
TOLERANCE = 0.10


def benchmarks(trace: Path) -> dict[str, tuple[str, str, list[str]]]:
    churn = ["duration=10s", "keys.churn.ttl=2s"]
    return {
        "hot": ("hot", "combined", ["duration=20s", "keys.hot.ttl=5s"]),
        "churn": ("churn", "combined", churn),
        "churn-redis-5.0": ("churn", "combined", [*churn, "server.model=redis-5.0"]),
        "churn-redis-6.2": ("churn", "combined", [*churn, "server.model=redis-6.2"]),
        "large": ("large", "combined", ["duration=10s", "keys.large.preload=600000", "keys.large.population=600000"]),
        "idle": ("churn", "combined", ["duration=6h", "keys.churn.write-rate=0.1", "keys.churn.ttl=1h"]),
        "evict": ("evict", "combined", ["duration=10s", "server.maxmemory=4mb"]),
        "trace": ("trace", "combined", [f"input.trace={trace}"]),
    }


def write_trace(path: Path) -> None:
    operations = ["set,5", *["get,0"] * 9]
    rows = (f"{row // 10_000},q:{row * 7919 % 50_021:018},20,100,1,{operations[row % 10]}\n" for row in range(300_000))
    path.write_text("".join(rows))


def count(command: list[str]) -> int:
    valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
    summary = subprocess.run(valgrind + command, check=True, capture_output=True, text=True).stderr
    found = re.search(r"I\s+refs:\s+([\d,]+)", summary)
    if not found:
        sys.exit(f"Valgrind gave no count:\n{summary}")
    return int(found[1].replace(",", ""))


def main() -> int:
    binary = one_run.build()
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.csv")
        write_trace(trace)
        counts = {name: count(one_run.command_for(binary, *run)) for name, run in benchmarks(trace).items()}
    if sys.argv[1:] == ["--update"]:
        BASELINE.write_text(json.dumps(counts, indent=2) + "\n")
    baseline = json.loads(BASELINE.read_text())
    changes = {name: instructions / baseline[name] - 1 for name, instructions in counts.items()}
    for name, change in changes.items():
        print(f"{name:16} {counts[name]:>14,} instructions {change:+7.1%}{'  TOO MANY' if change > TOLERANCE else ''}")
    return 1 if max(changes.values()) > TOLERANCE else 0


if __name__ == "__main__":
    sys.exit(main())
