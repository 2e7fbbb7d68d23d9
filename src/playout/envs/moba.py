"""The MOBA as Gymnasium environments."""

import copy
from collections.abc import Sized
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode

from playout.envs.rows import SELF, opponents_by_row, rows_by_game
from playout.envs.single import SingleEnv
from playout.envs.spaces import MaskedDiscrete
from playout.envs.vector import GamesEnv
from playout.moba import batch, data
from playout.moba.duels import SCRIPT
from playout.moba.simulator import HERO
from playout.report.pictures import draw_moba
from playout.runtime.errors import InputError, choose_name
from playout.runtime.memory import Array
from playout.runtime.rng import fill_seeds
from playout.simulators.acting import as_actor

_FEATURE_BOUND = 10.0  # features are from about -1 to 1


class MobaVectorEnv(GamesEnv):
    """Many games of the MOBA.

    Observations are [num_envs, features] of float32, actions [num_envs], and masks [num_envs,
    actions]. The game is the same from either side, so an agent with an opponent is the first.

    Args:
        num_envs: The number of agents. Each has a game of its own, except in self-play.
        opponent: "scripted", a policy, or a list with one for each environment. Two environments
            in a row with "self" are the two sides of one game.
        heroes: The names of the two sides' heroes.
        autoreset_mode: "next-step", "same-step" or "disabled", or Gymnasium's `AutoresetMode`.
        render_mode: "rgb_array", for `render`.
        max_episode_steps: A limit like Gymnasium's `TimeLimit`, beside the game's own.

    Raises:
        InputError: If an argument is wrong.
    """

    def __init__(
        self,
        num_envs: int = 1,
        *,
        opponent: Any = SCRIPT,
        heroes: tuple[str, str] = (HERO, HERO),
        autoreset_mode: AutoresetMode | str = "next-step",
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        if isinstance(heroes, str) or not isinstance(heroes, Sized) or len(heroes) != 2:
            raise InputError(f"expected the names of two heroes, not {heroes!r}")
        opponents = [
            choose_name("opponent", each, (SCRIPT, SELF)) if isinstance(each, str) else each
            for each in opponents_by_row(opponent, num_envs)
        ]
        super().__init__(rows_by_game(opponents), autoreset_mode, render_mode, max_episode_steps)
        self._side_of_row = np.concatenate([range(len(rows)) for rows in self._rows])
        self._policies: dict[int, tuple[Any, list[int]]] = {}  # each with the games that it plays
        for game, rows in enumerate(self._rows):
            if (policy := opponents[rows[0]]) not in (SELF, SCRIPT):
                actor = as_actor(policy, data.ACTIONS)
                self._policies.setdefault(id(policy), (actor, []))[1].append(game)
        self._first = batch.new_games(1, heroes)
        self._games = self._first.repeat(len(self._rows), axis=0)
        self._draws = np.zeros((len(self._rows), 1), np.int64)  # counts on from each game's seed
        self._has_ended = np.ones(len(self._rows), bool)
        shape = (data.FEATURES,)
        self.single_observation_space = Box(-_FEATURE_BOUND, _FEATURE_BOUND, shape, np.float32)
        self.single_action_space = MaskedDiscrete(data.ACTIONS)

    def _begin(self, game: int, seed: int, starts: dict[str, Any]) -> None:
        self._games[game] = self._first
        self._draws[game] = seed >> 1
        self._has_ended[game] = False

    def _step(self, actions: Array) -> tuple[Array, Array, Array, dict[str, Any], bool]:
        if actions.min() < 0 or actions.max() >= data.ACTIONS:
            raise InputError(f"an action must be from 0 to {data.ACTIONS - 1}")
        games = self._games
        rows = self._game_of_row, self._side_of_row
        both = np.full((len(games), 2), data.SCRIPTED)
        seeds = np.empty((len(games), 2), np.int64)
        both[rows] = actions[:, 0]
        for actor, own in self._policies.values():
            rng = np.random.default_rng(self._draws[own, 0])
            both[own, 1] = actor(batch.observe(games[own], 1), batch.masks(games[own], 1), rng)
        self._draws += batch.SEED_COLUMNS
        fill_seeds(0, (self._draws + np.arange(batch.SEED_COLUMNS)).ravel(), seeds.reshape(-1))
        before = batch.leads(games)
        is_on = ~self._has_ended[self._game_of_row]
        _, is_over, _ = batch.step(games, both, seeds.view(np.uint64))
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

    def _picture(self, game: int) -> Array:
        return np.array(draw_moba(self._games[game : game + 1]).convert("RGB"))

    def _save(self) -> Any:
        return copy.deepcopy((self._games, self._draws, self._has_ended))

    def _restore(self, games: Any) -> None:
        self._games, self._draws, self._has_ended = copy.deepcopy(games)


class MobaEnv(SingleEnv):
    """One game of the MOBA, against the script or a policy.

    An observation is [features] of float32, an action is one number, and a mask is [actions]. The
    arguments and their errors are `MobaVectorEnv`'s.
    """

    def __init__(
        self,
        render_mode: str | None = None,
        *,
        opponent: Any = SCRIPT,
        heroes: tuple[str, str] = (HERO, HERO),
    ) -> None:
        vector = MobaVectorEnv(
            1,
            opponent=opponent,
            heroes=heroes,
            autoreset_mode=AutoresetMode.DISABLED,
            render_mode=render_mode,
        )
        super().__init__(vector)
