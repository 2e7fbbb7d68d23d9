"""The parts of an observation, and how a batch of them becomes [n, features] numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from playout.runtime.errors import InputError
from playout.runtime.memory import Array


class Part(Struct, frozen=True):
    """The features are the parts in order, each flattened."""

    key: str | None  # in a dict; None if this is the whole observation
    shape: tuple[int, ...]
    first_class: int | None = None  # if set, it comes as one whole number, and is made one-hot

    @property
    def size(self) -> int:
        return math.prod(self.shape)


type Parts = tuple[Part, ...]


def is_keyed(parts: Parts) -> bool:
    return bool(parts) and parts[0].key is not None


def flatten(parts: Parts, batch: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> Array:
    """[n, features], from a dict of batches or a list of dicts. Other keys are left out."""
    blocks = [_flatten_part(part, batch) for part in parts]
    if len({len(each) for each in blocks}) > 1:
        raise InputError("the parts of the observations differ in their numbers of rows")
    return np.concatenate(blocks, axis=1)


def _flatten_part(part: Part, batch: Any) -> Array:
    try:
        given = batch[part.key] if isinstance(batch, Mapping) else [row[part.key] for row in batch]
        values = np.asarray(given, float)
    except KeyError:
        raise InputError(f"the observations lack the key {part.key!r}") from None
    except TypeError, ValueError:
        raise InputError(f"the observations' {part.key!r} must be an array of numbers") from None
    shape = part.shape if part.first_class is None else ()
    if not values.ndim or values.shape[1:] != shape:
        wanted = ", ".join(map(str, ("n", *shape)))
        raise InputError(f"the observations' {part.key!r} must be [{wanted}], not {values.shape}")
    if part.first_class is not None:
        values = (values[:, None] - part.first_class == np.arange(part.size)).astype(float)
    return values.reshape(len(values), part.size)
