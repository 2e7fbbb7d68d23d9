"""A game as a GIF: a plainer picture than the page's."""

import io
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from playout.formats.pictures import draw_board, draw_moba
from playout.moba.duels import MobaReplay
from playout.rts.position import Unit
from playout.rts.table import UnitTable

_MOST_FRAMES, _SHORTEST_STEP = 300, 2
_FRAME_MS, _LAST_FRAME_MS = 50, 1500


def animate(game: Any, data: dict[str, Any]) -> bytes:
    """`data` is the viewer's for that game."""
    step = max(-(-(data["end"] - data["start"]) // _MOST_FRAMES), _SHORTEST_STEP)
    times = [*range(data["start"], data["end"], step), data["end"]]
    if isinstance(game, MobaReplay):
        first, *others = map(draw_moba, game.states()[times, None])
    else:
        first, *others = _rts_frames(game.table, data, times)
    output, durations = io.BytesIO(), [_FRAME_MS] * len(others) + [_LAST_FRAME_MS]
    first.save(output, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
    return output.getvalue()


def _rts_frames(table: UnitTable, data: dict[str, Any], times: list[int]) -> Iterator[Image.Image]:
    walls = np.array([*data["terrain"]]).reshape(-1, data["width"]) == "1"
    for time in times:
        units: list[Unit] = []
        for unit in data["units"]:
            known = bisect_right(unit["boards"], time, key=lambda row: row[0])
            if known and time < unit.get("gone", time + 1):
                name, board = table.names[unit["type"]], unit["boards"][known - 1]
                units.append(Unit(len(units), name, unit["player"], *board[1:]))
        yield draw_board(walls, units, table, time)
