"""Objects that several threads may call. Kernels release the GIL, so the threads take turns."""

from _thread import RLock
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Concatenate, Self, cast


class Lock(RLock):  # type: ignore[misc]
    """A reentrant lock. A deep copy or a pickle of its owner gets a new one."""

    __slots__ = ()

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        return type(self), ()


class Guarded:
    """An object with a `lock`, which its `exclusive` methods hold."""

    @property
    def lock(self) -> Lock:
        return self.__dict__.get("_lock") or self.__dict__.setdefault("_lock", Lock())


def exclusive[Owner: Guarded, **Arguments, Result](
    method: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Make a method wait until no other thread is in an exclusive method of its object."""

    @wraps(method)
    def in_turn(self: Owner, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with self.lock:
            return method(self, *arguments, **keywords)

    return cast(Callable[Concatenate[Owner, Arguments], Result], in_turn)


@contextmanager
def holding(*objects: object) -> Iterator[None]:
    """Hold the locks of those that are guarded. All threads take them in one order."""
    with ExitStack() as stack:
        for lock in sorted((each.lock for each in objects if isinstance(each, Guarded)), key=id):
            stack.enter_context(lock)
        yield
