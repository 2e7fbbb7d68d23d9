"""The bots that are compiled policies. In a game they never leave the kernel."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from playout.microrts.bots.protocol import Bot
from playout.microrts.engine.issue import ORDER
from playout.microrts.engine.position import Order
from playout.microrts.engine.setting import Setting
from playout.microrts.engine.state import State, check_player
from playout.microrts.engine.table import UnitTable
from playout.microrts.models.unit_network import Model
from playout.microrts.policies import controller
from playout.microrts.policies.roles import owned_types
from playout.microrts.policies.rush_roles import check_rush_can_play, rush_roles
from playout.microrts.policies.stochastic import UNIFORM, compile_policy
from playout.runtime.memory import Array, Bytes, allocate, view
from playout.runtime.rng import check_seed, new_rng
from playout.runtime.threads import Guarded, exclusive

_NO_POLICY = compile_policy(UNIFORM)


@dataclass(frozen=True, eq=False)
class Program:
    """What a compiled bot does. It holds nothing of any game, so bots and threads share it."""

    kind: int  # of CONTROLLER
    policy: Bytes = field(default_factory=lambda: _NO_POLICY)
    models: tuple[Model, ...] = ()  # those in `policy`
    soldier: str | None = None  # what a rush trains

    def check_fits(self, table: UnitTable) -> None:
        for model in self.models:
            model.check_fits(table)

    def check_can_play(self, start: State, player: int) -> None:
        self.check_fits(start.table)
        if self.soldier:
            check_rush_can_play(start.table, owned_types(start, player), self.soldier)

    def new_controller(self, start: State, player: int, buffer: Bytes | None = None) -> Bytes:
        """A CONTROLLER record for one player of games from a state, which has yet to be reset."""
        buffer = (
            allocate(controller.CONTROLLER.itemsize, zeroed=False) if buffer is None else buffer
        )
        header = view(buffer, controller.CONTROLLER)[0]
        header["kind"] = self.kind
        if self.soldier:
            header["rush"] = rush_roles(start.table, owned_types(start, player), self.soldier)
        return buffer


class CompiledBot(Guarded, Bot):
    """A random bot, a rush or a model's policy.

    A rush remembers its goals. It forgets them when it is shown another game, the other player or
    an earlier cycle. It matches Java exactly if `decide` or `observe` is called once in each cycle.
    """

    def __init__(self, program: Program, name: str) -> None:
        self.program, self.name = program, name
        self.programs = (program,)
        self.reset(0)

    @exclusive
    def reset(self, seed: int) -> None:
        self._seed = check_seed(seed)
        self._game: tuple[Setting, int] | None = None
        self._time = 0

    @exclusive
    def decide(self, state: State, player: int, deadline: float | None = None) -> list[Order]:
        rules, policy = state.setting.rules, self.program.policy
        with state.lock:
            self._follow(state, check_player(player))
            records = np.empty(state.record["slots"], ORDER)
            count = controller.decide(
                rules, state.buffer, int(player), policy, self._controller, records
            )
        return state.setting.decode(records[:count])

    def observe(self, state: State, player: int) -> None:
        self.decide(state, player)

    def _follow(self, state: State, player: int) -> None:
        time = state.time
        if self._game != (state.setting, player) or time < self._time:
            rng = self._random_state() if self._game else new_rng(self._seed)
            self.program.check_can_play(state, player)
            self._controller = self.program.new_controller(state, player)
            controller.reset(self._controller, state.buffer, rng)
        self._game, self._time = (state.setting, player), time

    def _random_state(self) -> Array:
        return view(self._controller, controller.CONTROLLER)["scratch"]["rng"]["counter"].copy()

    @exclusive
    def __deepcopy__(self, memo: object) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = {
            **self.__dict__,
            "_controller": self._controller.copy() if self._game else None,
        }
        del twin.__dict__["_lock"]
        return twin
