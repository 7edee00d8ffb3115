"""Tries a new baseline on every built-in workload: 1% more or less of any rate must pass, and `hz 2` is reported.

usage: check_gate.py TTLSIM [WORKLOAD...]
"""

import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"


def nudges(workload: str) -> Iterator[str]:
    """Each rate of the workload, 1% lower and 1% higher, as --set takes it."""
    for family in tomllib.loads((WORKLOADS / f"{workload}.toml").read_text())["keys"]:
        for key, rate in family.items():
            if key.endswith("-rate"):
                path, mean = (f"{key}.wave.mean", rate["wave"]["mean"]) if isinstance(rate, dict) else (key, rate)
                yield from (f"keys.{family['name']}.{path}={mean * factor:g}" for factor in (0.99, 1.01))


def failures(check: list[str], *flags: str) -> list[str]:
    ended = subprocess.run([*check, *flags], capture_output=True, text=True, check=False)
    if ended.returncode > 1:
        sys.exit(ended.stderr)
    return [line.strip() for line in ended.stdout.splitlines() if line.strip().startswith("FAIL")]


def main() -> int:
    ttlsim, *names = sys.argv[1:]
    false_alarms = 0
    for workload in names or sorted(path.stem for path in WORKLOADS.glob("*.toml")):
        with tempfile.TemporaryDirectory() as folder:
            check = [ttlsim, "check", workload, "--baseline", f"{folder}/baseline.toml"]
            failures(check, "--update")
            found = {nudge: failures(check, "--set", nudge) for nudge in nudges(workload)}
            alarms = [f"  {nudge}: {line}" for nudge, lines in found.items() for line in lines]
            slow = failures(check, "--set", "server.hz=2")
        passed = sum(not lines for lines in found.values())
        print(
            f"{workload}: {passed} of {len(found)} small changes pass; hz 2 fails {len(slow)}",
            *alarms,
            sep="\n",
            flush=True,
        )
        false_alarms += len(alarms)
    return int(false_alarms > 0)


if __name__ == "__main__":
    sys.exit(main())
