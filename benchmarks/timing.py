"""Time bestpoint beside a peer, in one run."""

import time
import tracemalloc


def seconds(call, *, budget=1.0):
    """The best time of `call` once warm, repeated for about `budget` seconds. A slow call runs once."""
    times = []
    while sum(times) < budget or (len(times) < 3 and sum(times) < 8 * budget):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def extra_bytes(call):
    """The most memory that `call` holds at once."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def duration(value):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if value >= size:
            return f"{value / size:.3g} {unit}"
    return f"{value * 1e9:.3g} ns"


def row(*cells):
    print("|", " | ".join(str(cell) for cell in cells), "|", flush=True)


def header(*titles):
    titles = titles or ("case", "bestpoint", "peer", "peer's time", "speed-up", "target")
    print()
    row(*titles)
    row(*["---"] * len(titles))


def race(case, ours, peer_name, peer, target="", *, budget=1.0):
    """Print one row of the default table, and return the speed-up."""
    mine, theirs = seconds(ours, budget=budget), seconds(peer, budget=budget)
    row(case, duration(mine), peer_name, duration(theirs), f"{theirs / mine:,.1f}x", target)
    return theirs / mine
