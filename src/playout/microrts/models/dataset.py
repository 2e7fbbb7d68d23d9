"""Training instances: recorded orders, with what their units saw and could have done."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from playout.microrts.engine.entries import finish_cycle, reach_order
from playout.microrts.engine.issue import ILLEGAL, OrderRecord, legal_action
from playout.microrts.engine.layout import StateRecord, UnitRecord, as_state, find_unit
from playout.microrts.engine.legal import legal_actions
from playout.microrts.engine.replay import (
    Replay,
    Trace,
    compare,
    recorded_turns,
    run_to,
    stray_order,
)
from playout.microrts.engine.rules import RULES, RulesRecord, as_rules
from playout.microrts.engine.state import State, legal_room
from playout.microrts.engine.table import UnitTable
from playout.microrts.models.board_summary import as_summary, summarise_board, summary_room
from playout.microrts.models.features import (
    compile_features,
    compile_vocabulary,
    feature_names,
    feature_value,
)
from playout.microrts.models.tokens import MAX_TOKENS, write_tokens
from playout.runtime.errors import InputError
from playout.runtime.jit import entry, kernel
from playout.runtime.memory import Array, Bytes, record_at, view
from playout.runtime.records import Int64, Record, UInt8, UInt16, UInt32, layout
from playout.runtime.rng import RNG


class InstanceRecord(Record):
    legal_start: Int64  # where its legal actions start in `Dataset.legal`
    game: UInt32
    legal_count: UInt16
    action: UInt16
    kinds: UInt8  # the set of legal kinds, as bits
    type: UInt8


INSTANCE = layout(InstanceRecord)
NEURAL = "neural"  # in place of features: the tokens that a network reads
_ORDERS_AT_ONCE = 2**15


@dataclass(frozen=True, eq=False)
class Dataset:
    """Each legal order that went to a unit with more than one legal action."""

    table: UnitTable  # of the first game; the others have the same actions and cell contents
    features: tuple[str, ...]
    instances: Array  # INSTANCE records, [n]
    values: Array  # [n, features], or the tokens if `features` is (NEURAL,)
    legal: Array  # places in the action list

    def __len__(self) -> int:
        return len(self.instances)

    @property
    def games(self) -> int:
        return len(np.unique(self.instances["game"]))

    def subset(self, rows: Array) -> Dataset:
        """The instances chosen by a mask or by indices."""
        return replace(self, instances=self.instances[rows], values=self.values[rows])


class DatasetBuilder:
    """Collects the instances of one game after another."""

    def __init__(self, features: str | Sequence[str]) -> None:
        self._is_neural = isinstance(features, str) and features.strip().lower() == NEURAL
        self._features = () if self._is_neural else feature_names(features)
        self._table: UnitTable | None = None
        self._parts: list[tuple[Array, Array, Array]] = []
        self._games = self._legal_count = 0

    def add(self, game: Replay | Trace, players: Collection[int] = (0, 1)) -> None:
        self._accept(game.table)
        wanted = sum(1 << player for player in set(players))
        if isinstance(game, Trace):
            for state, orders in recorded_turns(game):
                self._add_orders(state, orders, wanted)
        else:
            state = game.initial_state()
            times = game.orders["time"]
            cuts = np.searchsorted(times, times[_ORDERS_AT_ONCE::_ORDERS_AT_ONCE])
            for orders in np.split(game.orders, cuts):
                self._add_orders(state, orders, wanted)
            run_to(state, game.end.time)
            compare(state, game.end)
        self._games += 1

    def _accept(self, table: UnitTable) -> None:
        if self._table is None:
            self._table = table
            self._compiled = compile_features(self._features, len(table.types))
            self._vocabulary = compile_vocabulary(table.names)
        elif (table.names, table.longest_range) != (self._table.names, self._table.longest_range):
            raise InputError("its unit table has other types or ranges than the earlier games'")

    def _add_orders(self, state: State, orders: Array, players: int) -> None:
        rules = state.setting.rules
        room = len(orders)
        instances = np.zeros(room, INSTANCE)
        values = np.empty((room, MAX_TOKENS if self._is_neural else len(self._features)), np.uint16)
        legal = np.empty(room * view(rules, RULES)["most_legal"][0], np.uint16)
        reader = _Reader(self._compiled, self._vocabulary, summary_room(), legal_room(), players)
        found = _Found(instances, values, legal)
        orders = np.ascontiguousarray(orders)
        count, legal_count = _extract(rules, state.buffer, state.rng, orders, reader, found)
        state.changed()
        if count < 0:
            raise stray_order(state, orders[-1 - count])
        instances["game"] = self._games
        instances["legal_start"] += self._legal_count
        self._legal_count += legal_count
        self._parts.append((instances[:count], values[:count].copy(), legal[:legal_count].copy()))

    def build(self) -> Dataset:
        if self._table is None or not self._legal_count:
            raise InputError("the games hold no order to learn from")
        instances, values, legal = (
            np.concatenate(each, dtype=each[0].dtype) for each in zip(*self._parts, strict=True)
        )
        return Dataset(
            self._table, (NEURAL,) if self._is_neural else self._features, instances, values, legal
        )


class _Reader(NamedTuple):
    """How to describe an order. With no features, and room for values, it writes tokens."""

    features: Array
    vocabulary: Array
    summary: Bytes  # scratch, as is the next
    listed: Array
    players: int  # whose orders count, as a set of bits


class _Found(NamedTuple):
    """Room for the arrays of a `Dataset`."""

    instances: Array
    values: Array
    legal: Array


@entry
def _extract(
    rules_buffer: Bytes,
    state_buffer: Bytes,
    rng_state: Array,
    orders: Array,
    reader: _Reader,
    found: _Found,
) -> tuple[int, int]:
    """Play whole cycles' orders, and describe the wanted players'.

    Returns how many instances and legal actions it wrote, or first -1 - the index of a stray order.
    """
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    rng = record_at(rng_state, 0, RNG)
    summary = as_summary(reader.summary)
    count = legal_count = issued = 0
    is_neural = found.values.shape[1] > len(reader.features)
    for index in range(len(orders)):
        order = orders[index]
        if not reach_order(rules, state, rng, order):
            return -1 - index, 0
        if is_neural and index == issued:
            summarise_board(rules, state, summary)
        unit = find_unit(state, order.serial)
        instance = found.instances[count]
        is_wanted = reader.players >> order.player & 1
        if is_wanted and _describe(rules, state, unit, order, reader.listed, instance):
            if is_neural:
                write_tokens(rules, state, unit, summary, found.values[count])
            for column, feature in enumerate(reader.features):
                value = feature_value(rules, state, unit, reader.vocabulary[0], feature)
                found.values[count, column] = value
            instance.legal_start = legal_count
            for each in range(instance.legal_count):
                found.legal[legal_count + each] = reader.listed[each]
            count += 1
            legal_count += instance.legal_count
        issued = finish_cycle(rules, state, rng, orders, issued, index + 1, reader.listed)
    return count, legal_count


@kernel
def _describe(
    rules: RulesRecord,
    state: StateRecord,
    unit: UnitRecord,
    order: OrderRecord,
    listed: Array,
    into: InstanceRecord,
) -> bool:
    """Fill an INSTANCE record and `listed`. Returns whether the order is an instance."""
    action = legal_action(rules, state, unit, order, listed)
    into.legal_count, into.kinds = legal_actions(rules, state, unit, listed)
    into.action = action
    into.type = unit.type
    return action != ILLEGAL and into.legal_count > 1
