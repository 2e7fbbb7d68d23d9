"""The options of the built-in bots, as their specs spell them."""

import math
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from playout.microrts.formats import wire
from playout.microrts.search.budget import MAX_PLAYOUTS
from playout.runtime.errors import MAX_DURATION

DEFAULT_PLAYOUTS = 500
MAX_PORT = 2**16 - 1
_Chance = Annotated[float, Meta(ge=0, le=1)]
_Cycles = Annotated[int, Meta(ge=0, le=100_000)]
_Milliseconds = Annotated[int, Meta(ge=0, le=MAX_DURATION)]
_Variant = Literal["java", "paper"]


class NoOptions(Struct, frozen=True):
    pass


class PolicyOptions(NoOptions, frozen=True):
    model: Any = "worker-rush"
    sampler: _Variant = "java"


class ScriptOptions(NoOptions, frozen=True):
    plan: Any = 1  # a name, or a place from 1
    plans: Any = "champion"


class BudgetOptions(NoOptions, frozen=True):
    playouts: Annotated[int, Meta(ge=1, le=MAX_PLAYOUTS)] | None = None
    ms: Annotated[float, Meta(gt=0, le=MAX_DURATION)] | None = None

    def budget(self, now: float, deadline: float | None) -> tuple[int, float]:
        """The most playouts, and the time by which to stop."""
        playouts = self.playouts or (DEFAULT_PLAYOUTS if self.ms is None else MAX_PLAYOUTS)
        own = math.inf if self.ms is None else now + self.ms / 1000
        return playouts, own if deadline is None else min(own, deadline)


class ChampionOptions(BudgetOptions, frozen=True):
    plans: Any = "champion"
    variants: Annotated[int, Meta(ge=0, le=1000)] = 15
    tactics: bool = True


class SearchOptions(BudgetOptions, frozen=True):
    rollout: Any = "random-biased"
    sampler: _Variant = "java"
    horizon: _Cycles = 100
    discount: Annotated[float, Meta(gt=0, le=1)] = 0.99
    evaluation: Literal["java", "true"] = "java"
    value: Any = None
    value_share: _Chance = 0.5


class NaiveOptions(SearchOptions, frozen=True):
    tree: Any = "uniform"
    epsilon0: _Chance = 0.4
    epsilon_local: _Chance = 0.33
    epsilon_global: _Chance = 0.0
    depth: Annotated[int, Meta(ge=1, le=10**6)] = 16
    greedy: _Variant = "java"
    bandit: Any = "greedy"
    exploration: Annotated[float, Meta(ge=0, le=1000)] = 0.2
    filter: _Chance = 0.0
    temperature: Annotated[float, Meta(ge=0.01, le=1000)] = 1.0
    uniform: _Chance = 0.0


class InformedOptions(NaiveOptions, frozen=True):
    rollout: Any = "worker-rush-fs1"
    tree: Any = "worker-rush"


class SelfTaughtOptions(NaiveOptions, frozen=True):
    model: Any = "self-taught"  # for each of the next three that is not given
    rollout: Any = None
    tree: Any = None
    value: Any = None
    horizon: _Cycles = 30
    bandit: Any = "puct"


class LsiOptions(SearchOptions, frozen=True):
    split: _Chance = 0.75


class SocketOptions(NoOptions, frozen=True):
    host: Annotated[str, Meta(min_length=1)] = wire.HOST
    port: Annotated[int, Meta(ge=1, le=MAX_PORT)] = wire.PORT
    format: wire.Form = "json"
    listen: bool = False
    ms: _Milliseconds = 100
    pregame_ms: _Milliseconds = 0
    timeout: Annotated[float, Meta(gt=0, le=MAX_DURATION)] = 60


class JavaOptions(NoOptions, frozen=True):
    bot: Any = "coac"
    jar: Any = None
    engine: Any = None
    ms: _Milliseconds | None = None
    pregame_ms: _Milliseconds | None = None
    folder: Any = None
    continuing: bool | None = None
