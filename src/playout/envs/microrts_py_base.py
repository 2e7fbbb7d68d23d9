"""What MicroRTS-Py's vector environments share: maps, bots, seeds and Stable-Baselines3's calls."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import msgspec
import numpy as np

from playout.envs.guarded import GuardedEnv
from playout.envs.rewards import reward_weights
from playout.envs.vector import METADATA
from playout.microrts.bots.registry import BotLike
from playout.microrts.engine.state import State
from playout.microrts.engine.table import standard_table
from playout.microrts.formats.maps import MapLike, load_state
from playout.microrts.formats.schema import table_doc
from playout.report.pictures import draw_state
from playout.runtime.errors import InputError
from playout.runtime.files import as_list
from playout.runtime.memory import Array
from playout.runtime.rng import MAX_SEED, check_seed, stream_seed
from playout.runtime.threads import exclusive

DEFAULT_MAPS = ("maps/10x10/basesTwoWorkers10x10.xml",)
DEFAULT_WEIGHTS = (0, 1, 0, 0, 0, 5)
MAX_STEPS = 2000
_REWARD_NAMES = (
    "WinLoss",
    "ResourceGather",
    "ProduceWorker",
    "ProduceBuilding",
    "Attack",
    "ProduceCombatUnit",
)
_FRAME_PIXELS = 640

type Maps = MapLike | Sequence[MapLike]
type Weights = Sequence[float] | Array
type Indices = int | Iterable[int] | None
type VecStep = tuple[Array, Array, Array, list[dict[str, Any]]]


class VecEnv(GuardedEnv):
    """A subclass has the games. `_first_state` is the one that `render` shows."""

    metadata = METADATA | {"render.modes": ["rgb_array"], "video.frames_per_second": 150}
    render_mode = "rgb_array"

    def __init__(
        self, maps: list[State], partial_obs: bool, reward_weight: Weights, seed: int | None
    ) -> None:
        """`maps` has one for each slot."""
        self.num_envs = len(maps)
        self.height = maps[0].height
        self.width = maps[0].width
        self.partial_obs = bool(partial_obs)
        self.reward_weight = reward_weights(reward_weight)
        self.rfs = [f"{name}RewardFunction" for name in _REWARD_NAMES]
        self.utt = msgspec.to_builtins(table_doc(standard_table()))
        self.reset_infos: list[dict[str, Any]] = [{} for _ in maps]
        self.seed(seed)

    @exclusive
    def seed(self, seed: int | None = None) -> list[int]:
        """Seed the bots, from the next episode on. Returns the seed, once for each slot."""
        chosen = int(np.random.default_rng().integers(MAX_SEED)) if seed is None else seed
        self._seed = check_seed(chosen)
        self._episodes = 0
        return [self._seed] * self.num_envs

    def _next_seed(self) -> int:
        self._episodes += 1
        return stream_seed(self._seed, self._episodes - 1)

    def step_async(self, actions: Any) -> None:
        raise NotImplementedError

    def step_wait(self) -> VecStep:
        raise NotImplementedError

    @exclusive
    def step(self, actions: Any) -> VecStep:
        """`step_async`, and then `step_wait`."""
        self.step_async(actions)
        return self.step_wait()

    def _result(self, observations: Array, by_kind: Array, done: Array) -> VecStep:
        infos = [{"raw_rewards": each} for each in by_kind]
        return observations, by_kind @ self.reward_weight, done, infos

    def _first_state(self) -> State:
        raise NotImplementedError

    @exclusive
    def render(self, mode: str | None = None) -> Array:
        """The first game's frame, [640, 640, 3] of uint8, in any mode. No window opens."""
        return draw_state(self._first_state(), self.width, self.height, _FRAME_PIXELS)

    def get_images(self) -> list[Array]:
        """A list of `render`'s one frame."""
        return [self.render()]

    @property
    def unwrapped(self) -> Self:
        """The environment itself."""
        return self

    def getattr_depth_check(self, name: str, already_found: bool) -> str | None:
        """Our class's name, if a wrapper's attribute hides one of ours."""
        is_hidden = already_found and hasattr(self, name)
        return f"{type(self).__module__}.{type(self).__name__}" if is_hidden else None

    def get_attr(self, name: str, indices: Indices = None) -> list[Any]:
        """An attribute, once for each of the slots in `indices`, or for all."""
        return [getattr(self, name)] * self._count(indices)

    def has_attr(self, name: str) -> bool:
        """Whether `get_attr` would find it."""
        return hasattr(self, name)

    def env_is_wrapped(self, wrapper: type, indices: Indices = None) -> list[bool]:
        """False for each of the slots in `indices`, or for all."""
        return [False] * self._count(indices)

    def _count(self, indices: Indices) -> int:
        if indices is None:
            return self.num_envs
        return len(list(indices)) if isinstance(indices, Iterable) else 1


def as_bots(ais: Sequence[Any]) -> list[BotLike]:
    """Each is a bot, a spec, or as in MicroRTS-Py a function from the unit table to one."""
    return [
        each if hasattr(each, "decide") or not callable(each) else each(standard_table())
        for each in ais
    ]


def load_maps(map_paths: Maps, cycle_maps: Maps, slots: int) -> tuple[list[State], list[State]]:
    """The map of each slot, and those of later episodes."""
    first = as_list(map_paths)
    later = as_list(cycle_maps)
    if len(first) not in (1, slots):
        raise InputError(f"map_paths needs one path, or {slots}, not {len(first)}")
    maps = {path: load_state(path, table=1, conflicts=1) for path in dict.fromkeys(first + later)}
    if len({(each.width, each.height) for each in maps.values()}) > 1:
        raise InputError("the maps must have one size; MicroRTSVectorEnv can mix sizes")
    return [maps[path] for path in first * (slots // len(first))], [maps[path] for path in later]
