"""Builds and runs benches/one_run.rs, and measures any child process."""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "benches" / "workloads"


@dataclass(frozen=True)
class Timing:
    seconds: float
    requests: float
    mean_keys: float
    peak_keys: float
    peak_bytes: float

    @property
    def millions_per_second(self) -> float:
        return self.requests / self.seconds / 1e6

    @property
    def bytes_per_key(self) -> float:
        return self.peak_bytes / self.peak_keys


def build() -> str:
    """Returns the path of the benchmark's binary."""
    command = ["cargo", "build", "--release", "--no-default-features", "--bench", "one_run"]
    command += ["--message-format", "json-render-diagnostics"]
    lines = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    messages = [json.loads(line) for line in lines]
    return next(str(found["executable"]) for found in messages if found.get("target", {}).get("name") == "one_run")


def command_for(binary: str, workload: str, strategy: str, changes: Sequence[str]) -> list[str]:
    return [binary, str(WORKLOADS / f"{workload}.toml"), strategy, *changes]


def pinned(command: Sequence[str]) -> list[str]:
    """Everything that is timed runs on the same one core."""
    return ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0))), *command]


def measure(command: Sequence[str]) -> Timing:
    """Runs a command that prints a timing as its last line."""
    # GNU time, since a child's peak memory would include this process's at the fork.
    done = subprocess.run(["time", "--format", "%M", *pinned(command)], check=True, capture_output=True, text=True)
    return Timing(**json.loads(done.stdout.splitlines()[-1]), peak_bytes=1024 * int(done.stderr.splitlines()[-1]))
