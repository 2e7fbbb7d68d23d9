"""MicroRTS-Py's vector environment, for the scripts and weights that were made with it."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box, MultiDiscrete

from playout.envs.batch import Batch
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
from playout.envs.rows import MAX_ROWS, SELF, as_actions
from playout.microrts.engine import grid_actions
from playout.microrts.engine.encoding import Encoding
from playout.microrts.engine.state import State
from playout.microrts.engine.table import standard_table
from playout.runtime.errors import InputError, whole_number
from playout.runtime.memory import Array
from playout.runtime.threads import exclusive

CHANNELS = 29
_CHANNELS_WITHOUT_TERRAIN = 27


class MicroRTSGridModeVecEnv(VecEnv):
    """It has MicroRTS-Py's arguments and arrays, and what Stable-Baselines3's wrappers call.

    Args:
        num_selfplay_envs: The slots of self-play, two for each game. They come first.
        num_bot_envs: The slots in which an agent is player 0 against a bot.
        partial_obs: Whether there is fog of war, which adds two channels.
        max_steps: A game ends after so many cycles.
        render_theme, frame_skip, autobuild, jvm_args: Ignored.
        ai2s: For each bot game, one of `microrts_ai`, a spec or a bot.
        map_paths: One map, or one for each slot, all of one size. A path under maps/ that is not
            here is one of microRTS's.
        reward_weight: The weights of the six rewards that `rfs` names.
        cycle_maps: Maps that games take in turn as they start again.
        channels: 29, or 27 for the observations of releases up to 0.6.1.
        seed: The bots' seeds follow from it.

    Raises:
        InputError: If an argument is wrong, or a map cannot be found.
    """

    def __init__(
        self,
        num_selfplay_envs: int,
        num_bot_envs: int,
        partial_obs: bool = False,
        max_steps: int = MAX_STEPS,
        render_theme: int = 2,
        frame_skip: int = 0,
        ai2s: Sequence[Any] = (),
        map_paths: Maps = DEFAULT_MAPS,
        reward_weight: Weights = DEFAULT_WEIGHTS,
        cycle_maps: Maps = (),
        autobuild: bool = True,
        jvm_args: Sequence[str] = (),
        *,
        channels: int = CHANNELS,
        seed: int | None = None,
    ) -> None:
        self.num_selfplay_envs = whole_number("num_selfplay_envs", num_selfplay_envs, 0, MAX_ROWS)
        self.num_bot_envs = whole_number("num_bot_envs", num_bot_envs, 0, MAX_ROWS)
        slots = whole_number("num_envs", num_selfplay_envs + num_bot_envs, 1, MAX_ROWS)
        if len(ai2s) != num_bot_envs:
            raise InputError(f"ai2s needs {num_bot_envs} bots, one a bot game, not {len(ai2s)}")
        if channels not in (_CHANNELS_WITHOUT_TERRAIN, CHANNELS):
            raise InputError(f"channels is {CHANNELS} or {_CHANNELS_WITHOUT_TERRAIN}")
        first, later = load_maps(map_paths, cycle_maps, slots)
        super().__init__(first, partial_obs, reward_weight, seed)
        self.max_steps = max_steps
        self.frame_skip = frame_skip
        self.render_theme = render_theme
        self.ai2s = ai2s
        self.map_paths = map_paths
        self.cycle_maps = cycle_maps
        encoding = Encoding(
            standard_table(),
            self.width,
            self.height,
            self.partial_obs,
            is_grid=True,
            has_terrain=channels == CHANNELS,
        )
        self._batch = Batch(
            first,
            [SELF] * num_selfplay_envs + as_bots(ai2s),
            encoding,
            self.reward_weight,
            max_steps,
        )
        for start in dict.fromkeys(first + later):
            self._batch.check_fits(start)
        self._maps = [first[rows[0]] for rows in self._batch.rows]
        self._later_maps = deque(later)
        self._actions: Array | None = None
        self._describe(encoding)
        self._restart(range(len(self._maps)))

    def _describe(self, encoding: Encoding) -> None:
        groups = encoding.groups
        self.observation_space = Box(0, 1, encoding.observation_shape, np.int32)
        self.action_space_dims = list(grid_actions.SIZES)
        self.action_plane_space = MultiDiscrete(self.action_space_dims)
        self.action_space = MultiDiscrete(self.action_space_dims * self.height * self.width)
        self.num_planes = [len(names) for key, names in groups.items() if names and key != "fog"]
        self.num_planes += [1] * len(groups["fog"])

    def _restart(self, games: Iterable[int]) -> None:
        self._may_have_ended = True  # if a bot fails to start
        for game in games:
            self._batch.begin(game, self._maps[game], 0, self._next_seed())
        self._may_have_ended = False

    def _restart_ended(self) -> None:
        games = np.flatnonzero(self._batch.has_ended).tolist()
        for game in games if self._later_maps else ():
            self._maps[game] = self._later_maps[0]
            self._later_maps.rotate(-1)
        self._restart(games)

    @exclusive
    def reset(self) -> Array:
        """Start every game again. Returns [slots, height, width, channels] of int32."""
        self._restart(range(len(self._maps)))
        return self._batch.observe()

    @exclusive
    def get_action_mask(self) -> Array:
        """[slots, cells, 78] of int32: the legal values of each of an action's seven parts."""
        return self._batch.masks()

    @property
    def source_unit_mask(self) -> Array:
        """[slots, cells] of int32: where the agent has a free unit."""
        return self.get_action_mask()[:, :, 0].copy()

    @exclusive
    def step_async(self, actions: Any) -> None:
        """Take the next step's actions: [slots, cells, 7] whole numbers, grouped in any way.

        They may be held as floats. Another shape, or a fraction, raises `InputError`.
        """
        shape = self.num_envs, self.height * self.width, grid_actions.PARTS
        self._actions = as_actions(actions, shape, allows_floats=True)

    @exclusive
    def step_wait(self) -> VecStep:
        """Play a cycle. A game that ends starts again, and shows its first observation.

        Returns:
            The observations, as from `reset`; the rewards, [slots]; whether each game ended,
            [slots]; and for each slot a dict whose "raw_rewards" are the six before weighting.

        Raises:
            InputError: If no actions were given, or a free unit's product is no type's number.
        """
        if self._actions is None:
            raise InputError("call step_async() first")
        if self._may_have_ended:  # it was closed, or its last step was interrupted
            self._restart_ended()
        self._may_have_ended = True
        (by_kind, _, terminated, truncated), ended = self._batch.step(self._actions)
        if ended:
            self._restart_ended()
        self._may_have_ended = False
        return self._result(self._batch.observe(), by_kind, terminated | truncated)

    def _first_state(self) -> State:
        return self._batch.state(0)

    @exclusive
    def close(self) -> None:
        """End every game, and tell the bots. A later step starts new ones."""
        self._may_have_ended = True
        self._batch.close()


class MicroRTSGridModeSharedMemVecEnv(MicroRTSGridModeVecEnv):
    """`MicroRTSGridModeVecEnv` under the name of its quicker twin in MicroRTS-Py.

    Here there is no JVM to share memory with, so every array is new, and slots may differ in map.
    """
