"""Plain pictures of both games, for GIFs and environments. They need no display."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw

from playout.microrts.engine.position import Unit
from playout.microrts.engine.state import State
from playout.microrts.engine.table import UnitTable
from playout.moba import batch, data
from playout.runtime.memory import Array

# Pictures are drawn in these colours' numbers.
_GROUND, _INK, _WALL, _PILE, *_PLAYERS = range(6)
_PALETTE = bytes.fromhex("f2f2f2 222222 666666 2f9e55 2a72d4 d9482b")
_RGB = np.frombuffer(_PALETTE, np.uint8).reshape(-1, 3)

_BOARD_PIXELS = 400
_CLOCK_PIXELS = 16
_CLOCK_MARGIN = 2
_DIGIT_PIXELS = 6
_SMALLEST_CELL = 4
_SMALLEST_LETTERED_CELL = 16
_LANE_SCALE = 12
_STRUCTURE_RADIUS = 0.9
_HERO_RADIUS = 0.8
_MINION_RADIUS = 0.33
_KEPT_BACKGROUNDS = 32
_KEPT_TILES = 1024


def _blank(width: int, height: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("P", (width, height), _GROUND)
    image.putpalette(_PALETTE)
    return image, ImageDraw.Draw(image)


def _pixels(image: Image.Image, is_rgb: bool) -> Array:
    return _RGB[np.asarray(image)] if is_rgb else np.asarray(image)


def _piece(
    pen: ImageDraw.ImageDraw,
    x: float,
    y: float,
    radius: float,
    colour: int,
    is_round: bool,
    health: float,
) -> None:
    (pen.ellipse if is_round else pen.rectangle)(
        (x - radius, y - radius, x + radius, y + radius), colour
    )
    if health < 1:
        pen.line((x - radius, y - radius, x - radius + 2 * radius * health, y - radius), _INK, 3)


@lru_cache(_KEPT_BACKGROUNDS)
def _background(
    walls: bytes, columns: int, cell: int, size: tuple[int, int], is_rgb: bool
) -> Array:
    cells = Image.fromarray(np.frombuffer(walls, bool).reshape(-1, columns))
    image, pen = _blank(*size)
    board = cells.resize((cells.width * cell, cells.height * cell), Image.Resampling.NEAREST)
    pen.rectangle((0, 0, image.width, image.height - _CLOCK_PIXELS - 1), _WALL)
    pen.rectangle((0, 0, board.width - 1, board.height - 1), _GROUND)
    pen.bitmap((0, 0), board, _WALL)
    return _pixels(image, is_rgb)


@lru_cache(_KEPT_TILES)
def _unit_tile(
    cell: int, radius: float, colour: int, is_round: bool, health: float, label: str, is_rgb: bool
) -> Array:
    image, pen = _blank(cell, cell)
    _piece(pen, cell / 2, cell / 2, radius * cell, colour, is_round, health)
    if cell >= _SMALLEST_LETTERED_CELL:
        pen.text((cell / 2, cell / 2), label, _GROUND, anchor="mm")
    return _pixels(image, is_rgb)


@lru_cache(_KEPT_TILES)
def _digit_tile(digit: str, is_rgb: bool) -> Array:
    image, pen = _blank(_DIGIT_PIXELS, _CLOCK_PIXELS)
    pen.text((0, _CLOCK_MARGIN), digit, _INK)
    return _pixels(image, is_rgb)


def _paint(
    walls: Array,
    units: Iterable[Unit],
    table: UnitTable,
    time: int,
    side: int | None,
    is_rgb: bool,
) -> Array:
    """Drawing is slow, so a frame is put together from parts that were drawn once."""
    rows, columns = walls.shape
    room = _BOARD_PIXELS if side is None else side - _CLOCK_PIXELS
    cell = max(room // max(rows, columns) // 2 * 2, _SMALLEST_CELL)  # videos need even sides
    size = (columns * cell, rows * cell + _CLOCK_PIXELS) if side is None else (side, side)
    frame = _background(walls.tobytes(), columns, cell, size, is_rgb).copy()
    for unit in units:
        kind = table[unit.type]
        radius = min(0.3 + 0.03 * kind.hp, 0.42) if kind.can_move else 0.44
        colour = _PILE if unit.player < 0 else _PLAYERS[unit.player]
        label = str(unit.resources) if kind.is_resource else kind.name[0] + kind.name[2:3]
        tile = _unit_tile(cell, radius, colour, kind.can_move, unit.hp / kind.hp, label, is_rgb)
        frame[unit.y * cell : (unit.y + 1) * cell, unit.x * cell : (unit.x + 1) * cell] = tile
    clock = frame[-_CLOCK_PIXELS:, _CLOCK_MARGIN:]
    digits = np.hstack([_digit_tile(digit, is_rgb) for digit in str(time)])[:, : clock.shape[1]]
    clock[:, : digits.shape[1]] = digits
    return frame


def draw_board(walls: Array, units: Iterable[Unit], table: UnitTable, time: int) -> Image.Image:
    """`walls` is [y, x]. A unit bears two of its type's letters, and a pile its amount."""
    image = Image.fromarray(_paint(walls, units, table, time, None, is_rgb=False))
    image.putpalette(_PALETTE)
    return image


def draw_state(state: State, width: int, height: int, side: int | None = None) -> Array:
    """[y, x, 3]: a state in the top left corner of a frame of `width` by `height` cells.

    With `side`, which must be 528 or more, the picture is a square of so many pixels.
    """
    walls = np.ones((height, width), bool)
    walls[: state.height, : state.width] = state.setting.walls()
    return _paint(walls, state.units(), state.table, state.time, side, is_rgb=True)


def draw_moba(games: Array) -> Image.Image:
    """The first game of a batch."""
    game = batch.records(games)[0]
    width, height = (int(2 * (half + 1) * _LANE_SCALE) for half in (data.LANE_END, data.LANE_SIDE))
    image, pen = _blank(width, height + _CLOCK_PIXELS)
    pen.text((_CLOCK_MARGIN, height + _CLOCK_MARGIN), str(game["step"]), _INK)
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
                across = width / 2 + sign * x * _LANE_SCALE
                down = height / 2 + y * _LANE_SCALE
                _piece(pen, across, down, radius * _LANE_SCALE, colour, is_round, health)
    return image
