"""The garbage collector, whose passes over Numba's objects can take a third of a short command."""

import atexit
import gc

_YOUNG_PASSES = 200  # more than importing takes


def put_off_full_passes() -> None:
    gc.set_threshold(*gc.get_threshold()[:2], _YOUNG_PASSES)


def skip_pass_at_exit() -> None:
    """Not where a user's code runs, which may count on that pass to close its files."""
    atexit.register(gc.freeze)
