#!/usr/bin/env python3
"""Runs the commands that the README and the manual show, in a scratch folder and against a server of its own.

The scripts and tests that they name are left to run by themselves.
"""

import argparse
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parent / "diagnose"))
import servers
from habits import STEP, Habit, Player

ROOT = Path(__file__).resolve().parent.parent
OF_THE_PRODUCT = re.compile(r"(timeout \d+ )?(ttlsim|redis-cli) ")
OF_BUILDS = re.compile(r"cargo (run|install|doc) |pip install |scripts/package.sh ")
PAGES = Habit("cache-aside", "page:", names=8000, skew=1.2, reads=400, writes=0, used_s=0, ttl_s=20, size=3000)
WARM_UP_S, WATCH_S = 80, 30
# What the pages take for granted.
PREPARATIONS = [
    "redis-cli info > first.txt; sleep 5; redis-cli info > second.txt; redis-cli --rdb dump.rdb",
    "for shard in 1 2; do ttlsim sweep steady-churn --vary server.hz=10,50 --shard $shard/2 --out shards/$shard; done",
]
NEEDS_A_PATCHED_SERVER = "--patched"


def commands(page: Path) -> Iterator[str]:
    """Those in blocks, and then those in sentences that are more than a subcommand's name."""
    text = page.read_text()
    for kind, block in re.findall(r"```(sh|console)\n(.*?)```", text, re.DOTALL):
        yield from (line.removeprefix("$ ") for line in block.splitlines() if kind == "sh" or line.startswith("$ "))
    spans = re.findall(r"`([^`\n]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL))
    yield from (span for span in spans if not re.fullmatch(r"ttlsim (?!list)\w+", span))


def run(command: str, folder: Path, port: int, environment: dict[str, str]) -> bool:
    typed = re.sub(r"127\.0\.0\.1:\d+", f"127.0.0.1:{port}", command).replace("redis-cli ", f"redis-cli -p {port} ")
    typed = typed.replace("--listen 9737", f"--listen {servers.free_port()}").replace(" --open", "")
    typed = typed.replace("ttlsim watch ", f"timeout --preserve-status {WATCH_S} ttlsim watch ")
    expected = 1 if command.endswith("exit status 1") else 124 if command.startswith("timeout") else 0
    start = time.monotonic()
    done = subprocess.run(
        ["bash", "-c", typed], cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    has_passed = done.returncode == expected
    print(f"{'ok' if has_passed else 'FAILED':6} {time.monotonic() - start:5.0f} s  {command}", flush=True)
    if not has_passed:
        print(done.stdout[-2000:], done.stderr[-2000:], flush=True)
    return has_passed


def keep_busy(node: servers.Node, stop: threading.Event) -> None:
    player, script, last = Player(PAGES, 1, 1, seed=1), node.text("SCRIPT", "LOAD", STEP), time.monotonic()
    while not stop.wait(0.05):
        seconds = time.monotonic() - last
        last += seconds
        player.play(node, script, seconds)


def of_the_product(shown: list[str], folder: Path, ttlsim: Path, server: Path) -> list[bool]:
    (folder / "scripts").symlink_to(ROOT / "scripts")
    (folder / "bin").mkdir()
    (folder / "bin" / "ttlsim").symlink_to(ttlsim)
    (folder / "mine.toml").write_text(re.findall(r"```toml\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[0])
    environment = {**os.environ, "server": str(server), "PATH": f"{folder}/bin:{server.parent}:{os.environ['PATH']}"}
    wanted = [it for it in shown if OF_THE_PRODUCT.match(it) and NEEDS_A_PATCHED_SERVER not in it]
    with servers.node(server) as node:
        stop = threading.Event()
        threading.Thread(target=keep_busy, args=(node, stop), daemon=True).start()
        time.sleep(WARM_UP_S)
        outcomes = [run(command, folder, node.port, environment) for command in [*PREPARATIONS, *wanted]]
        stop.set()
    return outcomes


def of_builds(shown: list[str], folder: Path) -> list[bool]:
    """In a fresh clone, with everything installed beside it."""
    subprocess.run(["git", "clone", "--quiet", ROOT, folder / "clone"], check=True)
    subprocess.run([sys.executable, "-m", "venv", folder / "installed"], check=True)
    installed = folder / "installed"
    environment = {**os.environ, "CARGO_INSTALL_ROOT": str(folder), "PATH": f"{installed}/bin:{os.environ['PATH']}"}
    return [run(command, folder / "clone", 0, environment) for command in shown if OF_BUILDS.match(command)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ttlsim", type=Path, default=ROOT / "target" / "release" / "ttlsim")
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--server", type=Path, help="run ttlsim's commands: a redis-server, with redis-cli beside it")
    which.add_argument("--builds", action="store_true", help="run the commands that build and install")
    options = parser.parse_args()
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    # A page may need its own run of a command that another has shown, as later ones replace the results.
    shown = [command for page in pages for command in dict.fromkeys(commands(page))]
    with TemporaryDirectory(prefix="ttlsim-manual-") as name:
        if options.builds:
            outcomes = of_builds(shown, Path(name))
        else:
            outcomes = of_the_product(shown, Path(name), options.ttlsim.resolve(), options.server.absolute())
    print(f"{sum(outcomes)} of {len(outcomes)} commands end as the manual says")
    return int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main())
