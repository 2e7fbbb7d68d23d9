"""What the search sees in a state, for Python users: evaluations, features and probabilities."""

from collections.abc import Sequence

import numpy as np

from playout.microrts.engine.layout import as_state, find_unit
from playout.microrts.engine.position import Order, Unit
from playout.microrts.engine.rules import as_rules
from playout.microrts.engine.state import State, check_player
from playout.microrts.formats.models import ModelLike, load_model
from playout.microrts.models.features import (
    compile_features,
    compile_vocabulary,
    feature_names,
    feature_value,
)
from playout.microrts.models.network_inference import (
    NETWORK,
    WEIGHING,
    compile_network,
    network_value,
)
from playout.microrts.models.unit_network import value_of
from playout.microrts.policies.stochastic import (
    SCRATCH,
    as_policy,
    as_scratch,
    begin_weighing,
    compile_policy,
    weigh_legal,
)
from playout.microrts.search.evaluation import material
from playout.runtime.errors import InputError
from playout.runtime.jit import entry
from playout.runtime.memory import Array, Bytes, allocate, record_at, view


def evaluation(state: State, player: int = 0, *, true_division: bool = False) -> float:
    """The searches' evaluation of a state.

    Args:
        state: It is left as it was.
        player: 0 or 1.
        true_division: Count a damaged unit by its hit points. Without it, as in Java, such a unit
            is worth only its load.

    Returns:
        The player's share of all worth, from -1 to 1.

    Raises:
        InputError: There is no such player.
    """
    with state.lock:
        return _evaluate(
            state.setting.rules, state.buffer, check_player(player), bool(true_division)
        )


def network_evaluation(model: ModelLike, state: State, player: int = 0) -> float:
    """What a model's value network makes of a state.

    Args:
        model: One from self-play, or its name or file.
        state: It is left as it was.
        player: 0 or 1.

    Returns:
        The outcome that it expects for the player, from -1 to 1.

    Raises:
        InputError: The model has no value network, or does not fit the state's unit table.
    """
    with state.lock:
        network = value_of(load_model(model))
        network.check_fits(state.table)
        compiled = compile_network(network)
        scratch = allocate(WEIGHING.itemsize, zeroed=False)
        return _value(state.setting.rules, state.buffer, compiled, check_player(player), scratch)


def feature_values(
    state: State, unit: Unit | int, features: str | Sequence[str] = "fs2"
) -> dict[str, int]:
    """What an action model would see of a unit.

    Args:
        state: It is left as it was.
        unit: One of a player's units, or its ID.
        features: Features and sets of them, such as "fs2", as a list or with commas.

    Returns:
        Each feature's value, by its name.

    Raises:
        InputError: A feature is unknown, or no player has that unit.
    """
    with state.lock:
        names = feature_names(features)
        table = state.table
        compiled = compile_features(names, len(table.types))
        vocabulary = compile_vocabulary(table.names)
        serial = _serial(state, unit)
        values = np.empty(len(names), np.int64)
        _describe(state.setting.rules, state.buffer, serial, compiled, vocabulary, values)
        return dict(zip(names, values.tolist(), strict=True))


def probabilities(model: ModelLike, state: State, unit: Unit | int) -> dict[Order, float]:
    """How likely a model finds each of a unit's legal orders.

    Args:
        model: A model, or its name or file.
        state: It is left as it was.
        unit: One of a player's units, or its ID.

    Returns:
        The probabilities, which sum to 1, in the order of `State.legal_orders`.

    Raises:
        InputError: The model does not fit the state's unit table, or no player has that unit.
    """
    with state.lock:
        model = load_model(model)
        model.check_fits(state.table)
        scratch = allocate(SCRATCH.itemsize, zeroed=False)
        policy = compile_policy(model)
        count = _weigh(state.setting.rules, state.buffer, _serial(state, unit), policy, scratch)
        weights = view(scratch, SCRATCH)[0]["weights"][:count]
        return dict(zip(state.legal_orders(unit), (weights / weights.sum()).tolist(), strict=True))


def _serial(state: State, unit: Unit | int) -> int:
    unit = state.unit(unit)
    if unit.player == -1:
        raise InputError(f"unit {unit.id} belongs to no player")
    return state.setting.serial_of(unit.id)


@entry
def _evaluate(rules_buffer: Bytes, state_buffer: Bytes, player: int, divides_truly: bool) -> float:
    return material(as_rules(rules_buffer), as_state(state_buffer), player, divides_truly)


@entry
def _value(
    rules_buffer: Bytes, state_buffer: Bytes, network: Bytes, player: int, scratch: Bytes
) -> float:
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    return network_value(
        rules, state, player, record_at(network, 0, NETWORK), record_at(scratch, 0, WEIGHING)
    )


@entry
def _describe(
    rules_buffer: Bytes,
    state_buffer: Bytes,
    serial: int,
    features: Array,
    vocabulary: Array,
    values: Array,
) -> None:
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    unit = find_unit(state, serial)
    for index in range(len(features)):
        values[index] = feature_value(rules, state, unit, vocabulary[0], features[index])


@entry
def _weigh(
    rules_buffer: Bytes, state_buffer: Bytes, serial: int, policy: Bytes, scratch: Bytes
) -> int:
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    unit = find_unit(state, serial)
    begin_weighing(rules, state, as_policy(policy), as_scratch(scratch))
    return weigh_legal(rules, state, unit, as_policy(policy), as_scratch(scratch))
