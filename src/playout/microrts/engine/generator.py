"""Random maps that are fair and connected."""

import random
from collections.abc import Iterator

from playout.microrts.engine.actions import DIRECTIONS
from playout.microrts.engine.checks import Cell
from playout.microrts.engine.layout import MAX_SIDE
from playout.microrts.engine.position import Position, Unit
from playout.microrts.engine.table import UnitTable
from playout.runtime.errors import InputError, whole_number
from playout.runtime.rng import check_seed

SMALLEST_SIDE = 6
MOST_WALLS = 0.3
_STOCK = 5
_PILE_SIZES = (15, 20, 25, 30)
_CELLS_PER_FAR_PILE = 200
_WALLS_ACROSS = 4  # so many of the longest walls span the map
_HOME = 2  # piles lie this far from their base, and no wall comes closer


def generate_position(
    width: int, height: int, seed: int, walls: float | None, table: UnitTable
) -> Position:
    """A map that a half turn leaves as it is but for the players, with all free cells joined."""
    width = whole_number("a generated map's width", width, SMALLEST_SIDE, MAX_SIDE)
    height = whole_number("a generated map's height", height, SMALLEST_SIDE, MAX_SIDE)
    if walls is not None and not 0 <= walls <= MOST_WALLS:
        raise InputError(f"the share of walls must be from 0 to {MOST_WALLS}, not {walls}")
    rng = random.Random(check_seed(seed))
    share = rng.random() * MOST_WALLS / 2 if walls is None else walls
    while (position := _Draft(width, height, rng, table).attempt(share)) is None:
        pass
    return position


class _Draft:
    def __init__(self, width: int, height: int, rng: random.Random, table: UnitTable) -> None:
        self.width = width
        self.height = height
        self.rng = rng
        self.table = table
        self.cells = [(x, y) for y in range(height) for x in range(width)]
        self.units: dict[Cell, Unit] = {}

    def below(self, bound: int) -> int:
        """Of Python's draws, only `random` is promised to stay the same in every version."""
        return int(self.rng.random() * bound)

    def opposite(self, cell: Cell) -> Cell:
        return self.width - 1 - cell[0], self.height - 1 - cell[1]

    def place(self, name: str, cells: list[Cell], resources: int = 0) -> Cell:
        """Put a unit on one of some cells, and its twin opposite."""
        empty = [each for each in cells if each not in self.units and each != self.opposite(each)]
        cell = empty[self.below(len(empty))]
        kind = self.table[name]
        for player, at in enumerate((cell, self.opposite(cell))):
            owner = -1 if kind.is_resource else player
            self.units[at] = Unit(len(self.units), name, owner, *at, kind.hp, resources)
        return cell

    def attempt(self, share: float) -> Position | None:
        apart = (self.width + self.height) // 2
        inner = [
            (x, y) for x, y in self.cells if 0 < x < self.width - 1 and 0 < y < self.height - 1
        ]
        base = self.place("Base", [c for c in inner if _distance(c, self.opposite(c)) >= apart])
        worker = self.place("Worker", list(_beside(base)))
        home = [cell for cell in self.cells if _distance(cell, base) <= _HOME + 1]
        size = _PILE_SIZES[self.below(len(_PILE_SIZES))]
        for _ in range(1 + self.below(2)):
            self.place("Resource", [cell for cell in home if _distance(cell, base) >= _HOME], size)
        for _ in range(self.below(1 + len(self.cells) // _CELLS_PER_FAR_PILE)):
            self.place("Resource", self.cells, size)

        fixed = {cell for cell, unit in self.units.items() if unit.type != "Worker"}
        walls = self.draw_walls(share) - {*self.units, *home, *map(self.opposite, home)}
        reached = _reach(worker, set(self.cells) - walls - fixed)
        if self.opposite(worker) not in reached or any(
            reached.isdisjoint(_beside(c)) for c in fixed
        ):
            return None
        terrain = "".join("10"[cell in reached or cell in fixed] for cell in self.cells)
        return Position(self.width, self.height, terrain, (_STOCK, _STOCK), (*self.units.values(),))

    def draw_walls(self, share: float) -> set[Cell]:
        walls: set[Cell] = set()
        while len(walls) < share * len(self.cells):
            x, y = self.cells[self.below(len(self.cells))]
            dx, dy = DIRECTIONS[self.below(len(DIRECTIONS))]
            for step in range(1 + self.below(max(self.width, self.height) // _WALLS_ACROSS + 1)):
                cell = (x + step * dx) % self.width, (y + step * dy) % self.height
                walls |= {cell, self.opposite(cell)}
        return walls


def _distance(first: Cell, second: Cell) -> int:
    return abs(first[0] - second[0]) + abs(first[1] - second[1])


def _beside(cell: Cell) -> Iterator[Cell]:
    return ((cell[0] + dx, cell[1] + dy) for dx, dy in DIRECTIONS)


def _reach(start: Cell, free: set[Cell]) -> set[Cell]:
    reached = {start}
    edge = [start]
    while edge:
        new = free.intersection(_beside(edge.pop())) - reached
        reached |= new
        edge += new
    return reached
