"""Trained policies, and the checkpoints of training, which hold a policy and more."""

import os
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from playout.formats.tensors import Tensors, read_tensors, write_tensors
from playout.models.network import Network, Table
from playout.models.neural import NeuralModel, UnitNetwork
from playout.models.policy import Policy
from playout.runtime.errors import InputError, blame, find_name
from playout.runtime.files import PathLike, as_path, exists, validate
from playout.runtime.imports import import_name
from playout.runtime.memory import Array

VERSION = 1
POLICY_FILE = "policy.safetensors"
FORMAT = "playout-policy"

Function = Network | Table


class _Fit(msgspec.Struct):
    """The unit tables that a UnitNetwork fits."""

    type_names: tuple[str, ...]
    longest_range: int


class _About(msgspec.Struct):
    """What a checkpoint may say of its training."""

    game: str | None = None
    round: int = 0
    settings: dict[str, Any] = {}
    metrics: list[dict[str, float]] = []


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """What a round of training ends with. `about` holds the run's settings and metrics."""

    policy: Any  # a Function, or for microRTS a UnitNetwork
    value: Any  # likewise, or None
    returns: Array  # of its evaluation episodes
    about: dict[str, Any]


def save_checkpoint(checkpoint: Checkpoint, path: PathLike) -> None:
    tensors = {"returns": checkpoint.returns, **_arrays("policy", checkpoint.policy)}
    if checkpoint.value is not None:
        tensors |= _arrays("value", checkpoint.value)
    header: dict[str, Any] = {"about": checkpoint.about}
    if isinstance(policy := checkpoint.policy, UnitNetwork):
        header["fits"] = _Fit(policy.type_names, policy.longest_range)
    write_tensors(path, FORMAT, VERSION, header, tensors)


def _arrays(name: str, function: Function | UnitNetwork) -> dict[str, Array]:
    if isinstance(function, Table):
        return {f"{name}/rows": function.rows}
    if isinstance(function, UnitNetwork):
        return {f"{name}/embeddings": function.embeddings, f"{name}/heads": function.heads}
    arrays = {f"{name}/shift": function.shift, f"{name}/scale": function.scale}
    arrays[f"{name}/output"] = np.array([function.gain, function.offset], float)
    for layer, (weights, biases) in enumerate(zip(function.weights, function.biases, strict=True)):
        arrays |= {f"{name}/weights{layer}": weights, f"{name}/biases{layer}": biases}
    return arrays


def load_checkpoint(source: PathLike) -> Checkpoint:
    """From a file, or the kept round of a training folder."""
    path = as_path(source)
    path = path / POLICY_FILE if exists(path) and path.is_dir() else path
    with blame(path):
        header, tensors = read_tensors(path, FORMAT, VERSION)
        if not all(np.isfinite(each).all() for each in tensors.values()):
            raise InputError("it holds NaN or infinity")
        if not isinstance(header.get("about"), dict):
            raise InputError("it does not say how it was trained")
        validate(header["about"], _About)
        has_value = any(name.startswith("value/") for name in tensors)
        policy = _function("policy", header, tensors)
        value = _function("value", header, tensors) if has_value else None
        return Checkpoint(policy, value, tensors["returns"], header["about"])


def _function(name: str, header: dict[str, Any], tensors: Tensors) -> Function | UnitNetwork:
    if "fits" in header:
        fit = validate(header["fits"], _Fit)
        arrays = (tensors[f"{name}/{part}"].astype(np.float32) for part in ("embeddings", "heads"))
        return UnitNetwork(fit.type_names, fit.longest_range, *arrays)
    if (rows := tensors.get(f"{name}/rows")) is not None:
        if rows.ndim != 2 or not rows.size:
            raise InputError(f"the {name}'s table has the shape {rows.shape}")
        return Table(rows)
    layers = range(max(sum(key.startswith(f"{name}/weights") for key in tensors), 1))
    weights, biases = (
        tuple(tensors[f"{name}/{part}{layer}"].astype(np.float32) for layer in layers)
        for part in ("weights", "biases")
    )
    shift, scale, output = (
        tensors[f"{name}/{part}"].astype(float) for part in ("shift", "scale", "output")
    )
    sizes = [shift.size, *(each.size for each in biases)]
    found = [each.shape for each in (output, shift, scale, *biases, *weights)]
    if found != [(2,), (sizes[0],), *((size,) for size in sizes), *pairwise(sizes)] or 0 in sizes:
        raise InputError(f"the {name}'s layers do not fit together")
    return Network(shift, scale, weights, biases, *output.tolist())


def load_policy(source: PathLike) -> Policy:
    """A trained policy, from a training folder or one of its files. It needs no JAX."""
    checkpoint = load_checkpoint(source)
    if isinstance(checkpoint.policy, UnitNetwork):
        raise InputError(f"{source}: it is a model for microRTS's bots; try self-taught:model=")
    return Policy(checkpoint.policy)


def as_model(checkpoint: Checkpoint) -> NeuralModel:
    policy, value = checkpoint.policy, checkpoint.value
    if not isinstance(policy, UnitNetwork):
        raise InputError("it holds a simulator's policy, not a model for microRTS")
    return NeuralModel(policy, value)


def load_player(source: Any) -> Any:
    """A policy as it is; or a trained one, `package.module:function`, or None for "random"."""
    if not isinstance(source, str | os.PathLike):
        return source
    if find_name(str(source), ["random"]):
        return None
    if ":" in str(source) and not exists(source):
        with blame(source):
            return import_name(str(source))
    return load_policy(source)
