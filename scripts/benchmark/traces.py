"""Writes the traces that the peer reads, and the Twitter-format CSV that both read."""

from pathlib import Path

import numpy
from numpy.typing import NDArray

Names = NDArray[numpy.int64]

POPULATION = 1_000_000


def zipf(count: int, population: int = POPULATION) -> Names:
    """Names with the popularity of the `hot` and `evict` workloads."""
    weights = numpy.cumsum(1 / numpy.arange(1, population + 1))
    names: Names = numpy.searchsorted(weights, numpy.random.default_rng(1).random(count) * weights[-1])
    return names


def uniform(count: int, names: int) -> Names:
    return numpy.random.default_rng(1).integers(names, size=count)


def distinct(count: int) -> Names:
    return numpy.arange(count)


def write_binary(path: Path, names: Names) -> Path:
    """The `oracleGeneral` format. Every object has size 1, so a cache's size is its number of keys."""
    records = numpy.zeros(len(names), dtype=[("time", "<u4"), ("id", "<u8"), ("size", "<u4"), ("next", "<i8")])
    records["time"], records["id"], records["size"], records["next"] = distinct(len(names)) // 50_000, names + 1, 1, -1
    records.tofile(path)
    return path


def write_twitter_csv(path: Path, rows: int) -> Path:
    """The traffic of the `hot` workload: 50,000 rows a second, a tenth of them writes."""
    with path.open("w") as file:
        for row, name in enumerate(zipf(rows).tolist()):
            operation = "set,60" if row % 10 == 0 else "get,0"
            key = f"q:q:{name * 2654435761 % 2**48:016x}"
            file.write(f"{row // 50_000},{key},20,{100 + name % 200},{row % 50},{operation}\n")
    return path
