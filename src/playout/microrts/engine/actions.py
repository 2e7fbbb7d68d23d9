"""The numbered list of all that a unit could do: 69 actions under the standard table."""

from functools import cache
from typing import NamedTuple

WAIT, MOVE, HARVEST, RETURN, PRODUCE, ATTACK = range(6)  # kinds of action, as in microRTS files
KINDS = 6
WAIT_ACTION = 0  # its place in the list
WAIT_CYCLES = 10  # the length of the wait that is listed as legal

UP, RIGHT, DOWN, LEFT = range(4)
DIRECTIONS = ((0, -1), (1, 0), (0, 1), (-1, 0))  # the (dx, dy) of each
DIRECTION_COUNT = len(DIRECTIONS)
NO_DIRECTION = -1


class Action(NamedTuple):
    """An order apart from who gets it: its target is relative to the unit."""

    kind: int
    dx: int = 0
    dy: int = 0
    product: int = 0


@cache
def action_list(type_count: int, longest_range: int) -> tuple[Action, ...]:
    """Wait; moves, harvests, returns; produces by direction, then type; attacks by dx, then dy."""
    span = range(-longest_range, longest_range + 1)
    return (
        Action(WAIT),
        *(Action(kind, *step) for kind in (MOVE, HARVEST, RETURN) for step in DIRECTIONS),
        *(Action(PRODUCE, *step, product) for step in DIRECTIONS for product in range(type_count)),
        *(
            Action(ATTACK, dx, dy)
            for dx in span
            for dy in span
            if 0 < dx * dx + dy * dy <= longest_range**2
        ),
    )
