"""Times ttlsim and libCacheSim on the same work, and a real Redis for scale. Run it through run.sh."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import one_run
import traces
from one_run import Timing

PEER_REQUESTS = 20_000_000
CSV_ROWS = 10_000_000
LARGE_KEYS = 20_000_000
EVICT_NAMES = 2_000_000
OTHER_MODELS = ["redis-5.0", "redis-6.2", "redis-7.4", "redis-8.8", "valkey-9.1"]
OTHER_POLICIES = ["allkeys-lfu", "allkeys-random", "volatile-ttl"]
OTHER_STRATEGIES = ["ideal", "timer-list", "ordered-index", "timer-wheel"]


class Bench:
    def __init__(self, folder: Path, repeats: int, redis: Path) -> None:
        self.folder, self.repeats, self.redis = folder, repeats, redis
        self.binary = one_run.build()
        self.misses = 0

    def ttlsim(self, workload: str, *changes: str, strategy: str = "combined", repeats: int = 1) -> Timing:
        return one_run.measure(one_run.command_for(self.binary, workload, strategy, changes), repeats)

    def beside_peer(
        self, work: Sequence[str], trace: Path, *preload: Path, cache: str = "FIFO"
    ) -> tuple[Timing, Timing]:
        """Each side's best. They take turns, since a shared machine's speed drifts from one minute to the next."""
        script, ours, theirs = Path(__file__).with_name("peer.py"), [], []
        for _ in range(self.repeats):
            ours.append(self.ttlsim(*work))
            keys = LARGE_KEYS if preload else round(ours[0].mean_keys)
            theirs.append(one_run.measure([sys.executable, *map(str, [script, cache, trace, keys, *preload])], 1))
        return min(ours, key=lambda it: it.seconds), min(theirs, key=lambda it: it.seconds)

    def report(self, line: str, met: bool) -> None:
        self.misses += not met
        print(line + ("" if met else "  MISSED"), flush=True)

    def ratios(self) -> None:
        def compare(work: str, ours: Timing, theirs: Timing, target: int) -> None:
            rates = ours.millions_per_second, theirs.millions_per_second
            line = f"{work:6} ttlsim {rates[0]:5.1f}M/s  libCacheSim {rates[1]:5.1f}M/s"
            self.report(f"{line}  {rates[0] / rates[1]:4.2f}x (target {target}x)", rates[0] >= target * rates[1])

        trace = self.folder / "requests.bin"
        for work, names in [("hot", traces.zipf), ("churn", traces.distinct)]:
            compare(work, *self.beside_peer([work], traces.write_binary(trace, names(PEER_REQUESTS))), 2)

        preload = traces.write_binary(self.folder / "preload.bin", traces.distinct(LARGE_KEYS))
        traces.write_binary(trace, traces.uniform(PEER_REQUESTS, LARGE_KEYS))
        ours, theirs = self.beside_peer(["large"], trace, preload)
        compare("large", ours, theirs, 4)
        self.report(f"large  {ours.bytes_per_key:.1f} bytes a key (target 32)", ours.bytes_per_key <= 32)

        csv = traces.write_twitter_csv(self.folder / "twitter.csv", CSV_ROWS)
        compare("CSV", *self.beside_peer(["trace", f"input.trace={csv}"], csv), 3)

    def eviction(self) -> None:
        trace = traces.write_binary(self.folder / "requests.bin", traces.zipf(PEER_REQUESTS, EVICT_NAMES))
        rate, peer = (side.millions_per_second for side in self.beside_peer(["evict"], trace, cache="LRU"))
        line = f"evict  ttlsim {rate:5.1f}M/s  libCacheSim's LRU {peer:5.1f}M/s (target: as fast, or 4M/s)"
        self.report(line, rate >= min(peer, 4))
        for change in ["model=redis-8.8", "model=valkey-9.1", *(f"maxmemory-policy={name}" for name in OTHER_POLICIES)]:
            timing = self.ttlsim("evict", "duration=200s", f"server.{change}")
            print(f"evict  {change}: {timing.millions_per_second:.1f}M/s")
        built_in = one_run.measure([self.binary, "case-evicting-the-living", "combined", "warm-up=0s"], self.repeats)
        print(f"case-evicting-the-living: {built_in.millions_per_second:.1f}M/s")

    def real_server(self) -> None:
        socket = self.folder / "redis.sock"
        server = [
            self.redis / "redis-server",
            "--port",
            "0",
            "--unixsocket",
            socket,
            "--save",
            "",
            "--dir",
            self.folder,
        ]
        with subprocess.Popen(one_run.pinned([*map(str, server)]), stdout=subprocess.DEVNULL) as process:
            try:
                time.sleep(1)
                client = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), self.redis / "redis-benchmark"]
                load = [
                    "-s",
                    socket,
                    "-t",
                    "set,get",
                    "-r",
                    "1000000",
                    "-n",
                    "2000000",
                    "-d",
                    "100",
                    "-P",
                    "64",
                    "--csv",
                ]
                rows = subprocess.run([*map(str, client + load)], check=True, capture_output=True, text=True).stdout
            finally:
                process.kill()
        for row in rows.replace('"', "").splitlines()[1:]:
            command, rate = row.split(",")[:2]
            print(f"Redis  {command} {float(rate) / 1e6:.2f}M/s under redis-benchmark, 64 to a pipeline")

    def variants(self) -> None:
        for work in ["hot", "churn", "large"]:
            shorter = "duration=200s"
            base = self.ttlsim(work, shorter, repeats=self.repeats).millions_per_second
            others = {model: self.ttlsim(work, shorter, f"server.model={model}") for model in OTHER_MODELS}
            others |= {name: self.ttlsim(work, shorter, strategy=name) for name in ["lazy", "active"]}
            slowdowns = {name: base / timing.millions_per_second for name, timing in others.items()}
            listed = "  ".join(f"{name} {slowdown:.1f}" for name, slowdown in slowdowns.items())
            self.report(f"{work:6} times slower (target 3): {listed}", max(slowdowns.values()) <= 3)
        for work in ["hot", "churn"]:
            timings = {name: self.ttlsim(work, "duration=100s", strategy=name) for name in OTHER_STRATEGIES}
            print(f"{work:6} M/s: " + "  ".join(f"{name} {it.millions_per_second:.1f}" for name, it in timings.items()))

    def scaling(self) -> None:
        short = self.ttlsim("hot", "keys.hot.preload=steady", repeats=self.repeats)
        long = self.ttlsim("hot", "keys.hot.preload=steady", "duration=6000s", repeats=self.repeats)
        longer, larger = long.seconds / short.seconds, long.peak_bytes / short.peak_bytes
        line = f"ten times the duration: {longer:.1f}x the time (target 11), {larger:.2f}x the memory"
        self.report(line, longer <= 11 and larger <= 1.1)
        growing = self.ttlsim("churn", "duration=400s", strategy="lazy")
        self.report(
            f"a growing table: {growing.bytes_per_key:.1f} bytes a key (target 48)", growing.bytes_per_key <= 48
        )
        idle = self.ttlsim(
            "churn", "duration=1d", "keys.churn.write-rate=0", "keys.churn.preload=1000000", "keys.churn.ttl=7d"
        )
        self.report(f"an idle day with a million keys: {idle.seconds:.2f} s", idle.seconds <= 5)
        vast = self.ttlsim("large", "duration=10s", "keys.large.preload=2e8", "keys.large.population=2e8")
        print(f"200M keys: {vast.peak_bytes / 2**30:.1f} GiB")


def main() -> int:
    parts: dict[str, Callable[[Bench], None]] = {
        "ratios": Bench.ratios,
        "eviction": Bench.eviction,
        "redis": Bench.real_server,
        "variants": Bench.variants,
        "scaling": Bench.scaling,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="run this part alone")
    parser.add_argument("--repeats", type=int, default=3, help="each side of a ratio is its best of this many runs")
    parser.add_argument("--redis", type=Path, required=True, help="the folder of redis-server and redis-benchmark")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.repeats, arguments.redis)
        for name in arguments.only or parts:
            parts[name](bench)
    return 1 if bench.misses else 0


if __name__ == "__main__":
    sys.exit(main())
