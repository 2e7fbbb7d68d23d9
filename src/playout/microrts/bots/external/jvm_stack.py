"""The size of stack that the JVM is started with."""

import sys

_LARGEST_STACK = 2**28  # which stands for no limit


def stack_options() -> list[str]:
    """Options that leave the main thread its whole stack.

    On Linux, Java puts its guard pages as deep in that stack as its own threads' stacks go, which
    is 1 MB by default. Python knows nothing of them, so deep recursion would crash the process.
    """
    if sys.platform != "linux":
        return []
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_STACK)
    size = _LARGEST_STACK if limit == resource.RLIM_INFINITY else min(limit, _LARGEST_STACK)
    return [f"-Xss{size}"]
