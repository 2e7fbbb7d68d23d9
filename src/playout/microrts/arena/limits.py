"""When a game is drawn, when a bot forfeits it, and how much a bot sees."""

from dataclasses import dataclass

from playout.microrts.engine.layout import MAX_TIME
from playout.microrts.engine.state import State
from playout.runtime.errors import InputError, duration, whole_number

# The paper's limits.
MAX_CYCLES = 3000
IDLE_CYCLES = 300
HANG_SECONDS = 60.0
DEADLINE_SHARE = 100 / 120  # the competition asks for 100 ms, and forfeits above 120


@dataclass(frozen=True)
class Limits:
    max_cycles: int = MAX_CYCLES
    idle_cycles: int = IDLE_CYCLES  # since the last order other than a wait
    time_limit_ms: float | None = None  # for one decision
    hang_seconds: float = HANG_SECONDS  # for any call to a bot in another process
    fog: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "fog", bool(self.fog))
        for name in ("max_cycles", "idle_cycles"):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), 1, MAX_TIME))
        object.__setattr__(self, "hang_seconds", duration("hang_seconds", self.hang_seconds))
        if self.time_limit_ms is not None:
            object.__setattr__(self, "time_limit_ms", duration("time_limit_ms", self.time_limit_ms))

    def check_fits(self, start: State) -> None:
        if start.viewer is not None:
            raise InputError("a game cannot start from a view under fog, which lacks units")
        if start.time >= self.max_cycles:
            raise InputError(
                f"the state is at cycle {start.time}, so max_cycles must be above that"
            )
