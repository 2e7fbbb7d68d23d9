"""Observations, masks and actions by cell, as functions of any state."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from playout.microrts.engine import grid_actions
from playout.microrts.engine.actions import WAIT_ACTION, Action, action_list
from playout.microrts.engine.cell_actions import ALL_VALID, first_invalid, keep_actions
from playout.microrts.engine.fog import SIGHT, as_sight
from playout.microrts.engine.frame import ABSENT, FRAME, VIEWPOINT
from playout.microrts.engine.issue import ORDER, write_order
from playout.microrts.engine.joint import CHOICES
from playout.microrts.engine.layout import as_state, unit_at
from playout.microrts.engine.observations import FULL, channel_groups, draw_mask, draw_observation
from playout.microrts.engine.position import Order
from playout.microrts.engine.rules import as_rules
from playout.microrts.engine.state import State, check_player
from playout.microrts.engine.table import UnitTable
from playout.runtime.errors import InputError
from playout.runtime.jit import entry
from playout.runtime.memory import Array, Bytes, allocate, record_at
from playout.runtime.records import Fields


@dataclass(frozen=True, eq=False)
class Encoding:
    """Ours, or MicroRTS-Py's if `is_grid`."""

    table: UnitTable
    width: int
    height: int
    has_fog: bool
    is_grid: bool = False
    has_terrain: bool = True
    mirrors: bool = False

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        return channel_groups(self.table, self.has_terrain, not self.is_grid, self.has_fog)

    @cached_property
    def channels(self) -> tuple[str, ...]:
        return tuple(name for names in self.groups.values() for name in names)

    @cached_property
    def actions(self) -> tuple[Action, ...]:
        return action_list(len(self.table.types), self.table.longest_range)

    @cached_property
    def observation_shape(self) -> tuple[int, int, int]:
        return self.height, self.width, len(self.channels)

    @cached_property
    def mask_shape(self) -> tuple[int, int]:
        places = sum(grid_actions.SIZES) if self.is_grid else len(self.actions)
        return self.width * self.height, places

    @property
    def observation_type(self) -> type[np.generic]:
        return np.int32 if self.is_grid else np.uint8

    @property
    def mask_type(self) -> type[np.generic]:
        return np.int32 if self.is_grid else np.bool_

    @cached_property
    def frame(self) -> Array:
        """One FRAME record."""
        records = np.zeros(1, FRAME)
        self._fill(records[0])
        return records

    def _fill(self, frame: Fields) -> None:
        for field in ("width", "height", "has_fog", "is_grid"):
            frame[field] = getattr(self, field)
        channels = frame["channels"]
        for group, names in self.groups.items():
            channels[group] = self.channels.index(names[0]) if names else ABSENT
        channels["count"] = len(self.channels)
        channels["on"] = 1 if self.is_grid else FULL
        frame["mask_width"] = self.mask_shape[1]
        plain, turned = frame["marks"][:, : len(self.actions)]
        if self.is_grid:
            plain[:] = [grid_actions.marks_of(action) for action in self.actions]
            return
        places = {action: place for place, action in enumerate(self.actions)}
        plain.T[:] = range(len(places))
        turned.T[:] = [places[each._replace(dx=-each.dx, dy=-each.dy)] for each in places]

    def observe(self, state: State, player: int, episode: tuple[int, int]) -> Array:
        """What a player is shown of a state. `episode` has the first and last cycle of its game."""
        planes = np.empty(self.observation_shape, self.observation_type)
        sight = allocate(SIGHT.itemsize * self.has_fog)
        _observe(self._scene(state, player, episode), sight, planes.reshape(-1))
        return planes

    def mask(self, state: State, player: int) -> Array:
        """[cell, place]: what a player's units may do."""
        places = np.empty(self.mask_shape, self.mask_type)
        _mask(self._scene(state, player), allocate(CHOICES.itemsize), places.reshape(-1))
        return places

    def orders(self, state: State, player: int, actions: Array) -> list[Order]:
        """What an environment would issue for an agent's answer, [cell] or [cell, part]."""
        given = np.array(actions, np.int64).reshape(-1)
        wanted = self.mask_shape[0] * (grid_actions.PARTS if self.is_grid else 1)
        if len(given) != wanted:
            raise InputError(f"expected {wanted} numbers for the cells' actions, not {len(given)}")
        scene = self._scene(state, player)
        records = np.empty(self.mask_shape[0] + 1, ORDER)
        count = _read_orders(scene, given, allocate(CHOICES.itemsize), records)
        if count < 0:
            raise InputError(self.describe_invalid(given, -1 - count))
        return state.setting.decode(records[:count])

    def describe_invalid(self, given: Array, index: int) -> str:
        """Why nothing stands for one number of an agent's flat answer."""
        cell = index * self.mask_shape[0] // len(given)
        what, known = ("product", self.table.types) if self.is_grid else ("action", self.actions)
        return f"cell {cell}: the {what} must be from 0 to {len(known) - 1}, not {given[index]}"

    def viewpoint(self, state: State, player: int, episode: tuple[int, int]) -> tuple[int, ...]:
        """A VIEWPOINT record's fields."""
        is_smaller = (state.width, state.height) != (self.width, self.height)
        has_walls = is_smaller or "1" in state.setting.terrain
        return player, self.mirrors and player == 1, has_walls, *episode

    def _scene(self, state: State, player: int, episode: tuple[int, int] = (0, 1)) -> _Scene:
        """A copy of the state as the player sees it, and all that kernels need to encode it."""
        if state.table != self.table or state.width > self.width or state.height > self.height:
            raise InputError("the state needs the encoding's unit table, and a map that fits it")
        player = check_player(player)
        shown = state.seen_by(player) if self.has_fog and state.viewer is None else state.clone()
        viewpoint = np.array([self.viewpoint(state, player, episode)], VIEWPOINT)
        return _Scene(self.frame, shown.setting.rules, shown.buffer, viewpoint)


class _Scene(NamedTuple):
    frame: Array  # one FRAME record
    rules: Bytes
    state: Bytes
    viewpoint: Array  # one VIEWPOINT record


@entry
def _observe(scene: _Scene, sight: Bytes, planes: Array) -> None:
    rules = as_rules(scene.rules)
    state = as_state(scene.state)
    draw_observation(scene.frame[0], rules, state, scene.viewpoint[0], as_sight(sight), planes)


@entry
def _mask(scene: _Scene, scratch: Bytes, places: Array) -> None:
    rules = as_rules(scene.rules)
    state = as_state(scene.state)
    choices = record_at(scratch, 0, CHOICES)
    draw_mask(scene.frame[0], rules, state, scene.viewpoint[0], choices, places)


@entry
def _read_orders(scene: _Scene, given: Array, scratch: Bytes, orders: Array) -> int:
    """Fill ORDER records. Returns how many, or -1 - the index of an invalid number."""
    frame = scene.frame[0]
    rules = as_rules(scene.rules)
    state = as_state(scene.state)
    viewpoint = scene.viewpoint[0]
    choices = record_at(scratch, 0, CHOICES)
    invalid = first_invalid(frame, rules, state, viewpoint, given, choices)
    if invalid != ALL_VALID:
        return -1 - invalid
    if frame.is_grid:
        count = grid_actions.keep_orders(rules, state, viewpoint.player, given, orders[0], choices)
    else:
        count = keep_actions(frame, rules, state, viewpoint, given, choices)
    for index in range(count):
        unit = unit_at(state, choices.slots[index])
        action = WAIT_ACTION if frame.is_grid else choices.actions[index]
        write_order(rules, state, unit, action, orders[index])
        if frame.is_grid:
            grid_actions.read_order(rules, unit, given, orders[index])
    return count
