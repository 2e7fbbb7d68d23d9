"""The champion: it races plans in long playouts, and corrects their fights in short ones."""

import hashlib
import time
from typing import Self

import numpy as np

from playout.bots.options import ChampionOptions
from playout.bots.protocol import Bot
from playout.bots.recollection import Recollection
from playout.formats.maps import PAPER_MAPS, load_state
from playout.rts.position import Order
from playout.rts.state import State, check_player
from playout.runtime.memory import Array
from playout.runtime.rng import MAX_SEED, check_seed
from playout.strategy import tactics
from playout.strategy.race import IN_FORCE, Race
from playout.strategy.sandbox import PLAYOUT_CYCLES, Sandbox

_TACTICS_SHARE = 0.7  # of a decision's budget, at most
_WON_SHARE = 0.1  # of what is left, for a race that it wins against every opponent


class Champion(Bot):
    """`playouts` is the number that the last decision ran."""

    always_decides = True
    programs = ()

    def __init__(self, options: ChampionOptions, name: str, portfolio: Array) -> None:
        self.options, self.name, self._portfolio = options, name, portfolio
        self.digest = hashlib.sha256(portfolio.tobytes()).hexdigest()
        self.playouts = 0
        self.reset(0)

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(check_seed(seed))
        self._sandbox: Sandbox | None = None
        self._recollection = Recollection()
        self._player = self._time = 0

    def pregame(self, state: State, player: int) -> None:
        if state.viewer == player:
            Recollection().complete(state, player)  # to load its kernels

    def decide(self, state: State, player: int, deadline: float | None = None) -> list[Order]:
        started, player = time.monotonic(), check_player(player)
        if state.viewer == player:
            state = self._recollection.complete(state, player)
        if state.game_over:
            return []
        sandbox, is_new = self._follow(state, player)
        race, before = self._race, sandbox.cycles
        limit = sandbox.limit(*self.options.budget(started, deadline))
        if is_new:
            race.run(state, player, limit)
        seed = int(self._rng.integers(MAX_SEED))
        commands = sandbox.commands(state, player, race.plans, IN_FORCE, seed)
        if self.options.tactics:
            part = sandbox.part_of(limit, _TACTICS_SHARE)
            tactics.correct(sandbox, race, self._rng, state, commands, part)
        orders = sandbox.orders(state, commands)
        race.run(state, player, sandbox.part_of(limit, _WON_SHARE) if race.is_won else limit)
        self.playouts = (sandbox.cycles - before) // PLAYOUT_CYCLES
        return orders

    def _follow(self, state: State, player: int) -> tuple[Sandbox, bool]:
        sandbox = self._sandbox
        is_new = not (sandbox and sandbox.serves(state) and player == self._player and state.time >= self._time)
        if sandbox is None or is_new:
            sandbox = self._sandbox = Sandbox(state)
            self._race = Race(self._portfolio, sandbox, self._rng)
        sandbox.follow(state)
        self._player, self._time = player, state.time
        return sandbox, is_new
