"""The bots that are compiled policies. In a game they never leave the kernel."""

from typing import Any, Self

import numpy as np

from playout.microrts.bots.protocol import Bot
from playout.microrts.engine.issue import ORDER
from playout.microrts.engine.position import Order
from playout.microrts.engine.setting import Setting
from playout.microrts.engine.state import State, check_player
from playout.microrts.policies.controller import CONTROLLER, decide_orders, reset_buffer
from playout.microrts.policies.program import Program
from playout.runtime.memory import Array, view
from playout.runtime.rng import check_seed, new_rng
from playout.runtime.threads import Guarded, exclusive


class CompiledBot(Guarded, Bot):
    """A random bot, a rush, the script or a model's policy.

    A rush remembers its goals. It forgets them when it is shown another game, the other player or
    an earlier cycle. It matches Java exactly if `decide` or `observe` is called once in each cycle.
    """

    def __init__(self, program: Program, name: str) -> None:
        self.program = program
        self.name = name
        self.programs = (program,)
        self.reset(0)

    @exclusive
    def reset(self, seed: int) -> None:
        self._seed = check_seed(seed)
        self._game: tuple[Setting, int] | None = None
        self._time = 0

    @exclusive
    def decide(self, state: State, player: int, deadline: float | None = None) -> list[Order]:
        rules = state.setting.rules
        with state.lock:
            self._follow(state, check_player(player))
            records = np.empty(state.record["slots"], ORDER)
            count = decide_orders(rules, state.buffer, int(player), self._controller, records)
        return state.setting.decode(records[:count])

    def observe(self, state: State, player: int) -> None:
        self.decide(state, player)

    def _follow(self, state: State, player: int) -> None:
        time = state.time
        if self._game != (state.setting, player) or time < self._time:
            rng = self._random_state() if self._game else new_rng(self._seed)
            self.program.check_can_play(state, player)
            self._controller = self.program.new_controller(state, player)
            reset_buffer(self._controller, state.buffer, rng)
        self._game = (state.setting, player)
        self._time = time

    def _random_state(self) -> Array:
        return view(self._controller, CONTROLLER)["scratch"]["rng"]["counter"].copy()

    def __setstate__(self, values: dict[str, Any]) -> None:
        self.__dict__ = values
        if self._game:
            self.program.link(self._controller)

    @exclusive
    def __deepcopy__(self, memo: object) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = {
            **self.__dict__,
            "_controller": self._controller.copy() if self._game else None,
        }
        del twin.__dict__["_lock"]
        return twin
