"""The options of self-play on microRTS: as they are checked, and as `train` declares them."""

from typing import Annotated, Any, Literal, TypedDict

from msgspec import Meta, Struct

from playout.learning.options import Count, Repeats


class SelfPlayOptions(Struct, frozen=True, kw_only=True):
    """The ranges and defaults of those `SelfPlayKeywords` that decide what is learned."""

    algorithm: Literal["fbts"] = "fbts"
    rounds: Annotated[int, Meta(ge=1, le=9999)] = 5
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    maps: Any = (
        "paper+generated8x8-1001+generated10x10-1002+generated12x10-1003+generated16x16-1004"
    )
    table: Any = 1
    max_cycles: Count = 3000

    playouts: Count = 500
    search: str = ""
    games: Annotated[int, Meta(ge=1, le=10**4)] = 2
    window: Count = 2
    value_games: Repeats = 8000
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 1e-2

    episodes: Annotated[int, Meta(ge=2, le=10**6)] = 96


class SelfPlayKeywords(TypedDict, total=False):
    """The options of `train("rts")`, with their defaults.

    Attributes:
        algorithm: Only "fbts".
        rounds: It may be raised when a run is resumed (5).
        seed: On a CPU, the same seed gives the same networks (0).
        maps: Names joined by "+", or a list of maps (the paper's eight, and four generated ones).
        table: The unit table, as `load_table` takes it (1).
        max_cycles: A game is drawn at this cycle (3000).
        playouts: For each decision (500).
        search: More options of the bot `self-taught`, such as "horizon=50".
        games: In a round, for each opponent, map and seat (2).
        window: The rounds whose orders are classified (2).
        value_games: In a round, for the value (8000).
        learning_rate: The highest of a fit (0.01).
        episodes: The games that measure each round's bot (96).
        workers: Games at once (one for each core).
        scheduler: The address of a Dask scheduler, whose workers then play the games.
    """

    algorithm: Literal["fbts"]
    rounds: int
    seed: int
    maps: Any
    table: Any
    max_cycles: int
    playouts: int
    search: str
    games: int
    window: int
    value_games: int
    learning_rate: float
    episodes: int
    workers: int | None
    scheduler: str | None
