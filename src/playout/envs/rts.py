"""microRTS as Gymnasium environments."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from playout.arena.entrants import load_maps
from playout.arena.limits import MAX_CYCLES
from playout.bots.registry import bot_name
from playout.envs.batch import Batch
from playout.envs.encoding import Encoding, reward_weights
from playout.envs.planes import FULL
from playout.envs.rows import SELF, opponents_by_row
from playout.envs.single import SingleEnv
from playout.envs.spaces import CellActions
from playout.envs.vector import GamesEnv
from playout.formats.maps import TableLike, load_state
from playout.formats.pictures import draw_state
from playout.rts.state import State
from playout.runtime.errors import InputError, find_name, whole_number
from playout.runtime.memory import Array
from playout.runtime.rng import stream_seed

RANDOM = "random"
_MAP_STREAM, _SEAT_STREAM = 2, 3  # of an episode's seed, after the two players'


class MicroRTSVectorEnv(GamesEnv):
    """Many games, a cycle at each step. docs/environments.md describes the arrays."""

    _STARTS = ("map", "seat")

    def __init__(
        self,
        num_envs: int = 1,
        *,
        map: Any = "basesWorkers8x8",
        opponent: Any = "random-biased",
        seat: int | str = 0,
        fog: bool = False,
        mirror: bool = False,
        max_cycles: int = MAX_CYCLES,
        reward_weights: Any = (1, 0, 0, 0, 0, 0),
        table: TableLike | None = None,
        conflicts: int | None = None,
        autoreset_mode: Any = "next-step",
        render_mode: str | None = None,
    ) -> None:
        self._maps = [state for _, state in load_maps(map, table, conflicts)]
        self._seat = _check_seat(seat)
        self._opponents = opponents_by_row(opponent, num_envs)
        encoding = _encode(self._maps, fog, mirror, reward_weights)
        self._batch = Batch(self._maps, self._opponents, encoding, max_cycles)
        for start in self._maps:
            self._batch.check_fits(start)
        super().__init__(self._batch.rows, autoreset_mode, render_mode)
        self.channels, self.actions = encoding.channels, encoding.actions
        self.single_observation_space = Box(0, FULL, encoding.observation_shape, np.uint8)
        self.single_action_space = CellActions(np.full(*encoding.mask_shape))

    @cached_property
    def action_space(self) -> CellActions:  # type: ignore[override]
        cells, count = self._batch.encoding.mask_shape
        return CellActions(np.full((self.num_envs, cells), count))

    @property
    def _has_ended(self) -> Array:  # type: ignore[override]
        return self._batch.has_ended

    @property
    def seats(self) -> Array:
        """The player that each environment's agent is in this episode."""
        return self._batch.players.copy()

    def game_state(self, index: int = 0) -> State:
        """A copy of an environment's true state."""
        index = whole_number("the environment", index, -self.num_envs, self.num_envs - 1)
        return self._batch.state(self._game_of_row[index]).clone()

    def _read_starts(self, options: dict[str, Any]) -> dict[str, Any]:
        starts = {"seat": _check_seat(options.get("seat", self._seat))}
        if "map" in options:
            starts["start"] = load_state(options["map"], self._batch.encoding.table)
            self._batch.check_fits(starts["start"])
        return starts

    def _begin(self, game: int, seed: int, **starts: Any) -> None:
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

    def _picture(self, game: int) -> Any:
        frame = self._batch.encoding
        return draw_state(self._batch.state(game), frame.width, frame.height)

    def _kind(self) -> tuple[Any, ...]:
        return *super()._kind(), [bot_name(each) for each in self._opponents if each != SELF]

    def _save(self) -> Any:
        return self._batch.save()

    def _restore(self, games: Any) -> None:
        self._batch.restore(games)

    def close_extras(self, **_: Any) -> None:
        super().close_extras()
        self._batch.close()


def _encode(maps: list[State], fog: bool, mirror: bool, weights: Any) -> Encoding:
    size = max(each.width for each in maps), max(each.height for each in maps)
    return Encoding(maps[0].table, *size, bool(fog), reward_weights(weights), mirrors=bool(mirror))


def _check_seat(seat: Any) -> Any:
    if not isinstance(seat, str):
        return whole_number("the seat", seat, 0, 1)
    if not find_name(seat, [RANDOM]):
        raise InputError(f"the seat is 0, 1 or {RANDOM!r}, not {seat!r}")
    return RANDOM


class MicroRTSEnv(SingleEnv):
    """One game. It takes the options of `MicroRTSVectorEnv`."""

    vector: MicroRTSVectorEnv

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        options |= {"autoreset_mode": "disabled", "render_mode": render_mode}
        super().__init__(MicroRTSVectorEnv(1, **options))
        self.channels, self.actions = self.vector.channels, self.vector.actions

    @property
    def seat(self) -> int:
        return int(self.vector.seats[0])

    def game_state(self) -> State:
        """A copy of the true state."""
        return self.vector.game_state()
