"""What all environments ask of their arguments: who plays in each row, and arrays of actions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from playout.runtime.errors import InputError, find_name, whole_number
from playout.runtime.memory import Array

SELF = "self"  # in place of an opponent: this row and the next are the two players of one game
MAX_ROWS = 2**14


def opponents_by_row(opponent: Any, count: int) -> list[Any]:
    """One for all rows, or a list that has one for each."""
    count = whole_number("the number of environments", count, 1, MAX_ROWS)
    opponents = list(opponent) if isinstance(opponent, list | tuple) else [opponent] * count
    if len(opponents) != count:
        raise InputError(f"{count} environments need as many opponents, not {len(opponents)}")
    return [
        SELF if isinstance(each, str) and find_name(each, [SELF]) else each for each in opponents
    ]


def rows_by_game(opponents: Sequence[Any]) -> list[range]:
    games = []
    row = 0
    while row < len(opponents):
        rows = range(row, row + 1 + (opponents[row] == SELF))
        if len(rows) == 2 and list(opponents[row : rows.stop]) != [SELF, SELF]:
            raise InputError(f"self-play takes two environments in a row; number {row} is alone")
        games.append(rows)
        row = rows.stop
    return games


def as_actions(actions: Any, shape: tuple[int, ...], allows_floats: bool = False) -> Array:
    """[row, all its numbers] for a kernel, from whole numbers in that shape, split or flattened."""
    try:
        array = np.asarray(actions)
    except ValueError:
        raise InputError(f"expected actions of shape {shape}, not rows of unequal length") from None
    rows = shape[0]
    is_regrouped = array.size == math.prod(shape) and (rows == 1 or len(array) % rows == 0)
    if not is_regrouped or (array.shape == shape[::-1] != shape and rows > 1):
        wanted = shape[1:] if rows == 1 else shape
        raise InputError(f"expected actions of shape {wanted}, not {array.shape}")
    if allows_floats and array.dtype.kind == "f":
        array = _as_whole(array)
    if array.dtype.kind not in "iu":
        raise InputError(f"actions are whole numbers, not {array.dtype}")
    return array.astype(np.int64, "C", copy=not array.flags.writeable).reshape(rows, -1)


def _as_whole(floats: Array) -> Array:
    with np.errstate(invalid="ignore"):
        whole = floats.astype(np.int64)
    if (wrong := floats[whole != floats]).size:
        raise InputError(f"actions are whole numbers, not {wrong[0]}")
    return whole
