"""Plain pictures of both games, for GIFs and environments. They need no display."""

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

from playout.moba import batch, data
from playout.rts.position import Unit
from playout.rts.state import State
from playout.rts.table import UnitTable
from playout.runtime.memory import Array

_PLAYERS = ("#2a72d4", "#d9482b")
_PILE, _WALL, _GROUND, _INK = "#2f9e55", "#666666", "#f2f2f2", "#222222"
_BOARD_PIXELS, _LANE_SCALE, _CLOCK_PIXELS = 400, 12, 16
_SMALLEST_CELL, _SMALLEST_LETTERED_CELL = 4, 16
_STRUCTURE_RADIUS, _HERO_RADIUS, _MINION_RADIUS = 0.9, 0.8, 0.33


def _blank(width: int, height: int, time: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("P", (width, height + _CLOCK_PIXELS), _GROUND)
    pen = ImageDraw.Draw(image)
    pen.text((2, height + 2), str(time), _INK)
    return image, pen


def _piece(
    pen: ImageDraw.ImageDraw,
    x: float,
    y: float,
    radius: float,
    colour: str,
    is_round: bool,
    health: float,
) -> None:
    (pen.ellipse if is_round else pen.rectangle)(
        (x - radius, y - radius, x + radius, y + radius), colour
    )
    if health < 1:
        pen.line((x - radius, y - radius, x - radius + 2 * radius * health, y - radius), _INK, 3)


def draw_board(
    walls: Array, units: Iterable[Unit], table: UnitTable, time: int, pixels: int = _BOARD_PIXELS
) -> Image.Image:
    """`walls` is [y, x]. A unit bears two of its type's letters, and a pile its amount."""
    cell = max(pixels // max(walls.shape) // 2 * 2, _SMALLEST_CELL)  # videos need even sides
    size = walls.shape[1] * cell, walls.shape[0] * cell
    image, pen = _blank(*size, time)
    pen.bitmap((0, 0), Image.fromarray(walls).resize(size, Image.Resampling.NEAREST), _WALL)
    for unit in units:
        kind, x, y = table[unit.type], (unit.x + 0.5) * cell, (unit.y + 0.5) * cell
        radius = min(0.3 + 0.03 * kind.hp, 0.42) if kind.can_move else 0.44
        colour = _PILE if unit.player < 0 else _PLAYERS[unit.player]
        _piece(pen, x, y, radius * cell, colour, kind.can_move, unit.hp / kind.hp)
        if cell >= _SMALLEST_LETTERED_CELL:
            label = str(unit.resources) if kind.is_resource else kind.name[0] + kind.name[2:3]
            pen.text((x, y), label, _GROUND, anchor="mm")
    return image


def draw_state(state: State, width: int, height: int, pixels: int = _BOARD_PIXELS) -> Image.Image:
    """A state in the top left corner of a frame of `width` by `height` cells."""
    margins = (0, height - state.height), (0, width - state.width)
    walls = np.pad(state.setting.walls(), margins, constant_values=True)
    return draw_board(walls, state.units(), state.table, state.time, pixels)


def draw_moba(games: Array) -> Image.Image:
    """The first game of a batch."""
    game = batch.records(games)[0]
    width, height = (int(2 * (half + 1) * _LANE_SCALE) for half in (data.LANE_END, data.LANE_SIDE))
    image, pen = _blank(width, height, game["step"])
    for sign, colour, side in zip((1, -1), _PLAYERS, game["sides"], strict=True):
        shares = side["structures"] / data.STRUCTURE_HEALTH
        pieces = [
            (x, 0, _STRUCTURE_RADIUS, False, share)
            for x, share in zip(data.STRUCTURE_X, shares, strict=True)
        ]
        pieces += [
            (each["x"], each["y"], _MINION_RADIUS, True, 1)
            for each in side["minions"][: side["minion_count"]]
        ]
        pieces.append((side["x"], side["y"], _HERO_RADIUS, True, side["health"]))
        for x, y, radius, is_round, health in pieces:
            if health > 0:
                place = width / 2 + sign * x * _LANE_SCALE, height / 2 + y * _LANE_SCALE
                _piece(pen, *place, radius * _LANE_SCALE, colour, is_round, health)
    return image
