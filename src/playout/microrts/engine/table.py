"""Unit tables: the numbers and flags that the rules follow."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, cached_property

from playout.runtime.errors import InputError, blame, choose_name, whole_number

MAX_TYPES = 32
MAX_RANGE = 30
MAX_AMOUNT = 10**9  # of resources, hit points, damage or cycles


class Conflicts(IntEnum):
    """Which of two clashing orders of the same cycle is cancelled."""

    BOTH = 1
    RANDOM = 2
    ALTERNATE = 3


@dataclass(frozen=True, slots=True)
class UnitType:
    """One kind of unit. Its numbers are whole and not negative, and times are in cycles.

    Attributes:
        name: Its name in maps and orders.
        cost: The resources that one takes to produce.
        hp: The hit points of a new one, 1 or more.
        min_damage, max_damage: An attack takes a uniformly random number in this span.
        attack_range: The farthest that it strikes, in a straight line. At most 30.
        produce_time: How long one takes to produce.
        move_time, attack_time, harvest_time: How long those orders take.
        return_time: Kept for files only: a return takes `move_time`.
        harvest_amount: The resources that one harvest takes.
        sight_radius: How far it sees under fog.
        is_resource: Whether it is a pile.
        is_stockpile: Whether loads can be returned to it.
        can_harvest, can_move, can_attack: Which orders it takes.
        produces: The names of the types that it makes.

    Raises:
        InputError: A number is out of range, the name is blank, or a product is listed twice.
    """

    name: str
    cost: int = 1
    hp: int = 1
    min_damage: int = 1
    max_damage: int = 1
    attack_range: int = 1
    produce_time: int = 10
    move_time: int = 10
    attack_time: int = 10
    harvest_time: int = 10
    return_time: int = 10
    harvest_amount: int = 1
    sight_radius: int = 4
    is_resource: bool = False
    is_stockpile: bool = False
    can_harvest: bool = False
    can_move: bool = False
    can_attack: bool = False
    produces: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip() or not self.name.isprintable():
            raise InputError(f"a unit type needs a printable name, not {self.name!r}")
        object.__setattr__(self, "produces", tuple(self.produces))
        with blame(f"unit type {self.name}"):
            for field, declared in UnitType.__annotations__.items():
                if declared is int:
                    lowest = 1 if field == "hp" else 0
                    highest = MAX_RANGE if field == "attack_range" else MAX_AMOUNT
                    number = whole_number(field, getattr(self, field), lowest, highest)
                    object.__setattr__(self, field, number)
            if self.min_damage > self.max_damage:
                raise InputError("min_damage is above max_damage")
            if len(set(self.produces)) < len(self.produces):
                raise InputError("it lists a product twice")


@dataclass(frozen=True)
class UnitTable:
    """The numbers and flags that the rules follow. `table["Worker"]` gives a type.

    Attributes:
        types: From 1 to 32, whose places are their ids.
        conflicts: Of two clashing orders of one cycle, 1 cancels both, 2 one at random, and 3 the
            new and the old one in turn.

    Raises:
        InputError: Two types have one name, a product is unknown or a pile, or a number is out of
            range.
    """

    types: tuple[UnitType, ...]
    conflicts: int = Conflicts.BOTH

    def __post_init__(self) -> None:
        object.__setattr__(self, "types", tuple(self.types))
        whole_number("the number of unit types", len(self.types), 1, MAX_TYPES)
        whole_number("the conflict policy", self.conflicts, min(Conflicts), max(Conflicts))
        if len(self.ids) < len(self.types):
            raise InputError("two unit types have the same name")
        for maker in self.types:
            for product in maker.produces:
                if product not in self.ids:
                    raise InputError(f"{maker.name} produces {product!r}, which is not a unit type")
                if self[product].is_resource:
                    raise InputError(f"{maker.name} produces {product}, but nobody can own a pile")

    def __getitem__(self, name: str) -> UnitType:
        return self.types[self.id_of(name)]

    @cached_property
    def ids(self) -> dict[str, int]:
        """Each type's id, by its name."""
        return {each.name: index for index, each in enumerate(self.types)}

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The types' names, by id."""
        return tuple(self.ids)

    @cached_property
    def longest_range(self) -> int:
        """The longest range of a type that can attack, and at least 1."""
        return max([1, *(each.attack_range for each in self.types if each.can_attack)])

    @cached_property
    def is_random(self) -> bool:
        """Whether the same orders can lead to different games."""
        return self.conflicts == Conflicts.RANDOM or any(
            each.can_attack and each.min_damage < each.max_damage for each in self.types
        )

    def id_of(self, name: str) -> int:
        """A type's id. An unknown name raises `InputError`."""
        return self.ids[name if name in self.ids else choose_name("unit type", name, self.ids)]


def _fighter(name: str, damage: int, **numbers: int) -> UnitType:
    armed = UnitType(name, min_damage=damage, max_damage=damage, can_move=True, can_attack=True)
    return replace(armed, attack_time=5, **numbers)  # type: ignore[arg-type]


_ORIGINAL = (
    UnitType("Resource", sight_radius=0, is_resource=True),
    UnitType("Base", 10, 10, produce_time=250, sight_radius=5, is_stockpile=True,
             produces=("Worker",)),
    UnitType("Barracks", 5, 4, produce_time=200, sight_radius=3,
             produces=("Light", "Heavy", "Ranged")),
    replace(_fighter("Worker", 1, produce_time=50, harvest_time=20, sight_radius=3),
            can_harvest=True, produces=("Base", "Barracks")),
    _fighter("Light", 2, cost=2, hp=4, produce_time=80, move_time=8, sight_radius=2),
    _fighter("Heavy", 4, cost=2, hp=4, produce_time=120, move_time=12, sight_radius=2),
    _fighter("Ranged", 1, cost=2, attack_range=3, produce_time=100, sight_radius=3),
)  # fmt: skip

_FINETUNED_HEAVY = {"cost": 3, "hp": 8, "move_time": 10}
_CHANGES_BY_VERSION: dict[int, dict[str, dict[str, int]]] = {
    1: {},
    2: {
        "Base": {"produce_time": 200},
        "Barracks": {"produce_time": 100},
        "Heavy": _FINETUNED_HEAVY,
    },
    3: {
        "Base": {"produce_time": 10},  # Java leaves it at the default in this version
        "Barracks": {"produce_time": 100},
        "Worker": {"min_damage": 0, "max_damage": 2},
        "Light": {"min_damage": 1, "max_damage": 3},
        "Heavy": _FINETUNED_HEAVY | {"min_damage": 0, "max_damage": 6},
        "Ranged": {"min_damage": 1, "max_damage": 2},
    },
}


@cache
def standard_table(version: int = 1) -> UnitTable:
    """microRTS's table 1 (original), 2 (finetuned) or 3 (random damage)."""
    changes = _CHANGES_BY_VERSION[whole_number("the unit table's version", version, 1, 3)]
    return UnitTable(
        tuple(replace(each, **changes.get(each.name, {})) for each in _ORIGINAL)  # type: ignore[arg-type]
    )
