"""Times one of libCacheSim's caches, such as FIFO or LRU, on one trace, and prints the timing as JSON.

usage: peer.py CACHE TRACE KEYS [PRELOAD]
"""

import json
import math
import sys
import time

import libcachesim  # type: ignore[import-not-found, import-untyped, unused-ignore]


def open_trace(path: str) -> libcachesim.TraceReader:
    if not path.endswith(".csv"):
        return libcachesim.TraceReader(path, libcachesim.TraceType.ORACLE_GENERAL_TRACE)
    # Sizes are ignored, so that the cache holds a number of keys here too.
    columns = libcachesim.ReaderInitParam(
        has_header=False, has_header_set=True, delimiter=",", obj_id_is_num=False, ignore_obj_size=True
    )
    columns.time_field, columns.obj_id_field, columns.obj_size_field = 1, 2, 4
    return libcachesim.TraceReader(path, libcachesim.TraceType.CSV_TRACE, columns)


def main() -> None:
    trace, keys = open_trace(sys.argv[2]), int(sys.argv[3])
    # A table with room from the start, so that it never has to grow.
    cache = getattr(libcachesim, sys.argv[1])(cache_size=keys, hashpower=math.ceil(math.log2(keys)) + 1)
    for preload in sys.argv[4:]:
        cache.process_trace(open_trace(preload))
    requests = trace.get_num_of_req()
    trace.reset()
    start = time.perf_counter()
    cache.process_trace(trace)
    seconds = time.perf_counter() - start
    stored = cache.get_n_obj()
    print(json.dumps({"seconds": seconds, "requests": requests, "mean_keys": stored, "peak_keys": stored}))


if __name__ == "__main__":
    main()
