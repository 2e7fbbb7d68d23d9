"""The shape of a batch's observations, actions, masks and rewards."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from playout.envs import grid_actions
from playout.envs.layout import ABSENT, REWARDS
from playout.envs.planes import FULL, channel_groups
from playout.microrts.engine.actions import Action, action_list
from playout.microrts.engine.table import UnitTable
from playout.runtime.errors import InputError
from playout.runtime.memory import Array, Record


@dataclass(frozen=True, eq=False)
class Encoding:
    """Ours, or MicroRTS-Py's if `is_grid`."""

    table: UnitTable
    width: int
    height: int
    has_fog: bool
    weights: Array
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

    def fill(self, batch: Fields) -> None:
        """Write it to a BATCH record."""
        for field in ("width", "height", "has_fog", "is_grid", "weights"):
            batch[field] = getattr(self, field)
        channels = batch["channels"]
        for group, names in self.groups.items():
            channels[group] = self.channels.index(names[0]) if names else ABSENT
        channels["count"] = len(self.channels)
        channels["on"] = 1 if self.is_grid else FULL
        batch["mask_width"] = self.mask_shape[1]
        plain, turned = batch["marks"][:, : len(self.actions)]
        if self.is_grid:
            plain[:] = [grid_actions.marks_of(action) for action in self.actions]
            return
        places = {action: place for place, action in enumerate(self.actions)}
        plain.T[:] = range(len(places))
        turned.T[:] = [places[each._replace(dx=-each.dx, dy=-each.dy)] for each in places]


def reward_weights(weights: Any) -> Array:
    try:
        numbers = np.array(weights, float)
    except TypeError, ValueError, OverflowError:
        numbers = np.empty(0)
    if numbers.shape != (len(REWARDS),) or not np.isfinite(numbers).all():
        raise InputError(f"expected a reward weight for each of {REWARDS}, not {weights!r}")
    return numbers
