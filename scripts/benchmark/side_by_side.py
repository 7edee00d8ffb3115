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
from pairs import Pairs

SIMULATED_SECONDS = 600
PEER_REQUESTS = 20_000_000
CSV_ROWS = 10_000_000
LARGE_KEYS = 20_000_000
EVICT_NAMES = 2_000_000
SHORT_SHARE = 1 / 3
OTHER_MODELS = ["redis-5.0", "redis-6.2", "redis-7.4", "redis-8.8", "valkey-9.1"]
OTHER_POLICIES = ["allkeys-lfu", "allkeys-random", "volatile-ttl"]
OTHER_STRATEGIES = ["ideal", "timer-list", "ordered-index", "timer-wheel"]


class Bench:
    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self.folder, self.pairs, self.redis = folder, options.pairs, options.redis
        self.binary = options.binary or one_run.build()
        self.share = SHORT_SHARE if options.short else 1
        self.duration = f"duration={round(SIMULATED_SECONDS * self.share)}s"
        self.peer_requests = round(PEER_REQUESTS * self.share)
        self.misses = 0

    def ttlsim(self, workload: str, *changes: str, strategy: str = "combined") -> Timing:
        return one_run.measure(one_run.command_for(self.binary, workload, strategy, changes))

    def beside_peer(self, work: Sequence[str], trace: Path, *preload: Path, cache: str = "FIFO") -> Pairs:
        def peer(ours: Timing) -> Timing:
            keys = LARGE_KEYS if preload else round(ours.mean_keys)
            arguments = [Path(__file__).with_name("peer.py"), cache, trace, keys, *preload]
            return one_run.measure([sys.executable, *map(str, arguments)])

        return Pairs.measure(lambda: self.ttlsim(*work), peer, self.pairs)

    def write_trace(self, names: traces.Names) -> Path:
        return traces.write_binary(self.folder / "requests.bin", names)

    def report(self, line: str, met: bool) -> None:
        self.misses += not met
        print(line + ("" if met else "  MISSED"), flush=True)

    def compare(self, work: str, pairs: Pairs, target: float) -> None:
        self.report(f"{work:7} {pairs}, target {target}x", pairs.ratio >= target)

    def ratios(self) -> None:
        for work, names in [("hot", traces.zipf), ("churn", traces.distinct)]:
            self.compare(work, self.beside_peer([work, self.duration], self.write_trace(names(self.peer_requests))), 3)
        csv = traces.write_twitter_csv(self.folder / "twitter.csv", round(CSV_ROWS * self.share))
        self.compare("CSV", self.beside_peer(["trace", f"input.trace={csv}"], csv), 5)

    def large(self) -> None:
        preload = traces.write_binary(self.folder / "preload.bin", traces.distinct(LARGE_KEYS))
        trace = self.write_trace(traces.uniform(self.peer_requests, LARGE_KEYS))
        pairs = self.beside_peer(["large", self.duration], trace, preload)
        self.compare("large", pairs, 5)
        bytes_per_key = max(run.bytes_per_key for run in pairs.firsts)
        self.report(f"large   {bytes_per_key:.1f} bytes a key, target 32", bytes_per_key <= 32)

    def eviction(self) -> None:
        def living(*changes: str) -> Timing:
            return one_run.measure([self.binary, "case-evicting-the-living", "combined", "warm-up=0s", *changes])

        trace = self.write_trace(traces.zipf(self.peer_requests, EVICT_NAMES))
        self.compare("evict", self.beside_peer(["evict", self.duration], trace, cache="LRU"), 1.5)
        self.compare("living", Pairs.measure(living, lambda _: living("server.maxmemory=0"), self.pairs), 0.5)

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
        def slowdown(work: str, *changes: str, strategy: str = "combined") -> float:
            def other(_: Timing) -> Timing:
                return self.ttlsim(work, shorter, *changes, strategy=strategy)

            return Pairs.measure(lambda: self.ttlsim(work, shorter), other, 1).ratio

        shorter = "duration=200s"
        for work in ["hot", "churn", "large"]:
            slowdowns = {model: slowdown(work, f"server.model={model}") for model in OTHER_MODELS}
            slowdowns |= {name: slowdown(work, strategy=name) for name in ["lazy", "active"]}
            listed = "  ".join(f"{name} {times:.1f}" for name, times in slowdowns.items())
            self.report(f"{work:7} times slower (target 3): {listed}", max(slowdowns.values()) <= 3)
        for work in ["hot", "churn"]:
            timings = {name: self.ttlsim(work, "duration=100s", strategy=name) for name in OTHER_STRATEGIES}
            print(f"{work:7} M/s: " + "  ".join(f"{name} {it.millions_per_second:.1f}" for name, it in timings.items()))
        for change in ["model=redis-8.8", "model=valkey-9.1", *(f"maxmemory-policy={name}" for name in OTHER_POLICIES)]:
            print(f"evict   {change}: {self.ttlsim('evict', shorter, f'server.{change}').millions_per_second:.1f}M/s")

    def scaling(self) -> None:
        steady = ["hot", "keys.hot.preload=steady"]
        pairs = Pairs.measure(
            lambda: self.ttlsim(*steady), lambda _: self.ttlsim(*steady, "duration=6000s"), self.pairs
        )
        longer, larger = 10 * pairs.ratio, pairs.seconds[0].peak_bytes / pairs.firsts[0].peak_bytes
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
        "large": Bench.large,
        "eviction": Bench.eviction,
        "redis": Bench.real_server,
        "variants": Bench.variants,
        "scaling": Bench.scaling,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="run this part alone")
    parser.add_argument("--pairs", type=int, default=5, help="a ratio is the median over this many pairs of runs")
    parser.add_argument("--short", action="store_true", help="give each side of a ratio a third of the requests")
    parser.add_argument("--binary", help="a build of benches/one_run.rs to time, in place of a new one")
    parser.add_argument("--redis", type=Path, required=True, help="the folder of redis-server and redis-benchmark")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments)
        for name in arguments.only or parts:
            parts[name](bench)
    return 1 if bench.misses else 0


if __name__ == "__main__":
    sys.exit(main())
