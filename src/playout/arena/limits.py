"""When a game is drawn, and when a bot forfeits it."""

from dataclasses import dataclass

from playout.rts.layout import MAX_TIME
from playout.rts.state import State
from playout.runtime.errors import InputError, whole_number

MAX_CYCLES, IDLE_CYCLES = 3000, 300  # the paper's
HANG_SECONDS = 60.0
DEADLINE_SHARE = 100 / 120  # the competition asks for 100 ms, and forfeits above 120


@dataclass(frozen=True)
class Limits:
    max_cycles: int = MAX_CYCLES
    idle_cycles: int = IDLE_CYCLES  # since the last order other than a wait
    time_limit_ms: float | None = None  # for one decision
    hang_seconds: float = HANG_SECONDS  # for any call to a bot in another process

    def __post_init__(self) -> None:
        whole_number("max_cycles", self.max_cycles, 1, MAX_TIME)
        whole_number("idle_cycles", self.idle_cycles, 1, MAX_TIME)
        for name in ("time_limit_ms", "hang_seconds"):
            if (value := getattr(self, name)) is not None and not 0 < value < MAX_TIME:
                raise InputError(f"{name} must be above 0 and below {MAX_TIME:,}, not {value}")

    def check_fits(self, start: State) -> None:
        if start.time >= self.max_cycles:
            raise InputError(
                f"the state is at cycle {start.time}, so max_cycles must be above that"
            )
