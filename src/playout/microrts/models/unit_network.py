"""Small networks over a unit's tokens: a policy and a value. Their parameters, and their meaning.

A network looks at a unit four times, facing each direction in turn, with the same weights. A token
adds its embedding to WIDTH hidden numbers, which are then rectified. Embeddings go by how far ahead
a thing is and how far to the side, whichever side. So turning or reflecting the board only permutes
the four looks.

- A **policy**'s logit for an action is a head, by the unit's type and the action's class, times the
  look in the action's direction. A wait takes the mean of the four, and a far attack a mix of two.
- A **value** is tanh((own - enemy) / sqrt(units)), where each side has the sum over its units of
  their type's head times the mean look.
"""

import hashlib
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from playout.microrts.engine.actions import DIRECTIONS, KINDS, PRODUCE, Action
from playout.microrts.engine.table import UnitTable
from playout.microrts.models.aim import ActionModel
from playout.microrts.models.bound import TableBound
from playout.microrts.models.tokens import token_offsets
from playout.runtime.errors import InputError
from playout.runtime.memory import Array

WIDTH = 16
_LARGEST_WEIGHT = 1e6  # so that no sum overflows


@cache
def embedding_rows(type_count: int) -> Array:
    """[token, direction]: the embedding that a token adds to the look in that direction."""
    fact, dx, dy = np.array(token_offsets(type_count)).T[..., None]
    ahead_x, ahead_y = np.array(DIRECTIONS).T
    ahead = dx * ahead_x + dy * ahead_y
    aside = abs(dx * ahead_y - dy * ahead_x)
    keys = np.stack(np.broadcast_arrays(fact, ahead, aside), axis=-1).reshape(-1, 3)
    return np.unique(keys, axis=0, return_inverse=True)[1].reshape(-1, len(DIRECTIONS))


def action_classes(actions: tuple[Action, ...]) -> tuple[Array, Array]:
    """Each action's class, which is its kind or product, and [action, direction]: its looks."""
    kind, dx, dy, product = np.array(actions).T
    shares = np.maximum(np.stack([dx, dy], axis=1) @ np.array(DIRECTIONS).T, 0).astype(np.float32)
    shares[~shares.any(axis=1)] = 1
    return np.where(kind == PRODUCE, KINDS + product, kind), shares / shares.sum(1, keepdims=True)


@dataclass(frozen=True, eq=False)
class UnitNetwork(TableBound):
    """`embeddings` is [rows, WIDTH], and `heads` is [type, class, WIDTH]. A value has one class."""

    embeddings: Array
    heads: Array

    def __post_init__(self) -> None:
        super().__post_init__()
        types = len(self.type_names)
        shapes = [(types, classes, WIDTH) for classes in (1, KINDS + types)]
        rows = embedding_rows(types).max() + 1
        if self.embeddings.shape != (rows, WIDTH) or self.heads.shape not in shapes:
            raise InputError("the network's arrays do not have the shapes for its unit types")
        if not all((abs(each) <= _LARGEST_WEIGHT).all() for each in (self.embeddings, self.heads)):
            raise InputError("the network holds NaN, or numbers that are too large")

    @property
    def is_value(self) -> bool:
        return self.heads.shape[1] == 1


@dataclass(frozen=True, eq=False)
class NeuralModel:
    """A neural action model. `learn`, `train("rts")` and `load_model` give one.

    Attributes:
        policy: The network that weighs a unit's legal actions.
        value: The network that judges a state. Only a model from self-play has one.

    Raises:
        InputError: The networks are mixed up, or are for different unit tables.
    """

    policy: UnitNetwork
    value: UnitNetwork | None = None

    def __post_init__(self) -> None:
        if self.policy.is_value or (self.value and not self.value.is_value):
            raise InputError("the policy's and the value's networks are mixed up")
        fits = self.policy.type_names, self.policy.longest_range
        if self.value and (self.value.type_names, self.value.longest_range) != fits:
            raise InputError("the policy's and the value's networks are for different unit tables")

    @cached_property
    def digest(self) -> str:
        """A hash of all that the networks compute."""
        digest = hashlib.sha256(repr((self.policy.type_names, self.policy.longest_range)).encode())
        for network in filter(None, (self.policy, self.value)):
            digest.update(network.embeddings.tobytes() + network.heads.tobytes())
        return digest.hexdigest()

    def check_fits(self, table: UnitTable) -> None:
        """Raise `InputError` unless the table has the model's type names and longest range."""
        self.policy.check_fits(table)


type Model = ActionModel | NeuralModel


def value_of(model: Model) -> UnitNetwork:
    if not isinstance(model, NeuralModel) or model.value is None:
        raise InputError("that model has no value network; those from `playout train rts` have")
    return model.value
