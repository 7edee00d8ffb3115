"""Servers whose truth is known. Each scenario fills one, keeps up its traffic, and says what diagnose must find."""

import random
import threading
import time
from bisect import bisect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from servers import Command, Deployment

DAY_MS = 86_400_000


@dataclass
class Truth:
    """`cause` is None for a healthy server."""

    cause: str | None
    prefix: str | None = None
    stale_bytes: Callable[[], int] | None = None


def long_lived(servers: Deployment, keys: int) -> Callable[[], int]:
    """Small keys, as a day of steady writes with a TTL of a day would have left them. Gives how many are alive."""
    now_ms = int(time.time() * 1000)
    deadlines = sorted(now_ms + random.randrange(DAY_MS) for _ in range(keys))
    servers.send(("SET", f"user:{key}", b"u" * 40, "PXAT", deadline) for key, deadline in enumerate(deadlines))
    return lambda: keys - bisect(deadlines, time.time() * 1000)


def stored_bytes(servers: Deployment, names: list[str]) -> int:
    """MEMORY USAGE counts a stale key and leaves it there. Before Redis 8 it omits the deadline's own entry."""
    info = servers.nodes[0].info()
    entry = 0 if "valkey_version" in info or int(info["redis_version"].split(".")[0]) >= 8 else 24
    sizes = servers.send((("MEMORY", "USAGE", name) for name in names), key_at=2)
    return sum(size + entry for size in sizes if isinstance(size, int))


class Writer(threading.Thread):
    """Writes new names at a steady rate."""

    def __init__(self, servers: Deployment, prefix: str, rate: int, size: int, ttl_s: int | None) -> None:
        super().__init__(daemon=True)
        self.servers, self.prefix, self.rate, self.size, self.ttl_s = servers, prefix, rate, size, ttl_s
        self.done = threading.Event()
        self.deadlines_ms: list[int] = []

    def run(self) -> None:
        began, value = time.time(), b"v" * self.size
        while not self.done.wait(0.05):
            keys = range(len(self.deadlines_ms), int((time.time() - began) * self.rate))
            deadline = int((time.time() + (self.ttl_s or 0)) * 1000)
            ttl: Command = ["PXAT", deadline] if self.ttl_s else []
            with self.servers.lock:
                self.servers.send(("SET", f"{self.prefix}{key}", value, *ttl) for key in keys)
                self.deadlines_ms += [deadline] * len(keys)

    def stale_bytes(self, other_keys: Callable[[], int]) -> int:
        """Its stale keys are all that the server has, less the live ones."""
        with self.servers.lock:
            stored = sum(size for node in self.servers.nodes if isinstance(size := node.call("DBSIZE"), int))
            live = len(self.deadlines_ms) - bisect(self.deadlines_ms, time.time() * 1000)
            each = stored_bytes(self.servers, [f"{self.prefix}{len(self.deadlines_ms) - 1}"])
            return (stored - live - other_keys()) * each


@contextmanager
def writing(servers: Deployment, prefix: str, rate: int, size: int, ttl_s: int | None) -> Iterator[Writer]:
    writer = Writer(servers, prefix, rate, size, ttl_s)
    writer.start()
    try:
        yield writer
    finally:
        writer.done.set()
        writer.join()


@contextmanager
def short_among_long(servers: Deployment) -> Iterator[Truth]:
    """Large values with a TTL of 5 s, after the backlog has had three passes of the cycle to settle."""
    users = long_lived(servers, 50_000 * len(servers.nodes))
    with writing(servers, "page:", 300 * len(servers.nodes), 4000, 5) as writer:
        time.sleep(130)
        yield Truth("stale-keys", "page:*", lambda: writer.stale_bytes(users))


@contextmanager
def backlog(servers: Deployment, keys: int = 60_000) -> Iterator[Truth]:
    """Stale values of very unequal sizes, under a prefix that no live key has."""
    long_lived(servers, keys)
    names = [f"report:{key}" for key in range(keys // 20)]
    servers.send(("SET", name, b"r" * min(int(1500 * random.paretovariate(2)), 200_000), "PX", 1000) for name in names)
    time.sleep(1.1)
    yield Truth("stale-keys", "report:*", lambda: stored_bytes(servers, names))


@contextmanager
def leak(servers: Deployment) -> Iterator[Truth]:
    """Beside a larger prefix that has no TTL either, and does not grow."""
    long_lived(servers, 20_000)
    servers.send(("SET", f"catalog:{key}", b"c" * 200) for key in range(20_000))
    with writing(servers, "tag:", 150, 100, None):
        time.sleep(10)
        yield Truth("no-ttl-growth", "tag:*")


@contextmanager
def eviction(servers: Deployment) -> Iterator[Truth]:
    servers.each("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    servers.each("CONFIG", "SET", "maxmemory", "12mb")
    week_s = 7 * 86_400
    servers.send(("SET", f"item:0{key}", b"i" * 1000, "EX", week_s) for key in range(12_000 * len(servers.nodes)))
    with writing(servers, "item:", 100 * len(servers.nodes), 1000, week_s):
        yield Truth("eviction", "item:*")


@contextmanager
def fragmentation(servers: Deployment) -> Iterator[Truth]:
    """Nine keys in ten have gone, and the allocator has given back what it can."""
    keys = range(50_000 * len(servers.nodes))
    servers.send(("SET", f"doc:{key}", b"d" * 1500) for key in keys)
    servers.send(("DEL", f"doc:{key}") for key in keys if random.random() < 0.9)
    time.sleep(25)
    yield Truth("fragmentation")


@contextmanager
def storm(servers: Deployment) -> Iterator[Truth]:
    long_lived(servers, 20_000)
    deadline = int(time.time()) + 900
    servers.send(("SET", f"quota:{key}", 1, "EXAT", deadline) for key in range(60_000 * len(servers.nodes)))
    yield Truth("storm", "quota:*")


@contextmanager
def healthy(servers: Deployment) -> Iterator[Truth]:
    long_lived(servers, 40_000)
    servers.send(("SET", f"catalog:{key}", b"c" * 200) for key in range(10_000))
    with writing(servers, "login:", 50, 200, 3600):
        yield Truth(None)


Scenario = Callable[[Deployment], AbstractContextManager[Truth]]
SCENARIOS: dict[str, Scenario] = {
    scenario.__name__.replace("_", "-"): scenario
    for scenario in (short_among_long, backlog, leak, eviction, fragmentation, storm, healthy)
}
