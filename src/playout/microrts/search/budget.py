"""Spending a budget of playouts or time in slices, so that Python keeps the clock and Ctrl-C."""

import math
import time
from collections.abc import Callable

from playout.runtime.workers import check_not_stopped

MAX_PLAYOUTS = 10**9
_LONGEST_SLICE = 0.1  # seconds
_FIRST_SLICE_WORK = 10**7  # unit-cycles: about that long, when no clock is running


def spend(run: Callable[[int], object], playouts: int, deadline: float, work: int) -> int:
    """Call `run(count)` until `playouts` are done or `time.monotonic()` nears `deadline`.

    `work` is a playout's units times its cycles. At least one playout is run, if any is allowed.
    Returns how many were run.
    """
    started = time.monotonic()
    done = 0
    count = 1 if deadline < math.inf else max(1, _FIRST_SLICE_WORK // max(work, 1))
    while done < playouts and count > 0:
        count = min(count, playouts - done)
        check_not_stopped()
        run(count)
        done += count
        now = time.monotonic()
        affordable = min((deadline - now) / 2, _LONGEST_SLICE) * done / max(now - started, 1e-9)
        count = int(affordable) if deadline < math.inf else math.ceil(affordable)
    return done
