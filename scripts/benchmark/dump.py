"""Times `diagnose --snapshot` beside redis-check-rdb, and shows that its memory does not grow with the keys."""

import argparse
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from one_run import ROOT

MOST_TIMES_THE_CHECK = 2.0
MOST_MEMORY_GROWTH = 1.25
# Sessions with a TTL of up to a day, pages of up to a month, and users with none.
FILL = """
for index = 1, tonumber(ARGV[1]) do
    local value = string.rep('x', 20 + index % 80)
    if index % 5 == 0 then redis.call('SET', 'user:' .. index, value)
    elseif index % 5 == 1 then redis.call('SET', 'page:' .. index, value, 'PX', 1000 * math.random(60, 2592000))
    else redis.call('SET', 'session:' .. index, value, 'PX', math.random(60000, 86400000)) end
end
"""


def write_dump(redis: Path, folder: Path, keys: int) -> Path:
    dump, socket = folder / f"{keys}.rdb", folder / "server.sock"
    settings = ["--port", "0", "--unixsocket", str(socket), "--save", "", "--dbfilename", dump.name]
    with subprocess.Popen([redis / "redis-server", *settings], cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            while not socket.exists() and server.poll() is None:
                time.sleep(0.05)
            for command in (["EVAL", FILL, "0", str(keys)], ["SAVE"]):
                subprocess.run([redis / "redis-cli", "-e", "-s", socket, *command], check=True, capture_output=True)
        finally:
            server.terminate()
    return dump


def measure(command: Sequence[str | Path]) -> tuple[float, float]:
    """The least CPU seconds of three runs, and their peak MiB."""
    runs = []
    for _ in range(3):
        done = subprocess.run(["time", "--format", "%U %S %M", *command], check=True, capture_output=True, text=True)
        user, system, peak_kib = map(float, done.stderr.splitlines()[-1].split())
        runs.append((user + system, peak_kib / 1024))
    return min(runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--redis", type=Path, required=True, help="the folder that has redis-server and its tools")
    parser.add_argument("--ttlsim", type=Path, default=ROOT / "target" / "release" / "ttlsim")
    parser.add_argument("--keys", type=int, default=5_000_000)
    options = parser.parse_args()
    peaks, ratio = [], 0.0
    with TemporaryDirectory(prefix="ttlsim-dump-") as name:
        for keys in (options.keys // 5, options.keys):
            dump = write_dump(options.redis, Path(name), keys)
            check, _ = measure([options.redis / "redis-check-rdb", dump])
            seconds, peak = measure([options.ttlsim, "diagnose", "--snapshot", dump, "--out", Path(name) / "out"])
            ratio = seconds / check
            peaks.append(peak)
            print(
                f"{keys:>10,} keys: {seconds:.2f} s, {ratio:.2f} times redis-check-rdb's {check:.2f} s; {peak:.0f} MiB"
            )
    return int(ratio > MOST_TIMES_THE_CHECK or peaks[1] > MOST_MEMORY_GROWTH * peaks[0])


if __name__ == "__main__":
    sys.exit(main())
