"""The action-type interdependence model (Ontañón 2016): its parameters, and nothing else."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from playout.microrts.engine.actions import KINDS
from playout.microrts.models.bound import TableBound
from playout.microrts.models.features import feature_names
from playout.runtime.errors import InputError, blame, whole_number
from playout.runtime.memory import Array

MAX_PARAMETERS = 2**24


def calibration(kappa: float | Array, factors: int | Array) -> Array:
    """The exponent that softens a product of so many factors."""
    return np.asarray(1 / (1 + kappa * factors))


@dataclass(frozen=True, eq=False)
class TypeModel:
    """The model for one type of unit.

    With T the legal kinds of action, x_i the value of feature i, and n the number of features,

        weight(a) = (prior[a] × Π_i likelihoods[i][x_i, a] × Π_{t in T} legal_given[kind(a), t]) ^ c
        c = 1 / (1 + kappa × (n + |T| - kinds_left_out))

    A value beyond a feature's table says nothing. `kinds_left_out` is 0 by the paper, and 1 in
    Java's models, whose product skips the action's own kind.
    """

    prior: Array  # [actions]
    likelihoods: Mapping[str, Array]  # by feature: [values, actions]
    legal_given: Array  # [chosen kind, legal kind]
    kappa: float
    kinds_left_out: int = 0

    def exponent(self, legal_kinds: int | Array) -> Array:
        return calibration(self.kappa, len(self.likelihoods) + legal_kinds - self.kinds_left_out)

    def check(self, action_count: int) -> None:
        if tuple(self.likelihoods) != feature_names(list(self.likelihoods)):
            raise InputError("its features must be single ones, by their standard names")
        if not 0 <= self.kappa < np.inf:
            raise InputError(f"κ must be 0 or more, not {self.kappa}")
        whole_number("the number of kinds left out", self.kinds_left_out, 0, 1)
        _check_probabilities("the prior", self.prior, (action_count,))
        _check_probabilities("the legal-type factor", self.legal_given, (KINDS, KINDS))
        for name, table in self.likelihoods.items():
            values = max(1, len(table)) if table.ndim else 1
            _check_probabilities(f"the table of {name}", table, (values, action_count))


def _check_probabilities(what: str, table: Array, shape: tuple[int, ...]) -> None:
    if table.shape != shape:
        raise InputError(f"{what} has the shape {table.shape}, not {shape}")
    if not np.all((table > 0) & (table <= 1)):
        raise InputError(f"{what} must hold probabilities above 0")


@dataclass(frozen=True, eq=False)
class ActionModel(TableBound):
    """How likely a unit is to take each legal action. `learn` and `load_model` give one.

    Attributes:
        type_names, longest_range: Those of the unit tables that it fits.
        by_type: A model for each unit type that was in its data, by the type's name.
        fallback: The model for the other types.

    Raises:
        InputError: A table has the wrong shape, or holds other than probabilities.
    """

    by_type: Mapping[str, TypeModel]
    fallback: TypeModel

    def __post_init__(self) -> None:
        super().__post_init__()
        if strangers := set(self.by_type) - set(self.type_names):
            raise InputError(f"there is a model for the unknown unit type {min(strangers)!r}")
        for name, part in [*self.by_type.items(), ("other types", self.fallback)]:
            with blame(f"the model for {name}"):
                part.check(len(self.actions))
        parts = [*self.by_type.values(), self.fallback]
        size = sum(table.size for part in parts for table in part.likelihoods.values())
        whole_number("the number of parameters", size, 0, MAX_PARAMETERS)

    @cached_property
    def digest(self) -> str:
        """A hash of all that the model's probabilities depend on."""
        digest = hashlib.sha256(repr((self.type_names, self.longest_range)).encode())
        for name, part in [*self.by_type.items(), (None, self.fallback)]:
            digest.update(
                repr((name, [*part.likelihoods], part.kappa, part.kinds_left_out)).encode()
            )
            for table in (part.prior, part.legal_given, *part.likelihoods.values()):
                digest.update(table.tobytes())
        return digest.hexdigest()
