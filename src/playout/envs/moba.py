"""The MOBA as Gymnasium environments."""

import copy
from collections.abc import Sized
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from playout.envs.rows import SELF, opponents_by_row, rows_by_game
from playout.envs.single import SingleEnv
from playout.envs.vector import GamesEnv
from playout.formats.pictures import draw_moba
from playout.mdp.acting import as_actor
from playout.moba import batch, data
from playout.moba.duels import SCRIPT
from playout.moba.simulator import HERO
from playout.runtime.errors import InputError, choose_name
from playout.runtime.memory import Array
from playout.runtime.rng import fill_seeds

_FEATURE_BOUND = 10.0  # features are from about -1 to 1


class MobaVectorEnv(GamesEnv):
    """Many games. `opponent` is "scripted", "self" or a policy, and `heroes` are the two sides'.

    The game is the same from either side, so an agent with an opponent is always the first.
    """

    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponent: Any = SCRIPT,
        heroes: tuple[str, str] = (HERO, HERO),
        autoreset_mode: Any = "next-step",
        render_mode: str | None = None,
    ) -> None:
        if isinstance(heroes, str) or not isinstance(heroes, Sized) or len(heroes) != 2:
            raise InputError(f"expected the names of two heroes, not {heroes!r}")
        opponents = [
            choose_name("opponent", each, (SCRIPT, SELF)) if isinstance(each, str) else each
            for each in opponents_by_row(opponent, num_envs)
        ]
        super().__init__(rows_by_game(opponents), autoreset_mode, render_mode)
        self._side_of_row = np.concatenate([range(len(rows)) for rows in self._rows])
        self._policies: dict[int, tuple[Any, list[int]]] = {}  # each with the games that it plays
        for game, rows in enumerate(self._rows):
            if (policy := opponents[rows[0]]) not in (SELF, SCRIPT):
                actor = as_actor(policy, data.ACTIONS)
                self._policies.setdefault(id(policy), (actor, []))[1].append(game)
        self._first = batch.new_games(1, heroes)
        self._games = self._first.repeat(len(self._rows), axis=0)
        self._luck = np.zeros((len(self._rows), 1), np.int64)  # counts on from each game's seed
        self._has_ended = np.ones(len(self._rows), bool)
        shape = (data.FEATURES,)
        self.single_observation_space = Box(-_FEATURE_BOUND, _FEATURE_BOUND, shape, np.float32)
        self.single_action_space = _MaskedDiscrete(data.ACTIONS)
        self.action_space = MultiDiscrete(np.full(self.num_envs, data.ACTIONS))

    def _begin(self, game: int, seed: int, **starts: Any) -> None:
        self._games[game], self._luck[game], self._has_ended[game] = self._first, seed >> 1, False

    def _step(self, actions: Array) -> tuple[Array, Array, Array, dict[str, Any], bool]:
        if actions.min() < 0 or actions.max() >= data.ACTIONS:
            raise InputError(f"an action must be from 0 to {data.ACTIONS - 1}")
        games, rows = self._games, (self._game_of_row, self._side_of_row)
        both, luck = np.full((len(games), 2), data.SCRIPTED), np.empty((len(games), 2), np.int64)
        both[rows] = actions[:, 0]
        for actor, own in self._policies.values():
            seen = batch.observe(games[own], 1), batch.masks(games[own], 1)
            both[own, 1] = actor(*seen, np.random.default_rng(self._luck[own, 0]))
        self._luck += batch.LUCK_COLUMNS
        fill_seeds(0, (self._luck + np.arange(batch.LUCK_COLUMNS)).ravel(), luck.reshape(-1))
        before, is_on = batch.leads(games), ~self._has_ended[self._game_of_row]
        _, is_over, _ = batch.step(games, both, luck.view(np.uint64))
        self._has_ended |= is_over | (batch.records(games)["step"] >= data.MAX_STEPS)
        terminated = is_over[self._game_of_row] & is_on
        truncated = self._has_ended[self._game_of_row] & is_on & ~terminated
        rewards = (batch.leads(games) - before)[rows] * is_on
        scores = abs(self._side_of_row - batch.scores(games)[self._game_of_row])
        return rewards, terminated, truncated, {"score": scores}, bool(self._has_ended.any())

    def _by_row(self, describe: Any) -> Array:
        rows = describe(self._games, 0)[self._game_of_row]
        if (seconds := np.flatnonzero(self._side_of_row)).size:
            rows[seconds] = describe(self._games[self._game_of_row[seconds]], 1)
        return rows

    def _observe(self, rows: Array | None) -> Array:
        observations = self._by_row(batch.observe)
        return observations if rows is None else observations[rows]

    def _masks(self) -> Array:
        return self._by_row(batch.masks)

    def _picture(self, game: int) -> Any:
        return draw_moba(self._games[game : game + 1])

    def _save(self) -> Any:
        return copy.deepcopy((self._games, self._luck, self._has_ended))

    def _restore(self, games: Any) -> None:
        self._games, self._luck, self._has_ended = copy.deepcopy(games)


class _MaskedDiscrete(Discrete):
    """`sample` also takes a mask of flags, as the environments give it."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return super().sample(None if mask is None else np.asarray(mask, np.int8), probability)


class MobaEnv(SingleEnv):
    """One game. It takes the options of `MobaVectorEnv`."""

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        options |= {"autoreset_mode": "disabled", "render_mode": render_mode}
        super().__init__(MobaVectorEnv(1, **options))
