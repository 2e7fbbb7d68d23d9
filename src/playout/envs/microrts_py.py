"""MicroRTS-Py's vector environment, for the scripts and weights that were made with it."""

from collections.abc import Sequence
from itertools import count, cycle
from pathlib import PurePosixPath
from typing import Any

import msgspec
import numpy as np
from gymnasium.spaces import Box, MultiDiscrete
from PIL import ImageOps

from playout.envs import grid_actions
from playout.envs.batch import Batch
from playout.envs.encoding import Encoding, reward_weights
from playout.envs.rows import MAX_ROWS, SELF, as_actions
from playout.envs.vector import METADATA
from playout.formats.archive import fetched_file
from playout.formats.maps import MAP_NAMES, load_state
from playout.formats.pictures import draw_state
from playout.formats.schema import table_doc
from playout.rts.state import State
from playout.rts.table import standard_table
from playout.runtime.errors import InputError, whole_number
from playout.runtime.files import as_list, as_path, exists
from playout.runtime.memory import Array
from playout.runtime.rng import MAX_SEED, check_seed, stream_seed

_REWARD_NAMES = (
    *("WinLoss", "ResourceGather", "ProduceWorker"),
    *("ProduceBuilding", "Attack", "ProduceCombatUnit"),
)
_CHANNELS_WITHOUT_TERRAIN, _CHANNELS = 27, 29
_FRAME_PIXELS = 640


class MicroRTSGridModeVecEnv:
    """It has MicroRTS-Py's arguments and arrays, and what Stable-Baselines3's wrappers call.

    `channels=27` gives the observations of releases up to 0.6.1. The arguments about Java and
    rendering are accepted, and do nothing.
    """

    metadata = METADATA | {"render.modes": ["rgb_array"], "video.frames_per_second": 150}
    render_mode = "rgb_array"

    def __init__(
        self,
        num_selfplay_envs: int,
        num_bot_envs: int,
        partial_obs: bool = False,
        max_steps: int = 2000,
        render_theme: int = 2,
        frame_skip: int = 0,
        ai2s: Sequence[Any] = (),
        map_paths: Any = ("maps/10x10/basesTwoWorkers10x10.xml",),
        reward_weight: Any = (0, 1, 0, 0, 0, 5),
        cycle_maps: Any = (),
        autobuild: bool = True,
        jvm_args: Sequence[str] = (),
        *,
        channels: int = _CHANNELS,
        seed: int | None = None,
    ) -> None:
        self.num_selfplay_envs = whole_number("num_selfplay_envs", num_selfplay_envs, 0, MAX_ROWS)
        self.num_bot_envs = whole_number("num_bot_envs", num_bot_envs, 0, MAX_ROWS)
        self.num_envs = whole_number("num_envs", num_selfplay_envs + num_bot_envs, 1, MAX_ROWS)
        if len(ai2s) != num_bot_envs:
            raise InputError(f"ai2s needs {num_bot_envs} bots, one a bot game, not {len(ai2s)}")
        if channels not in (_CHANNELS_WITHOUT_TERRAIN, _CHANNELS):
            raise InputError(f"channels is {_CHANNELS} or {_CHANNELS_WITHOUT_TERRAIN}")
        self.partial_obs, self.max_steps, self.frame_skip = bool(partial_obs), max_steps, frame_skip
        self.render_theme, self.ai2s, self.map_paths = render_theme, ai2s, map_paths
        self.reward_weight, self.cycle_maps = reward_weights(reward_weight), cycle_maps
        first, later = _load_maps(map_paths, cycle_maps, self.num_envs)
        self.height, self.width, table = first[0].height, first[0].width, standard_table()
        frame = table, self.width, self.height, self.partial_obs, self.reward_weight
        encoding = Encoding(*frame, is_grid=True, has_terrain=channels == _CHANNELS)
        bots = [
            each if hasattr(each, "decide") or not callable(each) else each(table) for each in ai2s
        ]
        self._batch = Batch(first, [SELF] * num_selfplay_envs + bots, encoding, max_steps)
        for start in dict.fromkeys(first + later):
            self._batch.check_fits(start)
        self._maps, self._later_maps = [first[rows[0]] for rows in self._batch.rows], cycle(later)
        self.seed(seed)
        self._describe(encoding)
        self._restart(range(len(self._maps)))

    def _describe(self, encoding: Encoding) -> None:
        cells, groups = self.height * self.width, encoding.groups
        self.observation_space = Box(0, 1, encoding.observation_shape, np.int32)
        self.action_space_dims = list(grid_actions.SIZES)
        self.action_plane_space = MultiDiscrete(self.action_space_dims)
        self.action_space = MultiDiscrete(self.action_space_dims * cells)
        self.num_planes = [len(names) for key, names in groups.items() if names and key != "fog"]
        self.num_planes += [1] * len(groups["fog"])
        self.rfs = [f"{name}RewardFunction" for name in _REWARD_NAMES]
        self.utt = msgspec.to_builtins(table_doc(encoding.table))
        self.reset_infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]

    def seed(self, seed: int | None = None) -> list[int]:
        """Seed the bots, from the next episode on."""
        chosen = int(np.random.default_rng().integers(MAX_SEED)) if seed is None else seed
        self._seed, self._episodes = check_seed(chosen), count()
        return [self._seed] * self.num_envs

    def _restart(self, games: Any) -> None:
        for game in games:
            seed = stream_seed(self._seed, next(self._episodes))
            self._batch.begin(game, self._maps[game], 0, seed)
        self._may_have_ended = False

    def _restart_ended(self) -> None:
        games = np.flatnonzero(self._batch.has_ended).tolist()
        for game in games:
            self._maps[game] = next(self._later_maps, self._maps[game])
        self._restart(games)

    def reset(self) -> Array:
        self._restart(range(len(self._maps)))
        return self._batch.observe()

    def get_action_mask(self) -> Array:
        return self._batch.masks()

    @property
    def source_unit_mask(self) -> Array:
        return self._batch.masks()[:, :, 0].copy()

    def step_async(self, actions: Any) -> None:
        shape = self.num_envs, self.height * self.width, grid_actions.PARTS
        self._actions = as_actions(actions, shape)

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        if self._may_have_ended:  # it was closed, or its last step was interrupted
            self._restart_ended()
        self._may_have_ended = True
        (by_kind, _, terminated, truncated), ended = self._batch.step(self._actions)
        if ended:
            self._restart_ended()
        self._may_have_ended = False
        infos = [{"raw_rewards": each} for each in by_kind]
        return self._batch.observe(), by_kind @ self.reward_weight, terminated | truncated, infos

    def step(self, actions: Any) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        self.step_async(actions)
        return self.step_wait()

    def render(self, mode: str | None = None) -> Array:
        """The first game's frame, in any mode. No window opens."""
        picture = draw_state(self._batch.state(0), self.width, self.height, _FRAME_PIXELS)
        return np.array(ImageOps.pad(picture.convert("RGB"), (_FRAME_PIXELS, _FRAME_PIXELS)))

    def get_images(self) -> list[Array]:
        return [self.render()]

    def close(self) -> None:
        self._may_have_ended = True
        self._batch.close()

    @property
    def unwrapped(self) -> MicroRTSGridModeVecEnv:
        return self

    def getattr_depth_check(self, name: str, already_found: bool) -> str | None:
        """Where a wrapper's attribute hides one of ours."""
        is_hidden = already_found and hasattr(self, name)
        return f"{type(self).__module__}.{type(self).__name__}" if is_hidden else None

    def get_attr(self, name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, name)] * self._count(indices)

    def has_attr(self, name: str) -> bool:
        return hasattr(self, name)

    def env_is_wrapped(self, wrapper: type, indices: Any = None) -> list[bool]:
        return [False] * self._count(indices)

    def _count(self, indices: Any) -> int:
        return self.num_envs if indices is None else int(np.size(indices))


def _load_maps(first: Any, later: Any, slots: int) -> tuple[list[State], list[State]]:
    """The map of each slot, and those of later episodes."""
    first, later = as_list(first), as_list(later)
    if len(first) not in (1, slots):
        raise InputError(f"map_paths needs one path, or {slots}, not {len(first)}")
    maps = {path: load_state(_find_map(path), 1, 1) for path in dict.fromkeys(first + later)}
    if len({(each.width, each.height) for each in maps.values()}) > 1:
        raise InputError("the maps must have one size; MicroRTSVectorEnv can mix sizes")
    return [maps[path] for path in first * (slots // len(first))], [maps[path] for path in later]


def _find_map(path: Any) -> Any:
    """A path under maps/ that is not here is one of those that came with MicroRTS-Py."""
    if isinstance(path, State) or exists(path):
        return path
    name = PurePosixPath(as_path(path).as_posix())
    if name.parts[:1] != ("maps",):
        return path
    return name.stem if name.stem in MAP_NAMES else fetched_file(str(name))
