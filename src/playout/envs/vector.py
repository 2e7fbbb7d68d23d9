"""What the vector environments of both games share: seeds, resets and snapshots."""

import copy
from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from playout.envs.rows import as_actions
from playout.runtime.errors import InputError, choose_name
from playout.runtime.memory import Array
from playout.runtime.rng import MAX_SEED, check_seed

METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 30}
_MODES = {mode.name.lower().replace("_", "-"): mode for mode in AutoresetMode}


class Snapshot(NamedTuple):
    """All that an environment's future depends on. It can be restored any number of times."""

    kind: tuple[Any, ...]
    games: Any
    generators: list[np.random.Generator]


class GamesEnv(VectorEnv):
    """A subclass has the games, and keeps `_has_ended` for each. `rows` lists each game's rows."""

    _has_ended: Array
    _STARTS: ClassVar[tuple[str, ...]] = ()  # the options of `reset` that go to `_begin`

    def __init__(self, rows: list[range], autoreset_mode: Any, render_mode: str | None) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            names = _MODES | {mode.value: mode for mode in AutoresetMode}
            autoreset_mode = names[choose_name("autoreset mode", autoreset_mode, names)]
        self.metadata = METADATA | {"autoreset_mode": autoreset_mode}
        self.render_mode = render_mode and choose_name("render mode", render_mode, ["rgb_array"])
        self.num_envs, self._rows, self._mode = rows[-1].stop, rows, autoreset_mode
        self._game_of_row = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
        self._every_row, self._may_have_ended = np.ones(self.num_envs, bool), True
        self.generators: list[np.random.Generator] = []  # by game, for its episodes' seeds

    @cached_property
    def observation_space(self) -> Space[Any]:  # type: ignore[override]
        """Made when asked for, since its bounds take four times a batch's memory."""
        return batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, Any]:
        """Environment i takes `seed + i`, or `seed[i]`. The option `reset_mask` picks which."""
        options = options or {}  # PettingZoo's checker wants unknown ones to pass
        wanted = np.asarray(options.get("reset_mask", self._every_row))
        if wanted.shape != (self.num_envs,) or wanted.dtype != bool:
            raise InputError(f"reset_mask must be {self.num_envs} flags")
        if not (self.generators or wanted.all()):
            raise InputError("the first reset() must be of every environment")
        starts = self._read_starts({key: options[key] for key in self._STARTS if key in options})
        games, seeds = np.unique(self._game_of_row[wanted]).tolist(), self._seeds(seed)
        generators = self.generators or [seeding.np_random()[0] for _ in self._rows]
        for game in games:
            if (own := seeds[self._rows[game][0]]) is not None:
                generators[game] = seeding.np_random(check_seed(own))[0]
            self._begin(game, int(generators[game].integers(MAX_SEED)), **starts)
        self.generators = generators
        return self._observe(None), self._info(action_mask=self._masks())

    def _seeds(self, seed: Any) -> list[int | None]:
        if not isinstance(seed, Iterable):
            first = None if seed is None else check_seed(seed)
            return [None if first is None else first + row for row in range(self.num_envs)]
        if len(seeds := list(seed)) != self.num_envs:
            raise InputError(f"{self.num_envs} environments need as many seeds, not {len(seeds)}")
        return seeds

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        results = self.advance(actions)
        return *results[:4], self._info(**results[4])

    def advance(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """`step`, but for the masks that Gymnasium wants beside each entry of the info."""
        self._check_is_reset()
        given = as_actions(actions, (self.num_envs, *(self.single_action_space.shape or ())))
        resting = self._ended_games() if self._may_have_ended else []
        if resting and self._mode == AutoresetMode.DISABLED:
            raise InputError(f"environment {self._rows[resting[0]][0]} has ended; call reset()")
        self._may_have_ended = True  # until it is known, in case of Ctrl-C
        rewards, terminated, truncated, info, has_any_ended = self._step(given)
        self._restart(resting)
        if has_any_ended and self._mode == AutoresetMode.SAME_STEP:
            info |= self._finals(terminated | truncated, info)
            self._restart(self._ended_games())
        self._may_have_ended = has_any_ended
        info["action_mask"] = self._masks()
        return self._observe(None), rewards, terminated, truncated, info

    def _check_is_reset(self) -> None:
        if not self.generators:
            raise InputError("call reset() first")

    def _ended_games(self) -> list[int]:
        return np.flatnonzero(self._has_ended).tolist()

    def _restart(self, games: list[int]) -> None:
        for game in games:
            self._begin(game, int(self.generators[game].integers(MAX_SEED)))

    def _finals(self, has_ended: Array, info: dict[str, Any]) -> dict[str, Any]:
        rows, last = np.flatnonzero(has_ended), np.full(self.num_envs, None)
        for row, observation in zip(rows, self._observe(rows), strict=True):
            last[row] = observation
        final = copy.deepcopy(info) | {f"_{key}": has_ended.copy() for key in info}
        flags = {"_final_obs": has_ended, "_final_info": has_ended.copy()}
        return {"final_obs": last, "final_info": final, **flags}

    def _info(self, **entries: Any) -> dict[str, Any]:
        for key in [key for key in entries if key[0] != "_" and f"_{key}" not in entries]:
            entries[f"_{key}"] = self._every_row.copy()
        return entries

    def action_masks(self) -> Array:
        """Which actions each environment may take now. It is in every info too."""
        self._check_is_reset()
        return self._masks()

    def render(self) -> tuple[Array, ...] | None:
        """An RGB frame for each environment, with nothing hidden by fog."""
        if self.render_mode is None:
            return None
        self._check_is_reset()
        frames = [np.array(self._picture(game).convert("RGB")) for game in range(len(self._rows))]
        return tuple(frames[game] for game in self._game_of_row)

    def save_state(self) -> Snapshot:
        self._check_is_reset()
        return Snapshot(self._kind(), self._save(), copy.deepcopy(self.generators))

    def restore_state(self, snapshot: Snapshot) -> tuple[Array, dict[str, Any]]:
        """Go back to what this environment, or one made like it, saved. Returns as `reset` does."""
        if not isinstance(snapshot, Snapshot) or snapshot.kind != self._kind():
            raise InputError("the snapshot is not from an environment like this one")
        self._restore(snapshot.games)
        self.generators, self._may_have_ended = copy.deepcopy(snapshot.generators), True
        return self._observe(None), self._info(action_mask=self._masks())

    def close_extras(self, **_: Any) -> None:
        self.generators = []

    def _kind(self) -> tuple[Any, ...]:
        """What must agree for a snapshot to fit."""
        return type(self).__name__, self._rows, self.single_observation_space.shape

    def _read_starts(self, options: dict[str, Any]) -> dict[str, Any]:
        return options

    def _begin(self, game: int, seed: int, **starts: Any) -> None:
        raise NotImplementedError

    def _step(self, actions: Array) -> tuple[Array, Array, Array, dict[str, Any], bool]:
        """Rewards, terminations, truncations, info, and whether any game ends. Ended ones rest."""
        raise NotImplementedError

    def _observe(self, rows: Array | None) -> Array:
        raise NotImplementedError

    def _masks(self) -> Array:
        raise NotImplementedError

    def _picture(self, game: int) -> Any:
        raise NotImplementedError

    def _save(self) -> Any:
        raise NotImplementedError

    def _restore(self, games: Any) -> None:
        raise NotImplementedError
