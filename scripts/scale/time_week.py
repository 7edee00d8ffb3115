#!/usr/bin/env python3
"""Times `week.toml` on one core: its miniature against the exact engine's rate, and `tune`. Fails on a missed target.

The exact rate comes from the week's first half hour, less the time to load its keys. That takes about 4 GB.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

WEEK = Path(__file__).parent / "week.toml"
LEAST_SPEED_UP = 500
MOST_MEGABYTES = 500
MOST_TUNE_SECONDS = 120


class Timed(NamedTuple):
    seconds: float
    user_seconds: float
    megabytes: float
    requests: float


def timed(ttlsim: str, command: str, *flags: str) -> Timed:
    with tempfile.TemporaryDirectory() as out:
        start = time.monotonic()
        arguments = [ttlsim, command, str(WEEK), "--threads", "1", "--out", out, *flags]
        process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        if status != 0:
            sys.exit(f"failed: {' '.join(arguments)}")
        with (Path(out) / "summary.csv").open() as summary:
            requests = float(next(csv.DictReader(summary))["requests"])
    return Timed(seconds, usage.ru_utime, usage.ru_maxrss / 1000, requests)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ttlsim", default="target/release/ttlsim")
    ttlsim = parser.parse_args().ttlsim
    real = ["--strategy", "combined"]
    week = timed(ttlsim, "run", *real)
    # With --scale 1, and so short, each also looks ahead for a moment. That cancels out with the loading.
    loading, start = (timed(ttlsim, "run", *real, "--scale", "1", "--duration", span) for span in ("1s", "30m"))
    # The kernel's time to hand out gigabytes varies by more than the requests take, so it is left out.
    exact_rate = (start.requests - loading.requests) / (start.user_seconds - loading.user_seconds)
    speed_up = week.requests / week.seconds / exact_rate
    hours = week.requests / exact_rate / 3600
    print(f"exact: {exact_rate / 1e6:.1f}M requests a second, so {hours:.1f} h for the week")
    print(f"run: {week.seconds:.1f} s and {week.megabytes:.0f} MB, which is {speed_up:.0f} times as fast", flush=True)
    tune = timed(ttlsim, "tune")
    print(f"tune: {tune.seconds:.0f} s and {tune.megabytes:.0f} MB")
    is_met = speed_up >= LEAST_SPEED_UP and week.megabytes < MOST_MEGABYTES and tune.seconds < MOST_TUNE_SECONDS
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
