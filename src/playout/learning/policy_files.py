"""A simulator's trained policies and values, as the arrays of a checkpoint."""

import os
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from playout.learning.checkpoints import Checkpoint, checkpoint_file, load_checkpoint
from playout.learning.mlp import Approximator, LookupTable, Network
from playout.learning.policy import Policy
from playout.runtime.errors import InputError, blame, find_name
from playout.runtime.files import PathLike, exists
from playout.runtime.imports import import_name
from playout.runtime.memory import Array
from playout.simulators.acting import PolicyLike

# A policy, a trained one's folder or file, "package.module:function", or "random".
type PolicySource = PolicyLike | PathLike


def policy_checkpoint(
    policy: Approximator, value: Approximator | None, returns: Array
) -> Checkpoint:
    arrays = {"returns": returns, **_arrays("policy", policy)}
    if value is not None:
        arrays |= _arrays("value", value)
    return Checkpoint(arrays)


def _arrays(name: str, function: Approximator) -> dict[str, Array]:
    if isinstance(function, LookupTable):
        return {f"{name}/rows": function.rows}
    arrays = {f"{name}/shift": function.shift, f"{name}/scale": function.scale}
    arrays[f"{name}/output"] = np.array([function.gain, function.offset], float)
    for layer, (weights, biases) in enumerate(zip(function.weights, function.biases, strict=True)):
        arrays |= {f"{name}/weights{layer}": weights, f"{name}/biases{layer}": biases}
    return arrays


def policy_in(checkpoint: Checkpoint) -> Approximator:
    if checkpoint.fits is not None:
        raise InputError("it is a model for microRTS's bots; try self-taught:model=")
    return _approximator("policy", checkpoint.arrays)


def value_in(checkpoint: Checkpoint) -> Approximator | None:
    return _approximator("value", checkpoint.arrays) if checkpoint.has("value") else None


def _approximator(name: str, arrays: Mapping[str, Array]) -> Approximator:
    if (rows := arrays.get(f"{name}/rows")) is not None:
        if rows.ndim != 2 or not rows.size:
            raise InputError(f"the {name}'s table has the shape {rows.shape}")
        return LookupTable(rows)
    layers = range(max(sum(key.startswith(f"{name}/weights") for key in arrays), 1))
    weights = tuple(arrays[f"{name}/weights{layer}"].astype(np.float32) for layer in layers)
    biases = tuple(arrays[f"{name}/biases{layer}"].astype(np.float32) for layer in layers)
    shift = arrays[f"{name}/shift"].astype(float)
    scale = arrays[f"{name}/scale"].astype(float)
    output = arrays[f"{name}/output"].astype(float)
    sizes = [shift.size, *(each.size for each in biases)]
    found = [each.shape for each in (output, shift, scale, *biases, *weights)]
    if found != [(2,), (sizes[0],), *((size,) for size in sizes), *pairwise(sizes)] or 0 in sizes:
        raise InputError(f"the {name}'s layers do not fit together")
    gain, offset = output.tolist()
    return Network(shift, scale, weights, biases, gain, offset)


def load_policy(source: PathLike) -> Policy:
    """A trained policy. Loading it runs no code, and neither that nor acting needs JAX.

    Args:
        source: A training folder, for its kept round, or one of its `.safetensors` files.

    Raises:
        InputError: The file is missing, damaged, of a newer format, or a model for microRTS.
    """
    checkpoint = load_checkpoint(source)
    with blame(checkpoint_file(source)):
        return Policy(policy_in(checkpoint))


def load_player(source: PolicySource | None) -> PolicyLike | None:
    """A policy as it is; or a trained one, `package.module:function`, or None for "random"."""
    if not isinstance(source, str | os.PathLike):
        return source
    if find_name(str(source), ["random"]):
        return None
    if ":" in str(source) and not exists(source):
        with blame(source):
            return import_name(str(source))
    return load_policy(source)
