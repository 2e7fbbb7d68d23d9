"""What the vector environments of both games share: seeds, resets and snapshots."""

import copy
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from playout.envs.guarded import GuardedEnv
from playout.envs.rows import as_actions
from playout.microrts.engine.layout import MAX_TIME
from playout.runtime.errors import InputError, choose_name, unknown_name, whole_number
from playout.runtime.memory import Array
from playout.runtime.rng import MAX_SEED, check_seed
from playout.runtime.threads import exclusive

METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 30}
_MODES = {mode.name.lower().replace("_", "-"): mode for mode in AutoresetMode}
_NO_LIMIT = -1  # as in `gymnasium.make`
_RESET_MASK = "reset_mask"

type Options = Mapping[str, Any] | None
type Step = tuple[Array, Array, Array, Array, dict[str, Any]]


class Snapshot(NamedTuple):
    """All that an environment's future depends on. It can be restored any number of times."""

    kind: tuple[Any, ...]
    games: Any
    generators: list[np.random.Generator]
    steps: Array


def as_options(options: Options) -> dict[str, Any]:
    """A copy of the options of `reset`."""
    if not isinstance(options, Mapping | None):
        raise InputError(f"the options of reset() must be a dict, not {options!r}")
    return dict(options or {})


def check_options(options: Options, known: tuple[str, ...]) -> dict[str, Any]:
    """A copy of the options of `reset`, if all are known."""
    given = as_options(options)
    for key in given:
        if key not in known:
            raise unknown_name("option of reset()", str(key), known)
    return given


class GamesEnv(GuardedEnv, VectorEnv):
    """A subclass has the games, and keeps `_has_ended` for each. `rows` lists each game's rows."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    START_OPTIONS: ClassVar[tuple[str, ...]] = ()  # those of `reset` that go to `_begin`
    _has_ended: Array

    def __init__(
        self,
        rows: list[range],
        autoreset_mode: AutoresetMode | str,
        render_mode: str | None,
        max_episode_steps: int | None,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            names = _MODES | {mode.value: mode for mode in AutoresetMode}
            autoreset_mode = names[choose_name("autoreset mode", autoreset_mode, names)]
        self.metadata = METADATA | {"autoreset_mode": autoreset_mode}
        self.render_mode = render_mode and choose_name("render mode", render_mode, ["rgb_array"])
        self.max_episode_steps = None
        if max_episode_steps not in (None, _NO_LIMIT):
            self.max_episode_steps = whole_number(
                "max_episode_steps", max_episode_steps, 1, MAX_TIME
            )
        self.num_envs = rows[-1].stop
        self._rows = rows
        self._mode = autoreset_mode
        self._game_of_row = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
        self._every_row = np.ones(self.num_envs, bool)
        self._may_have_ended = True
        self._steps = np.zeros(len(rows), np.int64)  # by game, if there is a limit on them
        self.generators: list[np.random.Generator] = []  # by game, for its episodes' seeds

    @cached_property
    def observation_space(self) -> Space[Any]:  # type: ignore[override]
        """Made when asked for, since its bounds take four times a batch's memory."""
        return batch_space(self.single_observation_space, self.num_envs)

    @cached_property
    def action_space(self) -> Space[Any]:  # type: ignore[override]
        """Its `sample` takes `info["action_mask"]`."""
        return batch_space(self.single_action_space, self.num_envs)

    @exclusive
    def reset(
        self, *, seed: int | Iterable[int | None] | None = None, options: Options = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start new episodes, and return the observations and the info.

        Args:
            seed: Environment i takes `seed + i`, or `seed[i]`. A game of self-play takes its first
                player's. The first seed is also that of `np_random`, from which a first reset
                with no seed draws.
            options: "reset_mask" is [num_envs] flags that pick the games. For microRTS, "map" and
                "seat" hold for these episodes only.

        Raises:
            InputError: If a seed or option is wrong or unknown. Nothing has then changed.
        """
        given = check_options(options, (*self.START_OPTIONS, _RESET_MASK))
        games = self._games_in(given.pop(_RESET_MASK, self._every_row))
        seeds = self._seeds(seed)
        starts = self._read_starts(given)
        super().reset(seed=next((each for each in seeds if each is not None), None))
        generators = list(self.generators) or self.np_random.spawn(len(self._rows))
        for game in games:
            if (own := seeds[self._rows[game][0]]) is not None:
                generators[game] = seeding.np_random(own)[0]
        return self._start(games, generators, starts)

    @exclusive
    def reset_from(
        self, generators: list[np.random.Generator], options: Options
    ) -> tuple[Array, dict[str, Any]]:
        """`reset` for an environment that wraps this one, and has a generator for each game."""
        starts = self._read_starts(check_options(options, self.START_OPTIONS))
        return self._start(range(len(self._rows)), generators, starts)

    def _start(
        self, games: Iterable[int], generators: list[np.random.Generator], starts: dict[str, Any]
    ) -> tuple[Array, dict[str, Any]]:
        self.closed = False
        self._may_have_ended = True  # if a bot fails to start
        for game in games:
            self._steps[game] = 0
            self._begin(game, int(generators[game].integers(MAX_SEED)), starts)
        self.generators = generators
        return self._observe(None), self._info({"action_mask": self._masks()})

    def _games_in(self, reset_mask: Any) -> list[int]:
        wanted = np.asarray(reset_mask)
        if wanted.shape != (self.num_envs,) or wanted.dtype != bool:
            raise InputError(f"reset_mask must be {self.num_envs} flags")
        if not (self.generators or wanted.all()):
            raise InputError("the first reset() must be of every environment")
        return np.unique(self._game_of_row[wanted]).tolist()

    def _seeds(self, seed: Any) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if not isinstance(seed, Iterable):
            seed = range(check_seed(seed), check_seed(seed) + self.num_envs)
        if len(seeds := list(seed)) != self.num_envs:
            raise InputError(f"{self.num_envs} environments need as many seeds, not {len(seeds)}")
        return [None if each is None else check_seed(each) for each in seeds]

    def step(self, actions: Any) -> Step:
        """Take one step in every game.

        Args:
            actions: Whole numbers in the shape of `action_space`, which may be split or flattened.

        Returns:
            The observations; the rewards, terminations and truncations, each [num_envs]; and the
            info, whose "action_mask" is that of `action_masks()`. All are new arrays.

        Raises:
            InputError: If an action has the wrong shape, type or range, or a reset is due.
        """
        observations, rewards, terminated, truncated, info = self.advance(actions)
        return observations, rewards, terminated, truncated, self._info(info)

    @exclusive
    def advance(self, actions: Any) -> Step:
        """`step`, but for the masks that Gymnasium wants beside each entry of the info."""
        self._check_is_reset()
        given = as_actions(actions, (self.num_envs, *(self.single_action_space.shape or ())))
        resting = self._ended_games() if self._may_have_ended else []
        if resting and self._mode == AutoresetMode.DISABLED:
            raise InputError(f"environment {self._rows[resting[0]][0]} has ended; call reset()")
        self._may_have_ended = True  # until it is known, in case of Ctrl-C
        rewards, terminated, truncated, info, has_any_ended = self._step(given)
        if self.max_episode_steps is not None:
            is_cut = self._cut_long_games(self.max_episode_steps, resting)
            truncated |= is_cut[self._game_of_row]
            has_any_ended |= bool(is_cut.any())
        self._restart(resting)
        if has_any_ended and self._mode == AutoresetMode.SAME_STEP:
            info |= self._finals(terminated | truncated, info)
            self._restart(self._ended_games())
        self._may_have_ended = has_any_ended
        info["action_mask"] = self._masks()
        return self._observe(None), rewards, terminated, truncated, info

    def _cut_long_games(self, limit: int, resting: list[int]) -> Array:
        """Count a step, and end the games that reach the limit, as Gymnasium's `TimeLimit` does."""
        self._steps += 1
        self._steps[resting] = 0
        is_cut = self._steps >= limit
        self._has_ended[is_cut] = True
        return is_cut

    def _check_is_reset(self) -> None:
        if not self.generators:
            raise InputError("call reset() first")

    def _ended_games(self) -> list[int]:
        return np.flatnonzero(self._has_ended).tolist()

    def _restart(self, games: list[int]) -> None:
        for game in games:
            self._steps[game] = 0
            self._begin(game, int(self.generators[game].integers(MAX_SEED)), {})

    def _finals(self, has_ended: Array, info: dict[str, Any]) -> dict[str, Any]:
        rows = np.flatnonzero(has_ended)
        last = np.full(self.num_envs, None)
        for row, observation in zip(rows, self._observe(rows), strict=True):
            last[row] = observation
        final = copy.deepcopy(info) | {f"_{key}": has_ended.copy() for key in info}
        flags = {"_final_obs": has_ended, "_final_info": has_ended.copy()}
        return {"final_obs": last, "final_info": final, **flags}

    def _info(self, entries: dict[str, Any]) -> dict[str, Any]:
        for key in [key for key in entries if key[0] != "_" and f"_{key}" not in entries]:
            entries[f"_{key}"] = self._every_row.copy()
        return entries

    @exclusive
    def action_masks(self) -> Array:
        """Flags, [*action_space.shape, actions], of what may be taken now. Every info has them."""
        self._check_is_reset()
        return self._masks()

    @exclusive
    def render(self) -> tuple[Array, ...] | None:
        """A [y, x, 3] frame for each environment, with no fog; None without a `render_mode`."""
        if self.render_mode is None:
            return None
        self._check_is_reset()
        return tuple(self._picture(game) for game in self._game_of_row.tolist())

    @exclusive
    def save_state(self) -> Snapshot:
        """A snapshot for `restore_state`. Before the first `reset`, it raises `InputError`."""
        self._check_is_reset()
        generators = copy.deepcopy(self.generators)
        return Snapshot(self._kind(), self._save(), generators, self._steps.copy())

    @exclusive
    def restore_state(self, snapshot: Snapshot) -> tuple[Array, dict[str, Any]]:
        """Go back to a snapshot, and return as `reset` does.

        It must be from this environment or one made like it, or else this raises `InputError`.
        """
        if not isinstance(snapshot, Snapshot) or snapshot.kind != self._kind():
            raise InputError("the snapshot is not from an environment like this one")
        self.closed = False
        self._may_have_ended = True
        self._restore(snapshot.games)
        self.generators = copy.deepcopy(snapshot.generators)
        self._steps = snapshot.steps.copy()
        return self._observe(None), self._info({"action_mask": self._masks()})

    @exclusive
    def close_extras(self, /, **_: Any) -> None:
        """End every game. `close` calls this, and `reset` may follow."""
        self.generators = []

    def _kind(self) -> tuple[Any, ...]:
        """What must agree for a snapshot to fit."""
        shape = self.single_observation_space.shape
        return type(self).__name__, self._rows, shape, self.max_episode_steps

    def _read_starts(self, options: dict[str, Any]) -> dict[str, Any]:
        return options

    def _begin(self, game: int, seed: int, starts: dict[str, Any]) -> None:
        raise NotImplementedError

    def _step(self, actions: Array) -> tuple[Array, Array, Array, dict[str, Any], bool]:
        """Rewards, terminations, truncations, info, and whether any game ends. Ended ones rest."""
        raise NotImplementedError

    def _observe(self, rows: Array | None) -> Array:
        raise NotImplementedError

    def _masks(self) -> Array:
        raise NotImplementedError

    def _picture(self, game: int) -> Array:
        raise NotImplementedError

    def _save(self) -> Any:
        raise NotImplementedError

    def _restore(self, games: Any) -> None:
        raise NotImplementedError
