"""The options of training. A simulator's own `defaults` come before these."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import asdict

from playout.planning.options import SearchOptions, TreeKeywords
from playout.runtime.errors import InputError
from playout.runtime.options import read_options

LOOKAHEAD = "lookahead"
MAX_ROUNDS = 9999
Count = Annotated[int, Meta(ge=1, le=10**9)]
Repeats = Annotated[int, Meta(ge=1, le=10**6)]  # of things that are all in memory at once
_Share = Annotated[float, Meta(ge=0, le=1)]
_Layers = Annotated[int, Meta(ge=0, le=32)]


class TrainOptions(SearchOptions, frozen=True, kw_only=True):
    """The ranges and defaults of `TrainKeywords`."""

    algorithm: Literal["lookahead", "fbts", "nr", "avi", "dpi", "sl"] = "lookahead"
    rounds: Annotated[int, Meta(ge=1, le=MAX_ROUNDS)] = 10
    minutes: Annotated[float, Meta(gt=0, le=10**7)] | None = None
    workers: int | None = None
    scheduler: str | None = None
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    gamma: float | None = None

    # Lookahead. None leaves the choice to it.
    round_states: Count | None = None
    candidates: Annotated[int, Meta(ge=2, le=10**4)] | None = None

    # Getting states.
    states: Literal["games", "samples"] = "games"
    noise: _Share | None = None

    # Regress.
    value_steps: Count = 500_000
    value_rollouts: Repeats = 16
    trace: _Share | None = None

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
    width: Annotated[int, Meta(ge=1, le=4096)] | None = None
    policy_layers: _Layers | None = None
    value_layers: _Layers | None = None
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 3e-3

    episodes: Annotated[int, Meta(ge=2, le=10**6)] | None = None

    def settings(self) -> dict[str, Any]:
        """Those that decide what a round does."""
        unused = _PAPER_ONLY if self.algorithm == LOOKAHEAD else _LOOKAHEAD_ONLY
        ignored = unused | _PLAN_ONLY | {"rounds", "minutes", "workers", "scheduler"}
        return {key: value for key, value in asdict(self).items() if key not in ignored}


_PLAN_ONLY = frozenset({"ms", "peek"})
_LOOKAHEAD_ONLY = frozenset({"round_states", "candidates", "workers", "scheduler"})
_PAPER_ONLY = frozenset(TreeKeywords.__optional_keys__) | {
    "states",
    "value_steps",
    "value_rollouts",
    "roots",
    "transitions",
    "backups",
    "losses",
    "softness",
    "inertia",
    "play_temperature",
}
_PAPER_DEFAULTS = {
    "noise": 0.1,
    "trace": 0.95,
    "width": 64,
    "policy_layers": 2,
    "value_layers": 2,
    "learning_rate": 2e-3,
    "episodes": 100,
}
_BASELINE_ROUNDS = {"avi": 10, "dpi": 10, "sl": 1}  # the paper's


def options_for(
    simulator: Any, given: Mapping[str, Any], earlier_algorithm: str | None = None
) -> TrainOptions:
    """What was given, over the simulator's defaults and the algorithm's.

    If no algorithm is named, it is that of any earlier rounds, or else one that has the options.
    """
    given = _spelt(given)
    own = _spelt(getattr(simulator, "defaults", {}))
    read_options(TrainOptions, own | given)  # so that a misspelling is named first
    implied = "fbts" if _PAPER_ONLY & (own | given).keys() else LOOKAHEAD
    algorithm = str((own | given).get("algorithm", earlier_algorithm or implied)).lower()
    is_paper = algorithm != LOOKAHEAD
    if strays := sorted(
        given.keys() & ((_LOOKAHEAD_ONLY if is_paper else _PAPER_ONLY) | _PLAN_ONLY)
    ):
        raise InputError(f"the algorithm {algorithm} has no option {', '.join(strays)}")
    defaults = _PAPER_DEFAULTS | getattr(simulator, "paper_defaults", {}) | own if is_paper else own
    if algorithm in _BASELINE_ROUNDS:
        defaults["rounds"] = _BASELINE_ROUNDS[algorithm]
    if "minutes" in defaults | given and algorithm != "sl":
        defaults["rounds"] = MAX_ROUNDS
    return read_options(TrainOptions, defaults | given | {"algorithm": algorithm})


def _spelt(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key.replace("-", "_").lower(): each for key, each in options.items() if each is not None
    }


class TrainKeywords(TreeKeywords, total=False):
    """The options of `train`, with the defaults for a batched simulator that has none of its own.

    Those from `states` on are for the paper's algorithms alone, as are those of `TreeKeywords`,
    with 100 simulations to a depth of 4. Giving one of them selects "fbts".

    Attributes:
        algorithm: "lookahead", which learns best; the paper's "fbts"; or one of its baselines.
        minutes: The time that the run may take, with its earlier calls (no limit).
        rounds: It may be raised when a run is resumed (10, or with `minutes` no limit).
        seed: With `rounds`, the same seed and workers give the same policy on one machine (0).
        gamma: The discount; 1 needs "lookahead" (the simulator's, or else 0.99).
        workers: For "lookahead": the processes that play (one for each core).
        scheduler: For "lookahead": the address of a Dask scheduler, whose workers play instead.
        round_states: For "lookahead": the states that the first round searches from. Later rounds
            are longer (100,000, or 6,000 if the simulator steps one state at a time).
        candidates: For "lookahead": the actions that are tried in each state (4; for tables 16).
        noise: The share of random actions, which come in runs. "lookahead" has them in a quarter of
            its games, and by default the fewer the more chance the task has (for the paper's, 0.1).
        trace: λ of the returns in games; 1 is plain Monte Carlo (falling from 0.95; for the
            paper's, 0.95).
        width: Of each hidden layer (64 to 256, by the observations; for the paper's, 64).
        policy_layers: The policy's hidden layers (2 or 3; for the paper's, 2).
        value_layers: The value's hidden layers (likewise).
        learning_rate: The highest of a round (0.003; for the paper's, 0.002).
        episodes: That measure each round's policy (more if they are short; for the paper's, 100).
        states: Where states come from: noisy games, or independent samples ("games").
        value_steps: The simulator's steps in a round, for the value (500,000).
        value_rollouts: From each sampled state, the paper's M0 (16).
        roots: The states to search from in a round (4096).
        transitions: For each Q̂, the paper's L1 (16).
        backups: In a round of approximate value iteration (20).
        losses: Squared error and log-likelihood ("practical"), or those of the paper's theory.
        softness: The search's action is drawn from a softmax of its values, whose temperature is
            this times the typical gap between them (0.5).
        inertia: That softmax is multiplied by the last policy to this power (0.5).
        play_temperature: Of the last policy while it plays in training; 0 is greedy (0.5).
    """

    algorithm: Literal["lookahead", "fbts", "nr", "avi", "dpi", "sl"]
    minutes: float | None
    workers: int | None
    scheduler: str | None
    round_states: int
    candidates: int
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
