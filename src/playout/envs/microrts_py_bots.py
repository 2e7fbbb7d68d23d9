"""MicroRTS-Py's environment of bots against bots, with which its league rates them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from playout.envs.microrts_py_base import (
    DEFAULT_MAPS,
    DEFAULT_WEIGHTS,
    MAX_STEPS,
    Maps,
    VecEnv,
    VecStep,
    Weights,
    as_bots,
    load_maps,
)
from playout.envs.rewards import REWARDS
from playout.envs.rows import MAX_ROWS
from playout.microrts.arena.limits import Limits
from playout.microrts.arena.seats import Seat
from playout.microrts.bots.external.java import as_in_microrts_py
from playout.microrts.bots.registry import BotLike, bot_factory, bot_name, check_bot
from playout.microrts.engine import fog
from playout.microrts.engine.layout import MAX_TIME
from playout.microrts.engine.position import Kind, Order
from playout.microrts.engine.state import State
from playout.microrts.engine.table import UnitTable
from playout.runtime.errors import InputError, whole_number
from playout.runtime.memory import Array, allocate
from playout.runtime.threads import exclusive

_REWARD_OF_KIND = {Kind.HARVEST: "gather", Kind.RETURN: "gather", Kind.ATTACK: "attack"}


class MicroRTSBotVecEnv(VecEnv):
    """Games between bots, a cycle at each step. Actions are ignored, and observations are ones.

    Args:
        ai1s: For each game, player 0, whose rewards these are: one of `microrts_ai`, a spec or a
            bot.
        ai2s: For each game, player 1.

    The other arguments and the errors are `MicroRTSGridModeVecEnv`'s.
    """

    def __init__(
        self,
        ai1s: Sequence[Any] = (),
        ai2s: Sequence[Any] = (),
        partial_obs: bool = False,
        max_steps: int = MAX_STEPS,
        render_theme: int = 2,
        map_paths: Maps = DEFAULT_MAPS,
        reward_weight: Weights = DEFAULT_WEIGHTS,
        autobuild: bool = True,
        jvm_args: Sequence[str] = (),
        *,
        seed: int | None = None,
    ) -> None:
        if len(ai1s) != len(ai2s):
            raise InputError(f"ai2s needs {len(ai1s)} bots, as ai1s has, not {len(ai2s)}")
        maps, _ = load_maps(map_paths, (), whole_number("num_envs", len(ai1s), 1, MAX_ROWS))
        super().__init__(maps, partial_obs, reward_weight, seed)
        self.ai1s = ai1s
        self.ai2s = ai2s
        self.max_steps = whole_number("max_steps", max_steps, 1, MAX_TIME)
        self.render_theme = render_theme
        self.map_paths = map_paths
        self.observation_space = Discrete(2)
        self.action_space = Discrete(2)
        limits = Limits(MAX_TIME, fog=self.partial_obs)
        pairs = zip(as_bots(ai1s), as_bots(ai2s), strict=True)
        self._games = [
            _Game(start, pair, limits, self.max_steps)
            for start, pair in zip(maps, pairs, strict=True)
        ]

    @exclusive
    def reset(self) -> Array:
        """Start every game again. Returns [games, 2] ones."""
        for game in self._games:
            game.begin(self._next_seed())
        return np.ones((self.num_envs, 2))

    def step_async(self, actions: Any) -> None:
        """It does nothing."""

    @exclusive
    def step_wait(self) -> VecStep:
        """Play a cycle, and return as `MicroRTSGridModeVecEnv.step_wait` does.

        A game that has ended starts again in the next step.
        """
        by_kind = np.zeros((self.num_envs, len(REWARDS)))
        for game, rewards in zip(self._games, by_kind, strict=True):
            if game.has_ended:
                game.begin(self._next_seed())
            game.step(rewards)
        done = np.array([game.has_ended for game in self._games])
        return self._result(np.ones((self.num_envs, 2)), by_kind, done)

    def _first_state(self) -> State:
        return self._games[0].state

    @exclusive
    def close(self) -> None:
        """End every game, and tell the bots. A later step starts new ones."""
        for game in self._games:
            game.end(None)


class _Game:
    def __init__(self, start: State, bots: Sequence[BotLike], limits: Limits, cycles: int) -> None:
        limits.check_fits(start)
        self.state = start
        self.has_ended = True
        self._start = start
        self._end_time = min(start.time + cycles, MAX_TIME)
        made = [as_in_microrts_py(check_bot(bot_factory(bot)())) for bot in bots]
        self._seats = [
            Seat(made[player], bot_name(bot), player, limits, is_refereed=False)
            for player, bot in enumerate(bots)
        ]

    def begin(self, seed: int) -> None:
        self.end(None)
        self.state = self._start.clone(seed)
        for seat in self._seats:
            sight = allocate(fog.sight_bytes(len(self.state.buffer)))
            fog.look(self.state.setting.rules, self.state.buffer, seat.player, sight, True)
            seat.begin(seed, self.state, sight)
        self.has_ended = False

    def step(self, rewards: Array) -> None:
        """Play a cycle, and add player 0's rewards, by kind."""
        state = self.state
        first, second = (seat.ask(state) for seat in self._seats)
        if first is not None and len(first):
            state.issue_records(first)
            for running in state.running_orders(since=state.time):
                if kind := _reward_for(running.order, state.table):
                    rewards[REWARDS.index(kind)] += 1
        if second is not None:
            state.issue_records(second)
        state.step()
        if state.game_over:  # to MicroRTS-Py, a draw is a loss
            rewards[REWARDS.index("win")] = 1 if state.winner == 0 else -1
        if state.game_over or state.time >= self._end_time:
            self.end(state.winner)

    def end(self, winner: int | None) -> None:
        if not self.has_ended:
            self.has_ended = True
            for seat in self._seats:
                seat.end(self.state, winner)


def _reward_for(order: Order, table: UnitTable) -> str | None:
    if order.product is None:
        return _REWARD_OF_KIND.get(order.kind)
    product = table[order.product]
    return "worker" if product.can_harvest else "soldier" if product.can_move else "building"
