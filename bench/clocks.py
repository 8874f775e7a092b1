"""CPU time, which other work on the machine changes far less than it does wall time."""

import resource
import time


def _children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(call):
    """CPU seconds, with those of the processes that it runs, and what the call returned."""
    children, start = _children_seconds(), time.process_time()
    result = call()
    own = time.process_time() - start
    return own + _children_seconds() - children, result


def fastest(call, seconds=0.3):
    """CPU seconds of the quickest call in about this long. It makes at least two."""
    times = [timed(call)[0]]
    end = time.process_time() + seconds
    while len(times) < 2 or time.process_time() < end:
        times.append(timed(call)[0])
    return min(times)
