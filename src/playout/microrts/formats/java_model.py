"""Action models that Java's microRTS saved."""

import msgspec
import numpy as np

from playout.microrts.engine.actions import KINDS, PRODUCE, action_list
from playout.microrts.engine.table import standard_table
from playout.microrts.models.aim import ActionModel, TypeModel
from playout.microrts.models.features import FEATURE_SETS
from playout.runtime.errors import InputError, blame, choose_name
from playout.runtime.files import Element, PathLike, attributes, child, read_xml, validate
from playout.runtime.memory import Array

MODEL_TAG = "BayesianModelByUnitTypeWithDefaultModel"
_PART_TAG = "ActionInterdependenceModel"
_LAPLACE = 2
_FEATURE_SETS = {
    "FeatureGeneratorEmpty": "fs1",
    "FeatureGeneratorSimple": "fs2",
    "FeatureGeneratorComplex": "fs3",
}


class _Header(msgspec.Struct, rename="camel"):
    estimation_method: int
    calibration_factor: float
    feature_generation_class: str
    action_count: int = msgspec.field(name="Ysize")


def read_java_model(path: PathLike) -> ActionModel:
    root = read_xml(path)
    if root.tag != MODEL_TAG:
        raise InputError(f"it holds <{root.tag}>, not a model, which is <{MODEL_TAG}>")
    table = standard_table()
    by_type = {each.get("name", ""): _read_part(each) for each in root.findall("UnitType")}
    fallback = _read_part(child(root, "defaultModel"))
    return ActionModel(table.names, table.longest_range, by_type, fallback)


def _read_part(holder: Element) -> TypeModel:
    element = child(holder, _PART_TAG)
    with blame(f"the model on line {element.sourceline}"):
        header = validate(attributes(element), _Header)
        if header.estimation_method != _LAPLACE:
            raise InputError(f"only estimation method {_LAPLACE} (Laplace) can be read")
        columns = _columns(header.action_count)
        prior = _numbers(child(element, "priorDistribution"), header.action_count, 1)[:, 0]
        allowed = _numbers(child(element, "actiontypes_allowed_counts_prior"), KINDS, 1)
        both = _numbers(child(element, "selected_allowed_actiontype_prior"), KINDS, KINDS)
        legal_given = (both + 1) / (allowed + 2)
        np.fill_diagonal(legal_given, 1)
        likelihoods = {
            name: _likelihoods(counts, header.action_count)[:, columns]
            for name, counts in _selected_features(element, header.feature_generation_class)
        }
    return TypeModel(prior[columns], likelihoods, legal_given, header.calibration_factor, 1)


def _columns(action_count: int) -> Array:
    """For each of the 69 actions, its place in the file's list.

    The list of 65 lacks the four that produce piles. They are never legal, so any column will do.
    """
    table = standard_table()
    actions = action_list(len(table.types), table.longest_range)
    is_listed = np.array([kind != PRODUCE or product > 0 for kind, _, _, product in actions])
    if action_count == len(actions):
        return np.arange(action_count)
    if action_count != is_listed.sum():
        raise InputError(f"Ysize must be {len(actions)} or {is_listed.sum()}, not {action_count}")
    return np.cumsum(is_listed) - 1


def _selected_features(element: Element, generator: str) -> list[tuple[str, Element]]:
    names = FEATURE_SETS[_FEATURE_SETS[choose_name("feature class", generator, _FEATURE_SETS)]]
    tables = element.findall("DiscreteCPD")
    selection = element.findtext("selectedFeatures")
    flags = [True] * len(names) if selection is None else validate(selection.split(), list[bool])
    if not len(tables) == len(flags) == len(names):
        found = f"{len(tables)} tables and {len(flags)} flags"
        raise InputError(f"{generator} has {len(names)} features, but there are {found}")
    return [(name, table) for name, table, flag in zip(names, tables, flags, strict=True) if flag]


def _likelihoods(element: Element, action_count: int) -> Array:
    size = validate(element.get("Yvalues"), int)
    counts = _numbers(element, action_count, size)
    return ((counts + 1) / (counts.sum(axis=1, keepdims=True) + size)).T


def _numbers(element: Element, rows: int, columns: int) -> Array:
    with blame(f"<{element.tag}> on line {element.sourceline}"):
        numbers = np.array(validate((element.text or "").split(), list[float]))
        if len(numbers) != rows * columns:
            raise InputError(f"it has {len(numbers)} numbers, not {rows * columns}")
        if not np.all((numbers >= 0) & (numbers < 2**63)):
            raise InputError("its numbers must be finite, and not negative")
    return numbers.reshape(rows, columns)
