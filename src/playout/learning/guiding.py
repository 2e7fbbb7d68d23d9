"""The search that `plan` and `evaluate` set up from a policy and a user's options."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from playout.learning.policy import Policy
from playout.planning.forest import Problem
from playout.planning.guide import Guide
from playout.planning.options import MAX_SIMULATIONS, UCT_OPTIONS, SearchOptions
from playout.runtime.errors import InputError
from playout.runtime.memory import Array
from playout.runtime.options import read_options
from playout.simulators.acting import PolicyLike, as_actor, as_validated_value
from playout.simulators.adapt import discount_of
from playout.simulators.hidden import check_nothing_is_hidden
from playout.simulators.validation import ValidatedSimulator, horizon_of

_GUIDED_DEPTH = 50
_LONGEST_ROLLOUT = 50  # by default, for a policy with no value
_ROLLOUT_WEIGHT = 0.05  # such a rollout ends where the discount falls to this


def search_problem(
    simulator: ValidatedSimulator,
    policy: PolicyLike | None,
    value: Callable[[Array], Any] | None,
    gamma: float | None,
    given: Mapping[str, Any],
) -> Problem:
    """`value` and `gamma` come before a trained policy's own."""
    if isinstance(policy, Policy):
        guide = policy.guide(simulator)
        gamma = policy.gamma if gamma is None else gamma
    else:
        guide = Guide(as_actor(policy, simulator.action_count))
    if value is not None:
        guide = guide._replace(value=as_validated_value(value))
    elif isinstance(policy, Policy) and policy.gamma not in (None, gamma):
        guide = guide._replace(value=None)  # it is of another discount
    discount = discount_of(simulator, gamma)
    options = _with_defaults(given, policy is not None, guide.value is not None, discount)
    if not (options.peek or simulator.can_resample):
        check_nothing_is_hidden(simulator)
    return Problem(simulator, options, discount, guide)


def _with_defaults(
    given: Mapping[str, Any], has_policy: bool, has_value: bool, gamma: float
) -> SearchOptions:
    given = {key.lower(): each for key, each in given.items() if each is not None}
    options = read_options(SearchOptions, given)
    defaults: dict[str, Any] = {}
    if options.ms:
        defaults["simulations"] = MAX_SIMULATIONS
    is_for_uct = bool(UCT_OPTIONS & given.keys())
    if options.selection == "prior" and is_for_uct:
        raise InputError(f"{', '.join(sorted(UCT_OPTIONS))} are not for the selection prior")
    if options.selection == "prior" or (has_policy and not is_for_uct and "selection" not in given):
        defaults |= {"selection": "prior", "depth": _GUIDED_DEPTH}
        if not has_value:
            horizon = _LONGEST_ROLLOUT if gamma == 1 else horizon_of(gamma, _ROLLOUT_WEIGHT)
            defaults["rollout"] = min(horizon, _LONGEST_ROLLOUT)
    return replace(options, **{key: each for key, each in defaults.items() if key not in given})
