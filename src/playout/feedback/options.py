"""The options of training. A simulator's own `defaults` come before these."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from playout.search.uct import UctOptions

_Count = Annotated[int, Meta(ge=1, le=10**9)]
_Repeats = Annotated[int, Meta(ge=1, le=10**6)]  # of things that are all in memory at once
_Share = Annotated[float, Meta(ge=0, le=1)]
_Layers = Annotated[int, Meta(ge=0, le=32)]


class TrainOptions(UctOptions, frozen=True, kw_only=True):
    algorithm: Literal["fbts", "nr", "avi", "dpi", "sl"] = "fbts"
    rounds: Annotated[int, Meta(ge=1, le=9999)] = 10
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    gamma: float | None = None

    # Getting states: from noisy games, or independently from a sampler.
    states: Literal["games", "samples"] = "games"
    noise: _Share = 0.1  # the share of random actions in those games

    # Regress.
    value_steps: _Count = 500_000  # simulator steps in a round
    value_rollouts: _Repeats = 16  # from each sampled state, the paper's M0
    trace: _Share = 0.95  # λ of the returns in games; 1 is plain Monte Carlo

    # Search and Classify.
    simulations: Annotated[int, Meta(ge=1, le=10**7)] = 100
    depth: Annotated[int, Meta(ge=1, le=10**4)] = 4
    roots: _Count = 4096  # states to search from in a round
    transitions: _Repeats = 16  # for each Q̂, the paper's L1
    backups: _Count = 20  # in a round of approximate value iteration
    losses: Literal["practical", "theory"] = "practical"
    # The search's action is drawn from a softmax of its values, whose temperature is `softness`
    # times the typical gap between them, times π_k to the power `inertia`.
    softness: Annotated[float, Meta(gt=0, le=1000)] = 0.5
    inertia: _Share = 0.5
    play_temperature: Annotated[float, Meta(ge=0, le=1000)] = 0.5  # of π_k in training; 0 is greedy

    # Networks.
    width: Annotated[int, Meta(ge=1, le=4096)] = 64
    policy_layers: _Layers = 2
    value_layers: _Layers = 2
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 2e-3

    episodes: Annotated[int, Meta(ge=2, le=10**6)] = 100  # that measure each round's policy


class SelfPlayOptions(Struct, frozen=True, kw_only=True):
    """Those of `train("rts")`."""

    algorithm: Literal["fbts"] = "fbts"
    rounds: Annotated[int, Meta(ge=1, le=9999)] = 5
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    maps: Any = (
        "paper+generated8x8-1001+generated10x10-1002+generated12x10-1003+generated16x16-1004"
    )
    table: Any = 1
    max_cycles: _Count = 3000

    playouts: _Count = 500
    search: str = ""  # further options of the bot `self-taught`
    games: Annotated[int, Meta(ge=1, le=10**4)] = 2  # in a round, for each opponent, map and seat
    window: _Count = 2  # the rounds whose orders are classified
    value_games: _Repeats = 8000  # in a round
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 1e-2

    episodes: Annotated[int, Meta(ge=2, le=10**6)] = 96  # that measure each round's bot
