"""`plan`: search from some states, or from an environment in play."""

import sys
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from playout.api.simulators import SimulatorSource, load_simulator
from playout.learning.guiding import search_problem
from playout.learning.policy_files import PolicySource, load_player
from playout.planning.forest import Forest, Problem
from playout.planning.options import PlanKeywords
from playout.planning.search import PlanResult, search
from playout.runtime.blas import one_blas_thread
from playout.runtime.errors import InputError
from playout.runtime.memory import Array
from playout.runtime.rng import check_seed
from playout.simulators.validation import ValidatedSimulator


def plan(
    simulator: SimulatorSource,
    states: Any = None,
    *,
    policy: PolicySource | None = None,
    value: Callable[[Array], ArrayLike] | None = None,
    gamma: float | None = None,
    seed: int = 0,
    reuse: PlanResult | None = None,
    observation: Any = None,
    info: dict[str, Any] | None = None,
    **options: Unpack[PlanKeywords],
) -> PlanResult:
    """Search from a batch of states, or from a Gymnasium environment's present state.

    A leaf is worth `rollout` steps of `policy`, plus the discounted `value` after them. NumPy's
    BLAS is held to one thread meanwhile.

    Args:
        simulator: Anything that `load_simulator` takes. An environment is left as it was.
        states: n states, as the simulator's `reset` gives them, or an environment in play. They are
            left as they were. By default, `simulator` is that environment.
        policy: The search's prior, given as for `evaluate`; uniform by default.
        value: From n observations to [n] numbers; by default a trained policy's, or else 0.
        gamma: The discount, from 0 to 1; by default a trained policy's or the simulator's, or else
            0.99. A trained policy's value serves only its own discount.
        seed: The same seed gives the same result, unless `ms` is given.
        reuse: The last move's result, with the same policy and value. What it found below the
            states that have come about is kept.
        observation: The environment's last, in case it keeps none. Without it the search cannot
            know what the policy would do first, and weighs all actions alike.
        info: The environment's last, if its masks are there.
        **options: Those of the search, as `PlanKeywords` lists them.

    Returns:
        Each state's chosen action, its value and principal variation, and the values and visits of
        all actions.

    Raises:
        InputError: An option is unknown or out of range, or `value` gives other than n numbers.
        SimulatorError: The states, the simulator or the policy broke their contract; or the states
            hide luck, and there is neither a `resample` nor `peek=True`.
    """
    rng = np.random.default_rng(check_seed(seed))
    environment = simulator if states is None else states
    is_observed = True
    age = None
    if _is_environment(environment):
        from playout.simulators.gym_layers import age_of
        from playout.simulators.gym_live import present_state
        from playout.simulators.gym_loading import live_simulator

        loaded = (
            live_simulator(simulator) if environment is simulator else load_simulator(simulator)
        )
        states, is_observed = present_state(loaded, environment, observation, info)
        age = age_of(environment)
    elif states is None or observation is not None or info is not None:
        raise InputError(
            "give states, or else a Gymnasium environment with its observation and info"
        )
    else:
        loaded = load_simulator(simulator)
    validated = ValidatedSimulator(loaded)
    with one_blas_thread():
        problem = search_problem(validated, load_player(policy), value, gamma, options)
        problem = problem if age is None else problem.at_age(age)
        earlier = _earlier_trees(reuse, problem)
        return search(problem, validated.adopt(states, rng), rng, earlier, is_observed)


def _is_environment(thing: object) -> bool:
    return "gymnasium" in sys.modules and isinstance(thing, sys.modules["gymnasium"].Env)


def _earlier_trees(reuse: object, problem: Problem) -> Forest | None:
    if reuse is None:
        return None
    if not isinstance(reuse, PlanResult):
        raise InputError(f"reuse must be what plan returned, not {reuse!r}")
    if reuse.forest and not reuse.forest.is_for(problem):
        raise InputError("reuse is from a search with another simulator, discount or selection")
    return reuse.forest
