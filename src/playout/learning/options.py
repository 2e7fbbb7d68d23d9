"""The options of training. A simulator's own `defaults` come before these."""

from typing import Annotated, Literal

from msgspec import Meta

from playout.planning.uct_options import PlanKeywords, UctOptions

Count = Annotated[int, Meta(ge=1, le=10**9)]
Repeats = Annotated[int, Meta(ge=1, le=10**6)]  # of things that are all in memory at once
_Share = Annotated[float, Meta(ge=0, le=1)]
_Layers = Annotated[int, Meta(ge=0, le=32)]


class TrainOptions(UctOptions, frozen=True, kw_only=True):
    """The ranges and defaults of `TrainKeywords`."""

    algorithm: Literal["fbts", "nr", "avi", "dpi", "sl"] = "fbts"
    rounds: Annotated[int, Meta(ge=1, le=9999)] = 10
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    gamma: float | None = None

    # Getting states.
    states: Literal["games", "samples"] = "games"
    noise: _Share = 0.1

    # Regress.
    value_steps: Count = 500_000
    value_rollouts: Repeats = 16
    trace: _Share = 0.95

    # Search and Classify.
    simulations: Annotated[int, Meta(ge=1, le=10**7)] = 100
    depth: Annotated[int, Meta(ge=1, le=10**4)] = 4
    roots: Count = 4096
    transitions: Repeats = 16
    backups: Count = 20
    losses: Literal["practical", "theory"] = "practical"
    softness: Annotated[float, Meta(gt=0, le=1000)] = 0.5
    inertia: _Share = 0.5
    play_temperature: Annotated[float, Meta(ge=0, le=1000)] = 0.5

    # Networks.
    width: Annotated[int, Meta(ge=1, le=4096)] = 64
    policy_layers: _Layers = 2
    value_layers: _Layers = 2
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 2e-3

    episodes: Annotated[int, Meta(ge=2, le=10**6)] = 100


class TrainKeywords(PlanKeywords, total=False):
    """The options of `train`, with the defaults for a batched simulator that has none of its own.

    It has those of `PlanKeywords` too, with 100 simulations to a depth of 4.

    Attributes:
        algorithm: Feedback-based tree search ("fbts"), or a baseline.
        rounds: The paper's K. It may be raised when a run is resumed (10).
        seed: The same seed gives the same policy on one machine (0).
        gamma: The discount, below 1 (the simulator's, or else 0.99).
        states: Where states come from: noisy games, or independent samples ("games").
        noise: The share of random actions in those games (0.1).
        value_steps: The simulator's steps in a round, for the value (500,000).
        value_rollouts: From each sampled state, the paper's M0 (16).
        trace: λ of the returns in games; 1 is plain Monte Carlo (0.95).
        roots: The states to search from in a round (4096).
        transitions: For each Q̂, the paper's L1 (16).
        backups: In a round of approximate value iteration (20).
        losses: Squared error and log-likelihood ("practical"), or those of the paper's theory.
        softness: The search's action is drawn from a softmax of its values, whose temperature is
            this times the typical gap between them (0.5).
        inertia: That softmax is multiplied by the last policy to this power (0.5).
        play_temperature: Of the last policy while it plays in training; 0 is greedy (0.5).
        width: Of each hidden layer (64).
        policy_layers: The policy's hidden layers (2).
        value_layers: The value's hidden layers (2).
        learning_rate: The highest of a fit (0.002).
        episodes: That measure each round's policy (100).
    """

    algorithm: Literal["fbts", "nr", "avi", "dpi", "sl"]
    rounds: int
    seed: int
    gamma: float | None
    states: Literal["games", "samples"]
    noise: float
    value_steps: int
    value_rollouts: int
    trace: float
    roots: int
    transitions: int
    backups: int
    losses: Literal["practical", "theory"]
    softness: float
    inertia: float
    play_temperature: float
    width: int
    policy_layers: int
    value_layers: int
    learning_rate: float
    episodes: int
