"""`plan`: search with no training."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from playout.api.simulators import SimulatorSource, load_simulator
from playout.planning.uct import PlanResult, Search
from playout.planning.uct_options import PlanKeywords, UctOptions
from playout.runtime.memory import Array
from playout.runtime.options import read_options
from playout.runtime.rng import check_seed
from playout.simulators.acting import PolicyLike, as_actor, as_validated_value
from playout.simulators.adapt import discount_of
from playout.simulators.validation import ValidatedSimulator


def plan(
    simulator: SimulatorSource,
    states: Any,
    *,
    policy: PolicyLike | None = None,
    value: Callable[[Array], ArrayLike] | None = None,
    gamma: float | None = None,
    seed: int = 0,
    **options: Unpack[PlanKeywords],
) -> PlanResult:
    """Search from a batch of a simulator's states, with no training.

    A leaf is worth `rollout` steps of `policy`, plus the discounted `value` after them.

    Args:
        simulator: Anything that `load_simulator` takes. An environment is left as it was.
        states: n states, as the simulator's `reset` gives them. They are left as they were.
        policy: From n observations to [n] actions; uniform by default.
        value: From n observations to [n] numbers; 0 by default.
        gamma: The discount, from 0 to 1; by default the simulator's, or else 0.99.
        seed: The same seed gives the same result.
        **options: Those of the search, as `PlanKeywords` lists them.

    Returns:
        Each state's best action, its value, and the values and visits of all actions.

    Raises:
        InputError: An option is unknown or out of range, or `value` gives other than n numbers.
        SimulatorError: The states, the simulator or the policy broke their contract.
    """
    validated = ValidatedSimulator(load_simulator(simulator))
    search = Search(
        simulator=validated,
        options=read_options(UctOptions, options),
        gamma=discount_of(validated, gamma, highest=1),
        actor=as_actor(policy, validated.action_count),
        value=None if value is None else as_validated_value(value),
    )
    rng = np.random.default_rng(check_seed(seed))
    return search.run(validated.adopt(states, rng), rng)
