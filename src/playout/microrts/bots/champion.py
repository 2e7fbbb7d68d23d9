"""The champion: it races plans in long playouts, and corrects their fights in short ones."""

import copy
import hashlib
import time
from functools import cache
from typing import Self

import numpy as np

from playout.microrts.bots.fog_memory import FogMemory, RememberingBot
from playout.microrts.bots.options import ChampionOptions
from playout.microrts.engine.position import Order, Position, Unit
from playout.microrts.engine.state import State, check_player
from playout.microrts.policies.script.plans import PLAIN
from playout.microrts.search.race import IN_FORCE, Race
from playout.microrts.search.sandbox import PLAYOUT_CYCLES, Sandbox, draw_seed
from playout.microrts.search.tactics import Tactics
from playout.runtime.memory import Array
from playout.runtime.rng import check_seed
from playout.runtime.threads import exclusive

_FIRST_SHARE = 0.8  # of a game's first decision, for finding a plan
_TACTICS_SHARE = 0.7  # of any decision, at most
_WON_SHARE = 0.1  # of what is left, for the race, while its plan wins against every opponent


class Champion(RememberingBot):
    """`playouts` is the number that the last decision ran."""

    always_decides = True
    programs = ()

    def __init__(self, options: ChampionOptions, name: str, portfolio: Array) -> None:
        self.options = options
        self.name = name
        self._portfolio = portfolio
        self.digest = hashlib.sha256(portfolio.tobytes()).hexdigest()
        self.playouts = 0
        self.reset(0)

    def load_kernels(self) -> None:
        """Compile or load them now, so that this takes nothing from a decision's time."""
        _rehearse()

    @exclusive
    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(check_seed(seed))
        self._fog_memory = FogMemory()
        self._player: int | None = None
        self._time = 0

    @exclusive
    def decide(self, state: State, player: int, deadline: float | None = None) -> list[Order]:
        """The orders for a player's free units, if it has any. `state` is left as it was."""
        budget = self.options.budget(time.monotonic(), deadline)
        player = check_player(player)
        state = self._fog_memory.complete(state, player)
        self.playouts = 0
        if state.viewer == player:  # so that to beat all that it knows of counts as a win
            state.record["sides"]["is_fogged"] = False
        if state.game_over:
            return []
        is_new = self._follow(state, player)
        sandbox = self._sandbox
        race = self._race
        cycles = self._sandbox.cycles
        limit = sandbox.limit(*budget)
        if is_new:
            race.run(state, player, sandbox.part_of(limit, _FIRST_SHARE))
        commands = sandbox.commands(state, player, race.plans, IN_FORCE, draw_seed(self._rng))
        if self.options.tactics:
            tactics = Tactics(sandbox, race, self._rng, state, commands)
            tactics.correct(sandbox.part_of(limit, _TACTICS_SHARE))
        orders = sandbox.orders(state, commands)
        race.run(state, player, sandbox.part_of(limit, _WON_SHARE) if race.is_won else limit)
        self.playouts = (sandbox.cycles - cycles) // PLAYOUT_CYCLES
        return orders

    def _follow(self, state: State, player: int) -> bool:
        """Start afresh on another map, seat or an earlier cycle, and return whether it did."""
        goes_on = (
            player == self._player and state.time >= self._time and self._sandbox.serves(state)
        )
        if not goes_on:
            self._sandbox: Sandbox = Sandbox(state)
            self._race = Race(self._portfolio, self.options.variants, self._sandbox, self._rng)
        self._sandbox.follow(state)
        self._player = player
        self._time = state.time
        return not goes_on

    @exclusive
    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__dict__ = copy.deepcopy(self.__dict__, memo)
        return twin


@cache
def _rehearse() -> None:
    """A decision in a duel, with budget enough to reach every kernel."""
    duel = tuple(Unit(player, "Worker", player, 2 * player, 0, 1, 0) for player in range(2))
    bot = Champion(ChampionOptions(playouts=1000), "", PLAIN[None])
    bot.decide(State(Position(3, 1, "000", (0, 0), duel)), 0)
