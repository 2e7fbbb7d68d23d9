"""A check of the places where we override Numba's internals, which a new Numba may rename."""

import numba


def require_hook(owner: object, name: str) -> None:
    if not hasattr(owner, name):
        raise ImportError(
            f"playout does not work with Numba {numba.__version__}, which lacks {name} in"
            f" {owner!r}; install playout again to get a version that fits"
        )


def hooks_into_numba[Class: type](subclass: Class) -> Class:
    """Fail if a method marked with `override` overrides nothing, as Numba would never call it."""
    for name, member in vars(subclass).items():
        if getattr(member, "__override__", False):
            require_hook(subclass.__base__, name)
    return subclass
