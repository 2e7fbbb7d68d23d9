"""An action model inside kernels: its tables, and the weights that they give to legal actions.

    MODEL record | float64 × factor_count

Every factor is raised to the calibration exponent ahead of time, once for each number of legal
kinds, and divided by the wait's factor. A weight is then a plain product, and a wait weighs 1.
"""

import numpy as np

from playout.microrts.engine.actions import KINDS, WAIT_ACTION
from playout.microrts.engine.layout import StateRecord, UnitRecord
from playout.microrts.engine.rules import RulesRecord
from playout.microrts.engine.table import MAX_TYPES
from playout.microrts.models.aim import ActionModel, TypeModel
from playout.microrts.models.features import (
    MAX_FEATURES,
    FeatureRecord,
    SensesRecord,
    VocabularyRecord,
    cell_content,
    compile_features,
    compile_senses,
    compile_vocabulary,
    feature_size,
    feature_value,
    hash_senses,
    is_cell,
)
from playout.runtime.bits import count_bits
from playout.runtime.jit import inline
from playout.runtime.memory import Array, Bytes, allocate, array_at, view
from playout.runtime.records import Fields, Int64, Record, Records, UInt32, array, layout

FEWEST_KINDS = 2  # with a choice to make
MOST_KINDS = KINDS - 1  # no unit can both harvest and return
_LARGEST_LOG_WEIGHT = 690.0  # thousands of such weights still sum within a float64


class FactorRecord(Record):
    """Offsets count float64s. A row holds one factor for each action.
    A factor has a row for each of `size` values, then a row of 1s for any greater value.
    """

    feature: FeatureRecord
    size: UInt32
    offset: UInt32


FACTOR = layout(FactorRecord)


class PartRecord(Record):
    cells_end: UInt32  # in `factors`, cells come first, for a quicker loop of their own
    feature_count: UInt32
    priors: UInt32  # a row for each set of legal kinds, as bits
    blocks: Array = array(
        np.uint32, KINDS + 1
    )  # by number of legal kinds: where `factors` offsets count from
    senses: SensesRecord
    factors: Records[FactorRecord] = array(FACTOR, MAX_FEATURES)


PART = layout(PartRecord)


class ModelRecord(Record):
    action_count: Int64
    factor_count: Int64
    vocabulary: VocabularyRecord
    parts: Records[PartRecord] = array(PART, MAX_TYPES)  # by unit type


MODEL = layout(ModelRecord)
_FACTORS_OFFSET = MODEL.itemsize
_FLOAT = np.dtype(np.float64)


def compile_model(model: ActionModel) -> Bytes:
    """The MODEL record and its tables."""
    header = np.zeros(1, MODEL)[0]
    kinds = np.array([action.kind for action in model.actions])
    tables: list[Array] = []
    header["parts"][:] = _pack_part(model.fallback, len(model.type_names), kinds, tables)
    for name, part in model.by_type.items():
        packed = _pack_part(part, len(model.type_names), kinds, tables)
        header["parts"][model.type_names.index(name)] = packed
    count = sum(table.size for table in tables)
    header["action_count"] = len(kinds)
    header["factor_count"] = count
    header["vocabulary"] = compile_vocabulary(model.type_names)[0]
    buffer = allocate(MODEL.itemsize + count * _FLOAT.itemsize)
    view(buffer, MODEL)[0] = header
    np.concatenate(tables, axis=None, out=view(buffer, _FLOAT, count, MODEL.itemsize))
    return buffer


def _pack_part(part: TypeModel, type_count: int, kinds: Array, tables: list[Array]) -> Fields:
    """A PART record for one type's model, whose tables are appended to `tables`."""
    record = np.zeros(1, PART)[0]
    count = len(part.likelihoods)
    bound = _LARGEST_LOG_WEIGHT / (count + 1)

    def append(logs: Array) -> int:
        offset = sum(table.size for table in tables)
        tables.append(np.exp(np.clip(logs - logs[:, [WAIT_ACTION]], -bound, bound)))
        return offset

    record["feature_count"] = count
    record["priors"] = append(_log_priors(part, kinds))
    tables[-1][:, WAIT_ACTION] = 0  # the waits that pad a list of actions weigh nothing

    names = sorted(part.likelihoods, key=lambda name: not is_cell(name))
    record["cells_end"] = sum(map(is_cell, names))
    record["senses"] = compile_senses(names)[0]
    logs = np.zeros((0, len(kinds)))
    for name, feature, factor in zip(
        names, compile_features(names, type_count), record["factors"], strict=False
    ):
        known = np.log(part.likelihoods[name], dtype=float)
        size = max(len(known), feature_size(name, type_count, highest_seen=0))
        factor["feature"] = feature
        factor["size"] = size
        factor["offset"] = logs.size
        logs = np.concatenate([logs, known, np.zeros((size + 1 - len(known), len(kinds)))])
    for legal_kinds in range(FEWEST_KINDS, MOST_KINDS + 1):
        record["blocks"][legal_kinds] = append(part.exponent(legal_kinds) * logs)
    return record


def kind_sets() -> Array:
    """[set of kinds as bits, kind]: 1 if the set holds the kind."""
    return np.arange(2**KINDS)[:, None] >> np.arange(KINDS) & 1


def _log_priors(part: TypeModel, kinds: Array) -> Array:
    """[set of legal kinds, action]: all of a log weight that does not depend on features."""
    members = kind_sets()
    logs = (
        np.log(part.prior, dtype=float) + members @ np.log(part.legal_given, dtype=float)[kinds].T
    )
    return logs * part.exponent(np.maximum(members.sum(axis=1, keepdims=True), FEWEST_KINDS))


@inline
def hash_features(
    rules: RulesRecord, state: StateRecord, unit: UnitRecord, model: ModelRecord
) -> int:
    """A hash of all that a model reads for a unit, apart from its type and its legal actions."""
    return hash_senses(rules, state, unit, model.vocabulary, model.parts[unit.type].senses)


@inline
def find_rows(
    rules: RulesRecord,
    state: StateRecord,
    unit: UnitRecord,
    model: ModelRecord,
    kinds: int,
    rows: Array,
) -> int:
    """Fill `rows` with the offsets of a unit's prior and its features' factors; return how many.

    `kinds` is the set of legal kinds, which must hold more than the wait.
    """
    part = model.parts[unit.type]
    width = model.action_count
    block = part.blocks[count_bits(kinds)]
    rows[0] = part.priors + kinds * width
    for index in range(part.cells_end):
        factor = part.factors[index]
        value = cell_content(rules, state, unit, model.vocabulary, factor.feature.first.place)
        rows[1 + index] = block + factor.offset + value * width
    for index in range(part.cells_end, part.feature_count):
        factor = part.factors[index]
        value = feature_value(rules, state, unit, model.vocabulary, factor.feature)
        rows[1 + index] = block + factor.offset + min(value, factor.size) * width
    return 1 + part.feature_count


@inline
def weigh_four(
    model: ModelRecord, rows: Array, row_count: int, legal: Array, first: int
) -> tuple[float, float, float, float]:
    """The weights of four actions from `legal[first]` on. The waits that pad the list get 0."""
    factors = array_at(model, _FACTORS_OFFSET, _FLOAT, model.factor_count)
    a = legal[first]
    b = legal[first + 1]
    c = legal[first + 2]
    d = legal[first + 3]
    row = rows[0]
    of_a = factors[row + a]
    of_b = factors[row + b]
    of_c = factors[row + c]
    of_d = factors[row + d]
    for index in range(1, row_count):
        row = rows[index]
        of_a = of_a * factors[row + a]
        of_b = of_b * factors[row + b]
        of_c = of_c * factors[row + c]
        of_d = of_d * factors[row + d]
    return of_a, of_b, of_c, of_d
