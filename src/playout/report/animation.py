"""A game as a GIF: a plainer picture than the page's."""

import io
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.GifImagePlugin import GifImageFile

from playout.microrts.engine.position import Unit
from playout.microrts.engine.table import UnitTable
from playout.moba.duels import MobaReplay
from playout.report.pictures import draw_board, draw_moba
from playout.runtime.outputs import FileKind

_MOST_FRAMES = 300
_SHORTEST_STEP = 2
_FRAME_MS = 50
_LAST_FRAME_MS = 1500
_COMMENT = b"playout"
_FIRST_COLOURS = bytes.fromhex("f2f2f2 222222")  # of version 0.1's palette: the ground and the ink


def _is_animation(path: Path) -> bool:
    """Version 0.1 wrote no comment, so its GIFs are known by their palette and pace."""
    try:
        with GifImageFile(path) as image:
            about = image.info
            palette = bytes(image.getpalette() or ())
    except SyntaxError, ValueError:  # as Pillow reports other formats
        return False
    has_our_pace = about.get("loop") == 0 and about.get("duration", 1) % _FRAME_MS == 0
    return about.get("comment") == _COMMENT or (has_our_pace and palette.startswith(_FIRST_COLOURS))


ANIMATION = FileKind("an animation that playout made", _is_animation)


def animate(game: Any, data: dict[str, Any]) -> bytes:
    """`data` is the viewer's for that game."""
    step = max(-(-(data["end"] - data["start"]) // _MOST_FRAMES), _SHORTEST_STEP)
    times = [*range(data["start"], data["end"], step), data["end"]]
    if isinstance(game, MobaReplay):
        first, *others = map(draw_moba, game.states()[times, None])
    else:
        first, *others = _rts_frames(game.table, data, times)
    output = io.BytesIO()
    durations = [_FRAME_MS] * len(others) + [_LAST_FRAME_MS]
    first.save(
        output,
        "GIF",
        save_all=True,
        append_images=others,
        duration=durations,
        loop=0,
        comment=_COMMENT,
    )
    return output.getvalue()


def _rts_frames(table: UnitTable, data: dict[str, Any], times: list[int]) -> Iterator[Image.Image]:
    walls = np.array([*data["terrain"]]).reshape(-1, data["width"]) == "1"
    for time in times:
        units: list[Unit] = []
        for unit in data["units"]:
            known = bisect_right(unit["boards"], time, key=lambda row: row[0])
            if known and time < unit.get("gone", time + 1):
                name = table.names[unit["type"]]
                board = unit["boards"][known - 1]
                units.append(Unit(len(units), name, unit["player"], *board[1:]))
        yield draw_board(walls, units, table, time)
