"""The viewer's data as a GIF: a plainer picture than the page's, with no text but the clock."""

import io
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

_PLAYERS, _PILE, _WALL, _GROUND, _HEALTH = (
    ("#2a72d4", "#d9482b"),
    "#2f9e55",
    "#666666",
    "#f2f2f2",
    "#222222",
)
_MOST_FRAMES, _SHORTEST_STEP = 300, 2
_FRAME_MS, _LAST_FRAME_MS = 50, 1500
_BOARD_PIXELS, _LANE_SCALE, _CLOCK_PIXELS = 400, 12, 16


def animate(data: dict[str, Any]) -> bytes:
    step = max(-(-(data["end"] - data["start"]) // _MOST_FRAMES), _SHORTEST_STEP)
    times = [*range(data["start"], data["end"], step), data["end"]]
    first, *others = (_rts_frames if data["game"] == "rts" else _moba_frames)(data, times)
    output, durations = io.BytesIO(), [_FRAME_MS] * len(others) + [_LAST_FRAME_MS]
    first.save(output, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
    return output.getvalue()


def _frame(size: tuple[int, int], time: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("P", (size[0], size[1] + _CLOCK_PIXELS), _GROUND)
    pen = ImageDraw.Draw(image)
    pen.text((2, size[1] + 2), str(time), _HEALTH)
    return image, pen


def _piece(
    pen: ImageDraw.ImageDraw,
    x: float,
    y: float,
    radius: float,
    colour: str,
    is_round: bool,
    health: float = 1,
) -> None:
    (pen.ellipse if is_round else pen.rectangle)(
        (x - radius, y - radius, x + radius, y + radius), colour
    )
    if health < 1:
        pen.line((x - radius, y - radius, x - radius + 2 * radius * health, y - radius), _HEALTH, 3)


def _rts_frames(data: dict[str, Any], times: list[int]) -> Iterator[Image.Image]:
    cell = max(_BOARD_PIXELS // max(data["width"], data["height"]), 4)
    size = data["width"] * cell, data["height"] * cell
    is_wall = np.frombuffer(data["terrain"].encode(), np.uint8).reshape(-1, data["width"]) == ord(
        "1"
    )
    walls = Image.fromarray(is_wall).resize(size, Image.Resampling.NEAREST)
    for time in times:
        image, pen = _frame(size, time)
        pen.bitmap((0, 0), walls, _WALL)
        for unit in data["units"]:
            known = bisect_right(unit["boards"], time, key=lambda row: row[0])
            if known and time < unit.get("gone", time + 1):
                kind, (_, x, y, hp, _) = data["types"][unit["type"]], unit["boards"][known - 1]
                radius = min(0.25 + 0.03 * kind["hp"], 0.42) if kind["moves"] else 0.44
                colour = _PILE if unit["player"] < 0 else _PLAYERS[unit["player"]]
                place = (x + 0.5) * cell, (y + 0.5) * cell, radius * cell
                _piece(pen, *place, colour, kind["moves"], hp / kind["hp"])
        yield image


def _moba_frames(data: dict[str, Any], times: list[int]) -> Iterator[Image.Image]:
    size = tuple(int(2 * (half + 1) * _LANE_SCALE) for half in data["lane"])
    unit = _LANE_SCALE / data["precision"]
    for time in times:
        image, pen = _frame((size[0], size[1]), time)
        for sign, colour, (hero, _, minions) in zip(
            (1, -1), _PLAYERS, data["steps"][time], strict=True
        ):
            x, y, health, _, _, _, respawn, _, *structures = hero
            pieces = [
                (at * _LANE_SCALE, 0, 0.9, False, share / 100)
                for at, share in zip(data["structures"], structures, strict=True)
                if share
            ]
            pieces += [(each[0] * unit, each[1] * unit, 0.33, True, 1) for each in minions]
            pieces += [] if respawn else [(x * unit, y * unit, 0.8, True, health / 100)]
            for across, down, radius, is_round, share in pieces:
                place = size[0] / 2 + sign * across, size[1] / 2 + down, radius * _LANE_SCALE
                _piece(pen, *place, colour, is_round, share)
        yield image
