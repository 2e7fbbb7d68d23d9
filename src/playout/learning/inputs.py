"""What a network makes of an observation's features, chosen by looking at a sample of them.

Every feature is an input in standard units. One that is a small whole number also has an input for
each value, so that the first layer holds an embedding of it. A grid's inputs are gathered into
patches for a convolution.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from playout.runtime.errors import InputError
from playout.runtime.jit import vector_entry
from playout.runtime.memory import Array
from playout.simulators.observations import Parts

LEVELS = 16  # of an embedded feature; higher values count as the highest
FLAT = 1e-9  # a spread this small beside the values themselves is rounding
_WIDEST_INPUT = 8  # standard units, so that a rare feature is not blown up
_STATISTICS_ROWS = 50_000
_MOST_EMBEDDED = 4096  # inputs
_SHORTEST_SIDE = 4  # of a grid
_PATCHES_ALONG = 12  # at most, on each side of one


@dataclass(frozen=True, eq=False)
class Inputs:
    """The inputs are the features as (x - shift) × scale, and then each embedded one as one-hot."""

    shift: Array  # [features], float64
    scale: Array
    embedded: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # those features
    patches: Array | None = None  # [patches, size]: indices of inputs

    @property
    def size(self) -> int:
        return len(self.shift) + LEVELS * len(self.embedded)

    @cached_property
    def loose(self) -> Array:
        """The inputs that are in no patch."""
        is_loose = np.ones(self.size, bool)
        if self.patches is not None:
            is_loose[self.patches] = False
        return np.flatnonzero(is_loose)

    def __call__(self, observations: Array) -> Array:
        """[n, size] float32, from [n, features]."""
        if observations.shape[1:] != self.shift.shape:
            raise InputError(f"the network takes [n, {len(self.shift)}], not {observations.shape}")
        inputs = np.zeros((len(observations), self.size), np.float32)
        _encode(np.ascontiguousarray(observations), self.shift, self.scale, self.embedded, inputs)
        return inputs


@vector_entry
def _encode(
    observations: Array, shift: Array, scale: Array, embedded: Array, inputs: Array
) -> None:
    for row in range(len(inputs)):
        for column in range(len(shift)):
            inputs[row, column] = (observations[row, column] - shift[column]) * scale[column]
        for index, column in enumerate(embedded):
            level = int(min(max(observations[row, column], 0), LEVELS - 1))
            inputs[row, len(shift) + index * LEVELS + level] = 1


def standard_inputs(seen: Array) -> Inputs:
    """Standard units alone. A feature that is constant drops out."""
    sample = seen[:: -(-len(seen) // _STATISTICS_ROWS)].astype(float)
    shift = sample.mean(axis=0)
    spread = np.maximum(sample.std(axis=0), np.abs(sample - shift).max(axis=0) / _WIDEST_INPUT)
    varies = spread > FLAT * np.abs(shift)
    return Inputs(shift, np.divide(1, spread, out=np.zeros_like(spread), where=varies))


def fitting_inputs(seen: Array, parts: Parts) -> Inputs:
    """With embeddings and a convolution, where [n, features] observations have a use for them."""
    cells = _grid_cells(parts)
    lowest = seen.min(axis=0).astype(float)
    highest = seen.max(axis=0).astype(float)
    is_whole = (seen == np.round(seen)).all(axis=0)
    if cells is not None:  # a channel is treated alike in every cell
        lowest[cells] = lowest[cells].min(axis=(0, 1))
        highest[cells] = highest[cells].max(axis=(0, 1))
        is_whole[cells] = is_whole[cells].all(axis=(0, 1))
    largest = np.maximum(np.abs(lowest), np.abs(highest))
    plain = Inputs(np.zeros(len(largest)), 1 / np.where(largest > 0, largest, 1))
    is_embedded = is_whole & (lowest >= 0) & (highest > 1) & (highest < LEVELS)
    embedded = np.flatnonzero(is_embedded & (is_embedded.sum() * LEVELS <= _MOST_EMBEDDED))
    inputs = replace(plain, embedded=embedded)
    if cells is not None:
        inputs = replace(inputs, patches=_patches(cells, inputs))
    return drawn_toward(inputs, seen, share=1)


def drawn_toward(inputs: Inputs, seen: Array, share: float) -> Inputs:
    """A `share` of the way to the standard units of `seen`, but for a grid and what is constant."""
    loose = inputs.loose[inputs.loose < len(inputs.shift)]
    standard = standard_inputs(seen[:, loose])
    varies = standard.scale > 0
    moved = loose[varies]
    shift = inputs.shift.copy()
    scale = inputs.scale.copy()
    shift[moved] += share * (standard.shift[varies] - shift[moved])
    scale[moved] = 1 / ((1 - share) / scale[moved] + share / standard.scale[varies])
    return replace(inputs, shift=shift, scale=scale)


def _grid_cells(parts: Parts) -> Array | None:
    """[rows, columns, channels]: the features of the largest part that looks like a grid."""
    grids = []
    first = 0
    for part in parts:
        cells = np.arange(first, first + part.size).reshape(part.shape)
        first += part.size
        if cells.ndim == 2:
            cells = cells[..., None]
        elif cells.ndim == 3 and _has_channels_first(*cells.shape):
            cells = cells.transpose(1, 2, 0)
        if cells.ndim == 3 and min(cells.shape[:2]) >= _SHORTEST_SIDE:
            grids.append(cells)
    return max(grids, key=np.size, default=None)


def _has_channels_first(first: int, second: int, third: int) -> bool:
    """The two sides of a grid are the neighbouring axes that are most alike."""
    return abs(second - third) < abs(first - second)


class _Window(NamedTuple):
    side: int
    stride: int


def _window(length: int) -> _Window:
    stride = -(-length // _PATCHES_ALONG)
    return _Window(2 if length == _SHORTEST_SIDE else stride + 2, stride)


def _patches(cells: Array, inputs: Inputs) -> Array:
    first_indicator = np.full(len(inputs.shift), -1)
    first_indicator[inputs.embedded] = np.arange(len(inputs.shift), inputs.size, LEVELS)
    embedded = first_indicator[cells][..., first_indicator[cells[0, 0]] >= 0]
    indicators = (embedded[..., None] + np.arange(LEVELS)).reshape(*cells.shape[:2], -1)
    grid = np.concatenate([cells, indicators], axis=2)
    down, across = map(_window, cells.shape[:2])
    windows = sliding_window_view(grid, (down.side, across.side), axis=(0, 1))
    windows = windows[:: down.stride, :: across.stride].transpose(0, 1, 3, 4, 2)
    return windows.reshape(windows.shape[0] * windows.shape[1], -1)
