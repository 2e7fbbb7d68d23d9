"""The options of the built-in bots, as their specs spell them."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from playout.runtime.errors import InputError, choose_name
from playout.search.budget import MAX_PLAYOUTS

DEFAULT_PLAYOUTS = 500
_Chance = Annotated[float, Meta(ge=0, le=1)]
_Variant = Literal["java", "paper"]


class NoOptions(Struct, frozen=True):
    pass


class PolicyOptions(NoOptions, frozen=True):
    model: Any = "worker-rush"
    sampler: _Variant = "java"


class SearchOptions(NoOptions, frozen=True):
    playouts: Annotated[int, Meta(ge=1, le=MAX_PLAYOUTS)] | None = None
    ms: Annotated[float, Meta(gt=0, le=10**9)] | None = None
    rollout: Any = "random-biased"
    sampler: _Variant = "java"
    horizon: Annotated[int, Meta(ge=0, le=100_000)] = 100
    discount: Annotated[float, Meta(gt=0, le=1)] = 0.99
    evaluation: Literal["java", "true"] = "java"

    def budget(self, now: float, deadline: float | None) -> tuple[int, float]:
        """The most playouts, and the time by which to stop."""
        playouts = self.playouts or (DEFAULT_PLAYOUTS if self.ms is None else MAX_PLAYOUTS)
        own = math.inf if self.ms is None else now + self.ms / 1000
        return playouts, own if deadline is None else min(own, deadline)


class NaiveOptions(SearchOptions, frozen=True):
    tree: Any = "uniform"
    epsilon0: _Chance = 0.4
    epsilon_local: _Chance = 0.33
    epsilon_global: _Chance = 0.0
    depth: Annotated[int, Meta(ge=1, le=10**6)] = 16
    greedy: _Variant = "java"


class InformedOptions(NaiveOptions, frozen=True):
    rollout: Any = "worker-rush"
    tree: Any = "worker-rush-fs1"


class LsiOptions(SearchOptions, frozen=True):
    split: _Chance = 0.75


Options = TypeVar("Options", bound=NoOptions)


def read_options(schema: type[Options], given: Mapping[str, Any]) -> Options:
    """Check options, which may be text. A key may be spelt with hyphens or in any letter case."""
    fields = {field.name: field.type for field in msgspec.structs.fields(schema)}
    values = {}
    for key, value in given.items():
        name = choose_name("option", key.replace("-", "_"), fields)
        if name in values:
            raise InputError(f"{name} is given twice")
        values[name] = value if fields[name] is Any else _convert(name, value, fields[name])
    return schema(**values)


def _convert(name: str, value: Any, kind: Any) -> Any:
    plain = value.item() if hasattr(value, "item") else value  # NumPy's numbers
    if isinstance(plain, str):
        plain = f"0{plain}" if plain.startswith(".") else plain.lower()
    try:
        return msgspec.convert(plain, kind, strict=False)
    except msgspec.ValidationError as error:
        choices = getattr(kind, "__origin__", None) is Literal and " or ".join(kind.__args__)
        cause = f"expected {choices}" if choices else str(error).replace(" | null", "").lower()
        raise InputError(f"{name}={value}: {cause.replace('`', '')}") from None
