"""Applications with drawn habits, which play on a real server at a TTL and a traffic of one's choice."""

import itertools
import math
import random
from dataclasses import dataclass

from servers import Node

# A tick's requests are one script, so that a hundred servers can be driven from one core.
STEP = """
local habit, prefix, ttl, value = ARGV[1], ARGV[2], ARGV[3], string.rep('v', tonumber(ARGV[4]))
for name in string.gmatch(ARGV[5], '%d+') do redis.call('SET', prefix .. name, value, 'PX', ttl) end
for name in string.gmatch(ARGV[6], '%d+') do
    local key = prefix .. name
    if redis.call('STRLEN', key) == 0 then
        if habit ~= 'written-ahead' then redis.call('SET', key, value, 'PX', ttl) end
    elseif habit == 'renewed' or habit == 'sessions' then
        redis.call('PEXPIRE', key, ttl)
    end
end
"""
KINDS = ["flat", "steep", "logins", "sessions", "several", "lru", "lfu", "several-lru"]
PREFIXES = ["page:", "user:", "quote:"]


@dataclass(frozen=True)
class Habit:
    kind: str
    prefix: str
    names: int
    skew: float
    reads: float
    # Of `written-ahead` and `sessions`; a session is used for `used_s`.
    writes: float
    used_s: float
    ttl_s: float
    size: int


@dataclass(frozen=True)
class Application:
    kind: str
    habits: list[Habit]
    policy: str
    # 0 for none.
    maxmemory: int
    has_replica: bool


def draw(seed: int) -> Application:
    """Seeds in a row go through every kind."""
    chance, kind = random.Random(seed), KINDS[seed % len(KINDS)]
    is_limited = kind.endswith(("lru", "lfu"))
    first = {"logins": "renewed", "sessions": "sessions"}.get(kind, "cache-aside")
    others = chance.sample(["cache-aside", "renewed", "sessions", "written-ahead"], 2) if kind == "several" else []
    habits = []
    for habit, prefix in zip([first, *others, *["cache-aside"] * (kind == "several-lru")], PREFIXES, strict=False):
        skew = chance.uniform(*{"flat": (0.3, 0.95), "steep": (1.05, 1.3)}.get(kind, (0.6, 1.15)))
        reads = chance.uniform(150, 400) / (1.5 if kind.startswith("several") else 1)
        habits.append(
            Habit(
                kind=habit,
                prefix=prefix,
                names=round(math.exp(chance.uniform(math.log(6000 if is_limited else 3000), math.log(60_000)))),
                skew=skew,
                reads=reads,
                writes=reads * chance.uniform(0.15, 0.4) if habit in ("sessions", "written-ahead") else 0,
                used_s=chance.uniform(4, 20),
                ttl_s=chance.choice([3600, 86_400]) if is_limited else chance.randint(15, 36),
                size=chance.randint(3000, 9000),
            )
        )
    limit = round(chance.uniform(0.6, 1.0) * sum(habit.size for habit in habits) * 2500) if is_limited else 0
    policy = "allkeys-lfu" if kind == "lfu" else "allkeys-lru"
    return Application(kind, habits, policy, limit, has_replica=not is_limited and chance.random() < 0.4)


class Player:
    """One habit's requests, which arrive by chance."""

    def __init__(self, habit: Habit, ttl_times: float, traffic: float, seed: int) -> None:
        self.habit, self.traffic, self.chance = habit, traffic, random.Random(seed)
        self.ttl_ms = round(1000 * habit.ttl_s * ttl_times)
        self.weights = list(itertools.accumulate((rank + 1) ** -habit.skew for rank in range(habit.names)))
        self.sessions = 0

    def count(self, rate: float, seconds: float) -> int:
        count, left = 0, rate * self.traffic * seconds
        while (left := left - self.chance.expovariate(1)) > 0:
            count += 1
        return count

    def play(self, node: Node, script: str, seconds: float) -> None:
        habit = self.habit
        writes, reads = self.count(habit.writes, seconds), self.count(habit.reads, seconds)
        if habit.kind == "sessions":
            written = list(range(self.sessions, self.sessions + writes))
            self.sessions += writes
            in_use = range(self.sessions)[-round(habit.writes * self.traffic * habit.used_s) :]
            read = self.chance.choices(in_use, k=reads) if in_use else []
        else:
            written, read = (
                self.chance.choices(range(habit.names), cum_weights=self.weights, k=k) for k in (writes, reads)
            )
        names = (" ".join(map(str, some)) for some in (written, read))
        node.call("EVALSHA", script, 0, habit.kind, habit.prefix, self.ttl_ms, habit.size, *names)
