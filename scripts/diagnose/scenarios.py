"""Servers whose truth is known. Each scenario fills one, keeps up its traffic, and says what diagnose must find."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from servers import Deployment

DAY_MS = 86_400_000


@dataclass
class Truth:
    """`cause` is None for a healthy server."""

    cause: str | None
    prefix: str | None = None
    stale_bytes: Callable[[], int] | None = None


def long_lived(servers: Deployment, keys: int, prefix: str = "user:") -> None:
    """Small keys, as a day of steady writes with a TTL of a day would have left them."""
    servers.send(("SET", f"{prefix}{key}", b"u" * 40, "PX", random.randrange(1, DAY_MS)) for key in range(keys))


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
        self.began, self.done = time.monotonic(), threading.Event()

    def due(self, ago_s: float = 0) -> int:
        return max(0, int((time.monotonic() - self.began - ago_s) * self.rate))

    def run(self) -> None:
        written, value, ttl = 0, b"v" * self.size, ["EX", str(self.ttl_s)] if self.ttl_s else []
        while not self.done.wait(0.05):
            due = self.due()
            self.servers.send(("SET", f"{self.prefix}{key}", value, *ttl) for key in range(written, due))
            written = due

    def stale_bytes(self) -> int:
        """No key stays stale here for longer than three minutes."""
        assert self.ttl_s
        keys = range(self.due(self.ttl_s + 180), self.due(self.ttl_s))
        return stored_bytes(self.servers, [f"{self.prefix}{key}" for key in keys])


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
    long_lived(servers, 50_000 * len(servers.nodes))
    with writing(servers, "page:", 300 * len(servers.nodes), 4000, 5) as writer:
        time.sleep(130)
        yield Truth("stale-keys", "page:*", writer.stale_bytes)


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
