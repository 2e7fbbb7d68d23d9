"""microRTS as Gymnasium environments."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode

from playout.envs import rewards
from playout.envs.batch import Batch
from playout.envs.rows import SELF, opponents_by_row
from playout.envs.single import SingleEnv
from playout.envs.spaces import MaskedMultiDiscrete
from playout.envs.vector import GamesEnv
from playout.microrts.arena.entrants import load_maps
from playout.microrts.arena.limits import MAX_CYCLES
from playout.microrts.bots.registry import BotLike, bot_name
from playout.microrts.engine.encoding import Encoding
from playout.microrts.engine.observations import FULL
from playout.microrts.engine.state import State
from playout.microrts.formats.maps import TableLike, load_state
from playout.report.pictures import draw_state
from playout.runtime.errors import InputError, find_name, whole_number
from playout.runtime.memory import Array
from playout.runtime.rng import stream_seed
from playout.runtime.threads import exclusive

RANDOM = "random"
DEFAULT_MAP = "basesWorkers8x8"
DEFAULT_OPPONENT = "random-biased"
WIN_ONLY = (1, 0, 0, 0, 0, 0)
_MAP_STREAM = 2  # of an episode's seed, after the two players'
_SEAT_STREAM = 3


class MicroRTSVectorEnv(GamesEnv):
    """Many games of microRTS, a cycle at each step.

    Observations are [num_envs, height, width, channels] of uint8, actions [num_envs, cells], and
    masks [num_envs, cells, actions]. The attributes `channels` and `actions` name the last axes.

    Args:
        num_envs: The number of agents. Each has a game of its own, except in self-play.
        map: A map's name or file, a state, or a list from which each episode draws one.
        opponent: A bot, or a list with one for each environment. Two environments in a row with
            "self" are players 0 and 1 of one game.
        seat: The agent's player against a bot: 0, 1, or "random" for each episode.
        fog: Whether agents and bots play under fog of war.
        mirror: Whether player 1 sees and acts on the map turned by half a turn.
        max_cycles: An episode is truncated after so many. Observations show the share gone.
        reward_weights: The weights of the six in `info["raw_rewards"]`.
        table: The unit table. By default it is version 1, or a given state's.
        conflicts: A conflict policy, 1 to 3, in place of the table's.
        autoreset_mode: "next-step", "same-step" or "disabled", or Gymnasium's `AutoresetMode`.
        render_mode: "rgb_array", for `render`.
        max_episode_steps: A further limit, like Gymnasium's `TimeLimit`, that agents do not see.

    Raises:
        InputError: If an argument is wrong.
    """

    START_OPTIONS = ("map", "seat")

    def __init__(
        self,
        num_envs: int = 1,
        *,
        map: Any = DEFAULT_MAP,
        opponent: BotLike | Sequence[BotLike] = DEFAULT_OPPONENT,
        seat: int | str = 0,
        fog: bool = False,
        mirror: bool = False,
        max_cycles: int = MAX_CYCLES,
        reward_weights: Sequence[float] | Array = WIN_ONLY,
        table: TableLike | None = None,
        conflicts: int | None = None,
        autoreset_mode: AutoresetMode | str = "next-step",
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        self._maps = [state for _, state in load_maps(map, table, conflicts)]
        self._seat = _check_seat(seat)
        self._opponents = opponents_by_row(opponent, num_envs)
        encoding = _encode(self._maps, fog, mirror)
        weights = rewards.reward_weights(reward_weights)
        self._batch = Batch(self._maps, self._opponents, encoding, weights, max_cycles)
        for start in self._maps:
            self._batch.check_fits(start)
        super().__init__(self._batch.rows, autoreset_mode, render_mode, max_episode_steps)
        self.channels = encoding.channels
        self.actions = encoding.actions
        self.single_observation_space = Box(0, FULL, encoding.observation_shape, np.uint8)
        self.single_action_space = MaskedMultiDiscrete(np.full(*encoding.mask_shape))

    @property
    def _has_ended(self) -> Array:  # type: ignore[override]
        return self._batch.has_ended

    @property
    @exclusive
    def seats(self) -> Array:
        """[num_envs]: the player that each environment's agent is in this episode."""
        return self._batch.players.copy()

    @exclusive
    def game_state(self, index: int = 0) -> State:
        """A copy of environment `index`'s true state. Before `reset`, it raises `InputError`."""
        index = whole_number("the environment", index, -self.num_envs, self.num_envs - 1)
        return self._batch.state(self._game_of_row[index]).clone()

    def _read_starts(self, options: dict[str, Any]) -> dict[str, Any]:
        starts = {"seat": _check_seat(options.get("seat", self._seat))}
        if "map" in options:
            starts["start"] = load_state(options["map"], self._batch.encoding.table)
            self._batch.check_fits(starts["start"])
        return starts

    def _begin(self, game: int, seed: int, starts: dict[str, Any]) -> None:
        start = starts.get("start") or self._maps[stream_seed(seed, _MAP_STREAM) % len(self._maps)]
        seat = starts.get("seat", self._seat)
        player = stream_seed(seed, _SEAT_STREAM) % 2 if seat == RANDOM else seat
        self._batch.begin(game, start, player, seed)

    def _step(self, actions: Array) -> tuple[Array, Array, Array, dict[str, Any], bool]:
        (by_kind, rewards, terminated, truncated), ended = self._batch.step(actions)
        return rewards, terminated, truncated, {"raw_rewards": by_kind}, ended > 0

    def _observe(self, rows: Array | None) -> Array:
        return self._batch.observe(rows)

    def _masks(self) -> Array:
        return self._batch.masks()

    def _picture(self, game: int) -> Array:
        frame = self._batch.encoding
        return draw_state(self._batch.state(game), frame.width, frame.height)

    def _kind(self) -> tuple[Any, ...]:
        return *super()._kind(), [bot_name(each) for each in self._opponents if each != SELF]

    def _save(self) -> Any:
        return self._batch.save()

    def _restore(self, games: Any) -> None:
        self._batch.restore(games)

    @exclusive
    def close_extras(self, /, **_: Any) -> None:
        """End every game, and tell the bots. `close` calls this, and `reset` may follow."""
        super().close_extras()
        self._batch.close()


def _encode(maps: list[State], fog: bool, mirror: bool) -> Encoding:
    size = max(each.width for each in maps), max(each.height for each in maps)
    return Encoding(maps[0].table, *size, bool(fog), mirrors=bool(mirror))


def _check_seat(seat: Any) -> Any:
    if not isinstance(seat, str):
        return whole_number("the seat", seat, 0, 1)
    if not find_name(seat, [RANDOM]):
        raise InputError(f"the seat is 0, 1 or {RANDOM!r}, not {seat!r}")
    return RANDOM


class MicroRTSEnv(SingleEnv):
    """One game of microRTS against a bot, a cycle at each step.

    An observation is [height, width, channels] of uint8, an action [cells], and a mask [cells,
    actions]. The arguments, their errors, `channels` and `actions` are `MicroRTSVectorEnv`'s.
    """

    vector: MicroRTSVectorEnv

    def __init__(
        self,
        render_mode: str | None = None,
        *,
        map: Any = DEFAULT_MAP,
        opponent: BotLike = DEFAULT_OPPONENT,
        seat: int | str = 0,
        fog: bool = False,
        mirror: bool = False,
        max_cycles: int = MAX_CYCLES,
        reward_weights: Sequence[float] | Array = WIN_ONLY,
        table: TableLike | None = None,
        conflicts: int | None = None,
    ) -> None:
        vector = MicroRTSVectorEnv(
            1,
            map=map,
            opponent=opponent,
            seat=seat,
            fog=fog,
            mirror=mirror,
            max_cycles=max_cycles,
            reward_weights=reward_weights,
            table=table,
            conflicts=conflicts,
            autoreset_mode=AutoresetMode.DISABLED,
            render_mode=render_mode,
        )
        super().__init__(vector)
        self.channels = vector.channels
        self.actions = vector.actions

    @property
    def seat(self) -> int:
        """The player that the agent is in this episode."""
        return int(self.vector.seats[0])

    def game_state(self) -> State:
        """A copy of the true state. Before `reset`, it raises `InputError`."""
        return self.vector.game_state()
