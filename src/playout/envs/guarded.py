"""Environments that threads share."""

import copy
from typing import Any

from playout.runtime.threads import Guarded


class GuardedEnv(Guarded):
    """Threads take turns at its methods, and a copy or pickle is made between two calls."""

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            return copy.deepcopy(self.__dict__)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        twin = memo[id(self)] = object.__new__(type(self))
        with self.lock:
            twin.__dict__.update(copy.deepcopy(self.__dict__, memo))
        return twin
