"""A simulator's trained policies and values, as the arrays of a checkpoint."""

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import count, takewhile
from typing import Annotated, Any

import msgspec
import numpy as np

from playout.learning.checkpoints import Checkpoint, checkpoint_file, load_checkpoint
from playout.learning.inputs import Inputs
from playout.learning.networks import Activation, Approximator, LookupTable, Network
from playout.learning.policy import Policy
from playout.runtime.errors import InputError, blame, find_name
from playout.runtime.files import PathLike, exists, validate
from playout.runtime.imports import import_name
from playout.runtime.memory import Array
from playout.simulators.acting import PolicyLike
from playout.simulators.observations import Part

# A policy, a trained one's folder or file, "package.module:function", or "random".
type PolicySource = PolicyLike | PathLike


class _Design(msgspec.Struct):
    """What the arrays do not say. The defaults are those of version 1."""

    activation: Activation = "selu"
    is_own: bool = False  # the networks are a user's Flax module
    parts: tuple[Part, ...] = ()


class _Settings(msgspec.Struct):
    gamma: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None


def policy_checkpoint(policy: Policy, returns: Array) -> Checkpoint:
    arrays = {"returns": returns, **_arrays("policy", policy.function)}
    if policy.value_function is not None:
        arrays |= _arrays("value", policy.value_function)
    activation: Activation = getattr(policy.function, "activation", "selu")
    design = _Design(activation, hasattr(policy.function, "body"), policy.parts)
    return Checkpoint(arrays, {"design": msgspec.to_builtins(design)})


def _arrays(name: str, function: Approximator) -> dict[str, Array]:
    if isinstance(function, LookupTable):
        return {f"{name}/rows": function.rows}
    inputs = function.inputs
    arrays = {"shift": inputs.shift, "scale": inputs.scale}
    arrays["output"] = np.array([function.gain, function.offset], float)
    if inputs.embedded.size:
        arrays["embedded"] = inputs.embedded
    if inputs.patches is not None:
        arrays["patches"] = inputs.patches
    layers = function.layers
    if hasattr(function, "body"):
        arrays |= {f"body{index}": leaf for index, leaf in enumerate(layers[0])}
        layers = layers[1:]
    for layer, (weights, biases) in enumerate(layers):
        arrays |= {f"weights{layer}": weights, f"biases{layer}": biases}
    return {f"{name}/{key}": array for key, array in arrays.items()}


def policy_in(checkpoint: Checkpoint, network: object = None) -> Policy:
    """`network` is the Flax module that it was trained with, if any."""
    if checkpoint.fits is not None:
        raise InputError("it is a model for microRTS's bots; try self-taught:model=")
    design = validate(checkpoint.about.get("design", {}), _Design)
    if design.is_own != (network is not None):
        raise InputError(
            "it was trained with your own Flax module; give that again as load_policy(network=)"
            if design.is_own
            else "it was trained with a built-in network, so it takes no network="
        )
    if design.parts and "policy/rows" not in checkpoint.arrays:
        _check_parts(design.parts, checkpoint.arrays["policy/shift"].size)
    reader = _Reader(checkpoint.arrays, design, network)
    policy = reader.approximator("policy")
    value = reader.approximator("value") if checkpoint.has("value") else None
    if value and (type(value), _input_count(value)) != (type(policy), _input_count(policy)):
        raise InputError("its policy and its value take different observations")
    gamma = validate(checkpoint.about.get("settings", {}), _Settings).gamma
    return Policy(policy, value_function=value, gamma=gamma, parts=design.parts)


def _check_parts(parts: tuple[Part, ...], features: int) -> None:
    are_sound = all(
        min(part.shape, default=0) >= 0
        and (part.key is not None or len(parts) == 1)
        and abs(part.first_class or 0) <= np.iinfo(np.int64).max
        for part in parts
    )
    if not are_sound or sum(part.size for part in parts) != features:
        raise InputError(f"the parts of its observations do not make up its {features} features")


def _input_count(function: Approximator) -> int:
    return len(function.rows if isinstance(function, LookupTable) else function.inputs.shift)


class _Reader:
    def __init__(self, arrays: Mapping[str, Array], design: _Design, module: object) -> None:
        self._arrays = arrays
        self._design = design
        if design.is_own:
            from playout.learning.own_network import Body

            self._body = Body(module, design.parts)

    def approximator(self, name: str) -> Approximator:
        if (rows := self._arrays.get(f"{name}/rows")) is not None:
            if rows.ndim != 2 or not rows.size:
                raise InputError(f"the {name}'s table has the shape {rows.shape}")
            return LookupTable(rows.astype(float))
        output = self._arrays[f"{name}/output"].astype(float)
        weights = self._numbered(f"{name}/weights")
        biases = self._numbered(f"{name}/biases")
        layers = list(zip(weights, biases, strict=False))
        inputs = self._inputs(name)
        leaves = self._numbered(f"{name}/body")
        first_size = None
        if self._design.is_own:
            if [each.shape for each in leaves] != [each.shape for each in self._body.leaves]:
                raise InputError("it was trained with a Flax module of other parameters")
            first_size = self._body.width
        if (
            output.shape != (2,)
            or len(weights) != len(biases)
            or not _fit(inputs, layers, first_size)
        ):
            raise InputError(f"the {name}'s layers do not fit together")
        network = Network(inputs, layers, self._design.activation, *output.tolist())
        return self._around_body(leaves, network) if self._design.is_own else network

    def _numbered(self, stem: str) -> list[Array]:
        names = takewhile(self._arrays.__contains__, (f"{stem}{index}" for index in count()))
        return [self._arrays[name].astype(np.float32) for name in names]

    def _inputs(self, name: str) -> Inputs:
        shift = self._arrays[f"{name}/shift"].astype(float)
        scale = self._arrays[f"{name}/scale"].astype(float)
        if shift.ndim != 1 or not shift.size or scale.shape != shift.shape:
            raise InputError(f"the {name}'s layers do not fit together")
        inputs = Inputs(shift, scale)
        for field, axes in (("embedded", 1), ("patches", 2)):
            if (indices := self._arrays.get(f"{name}/{field}")) is not None:
                is_whole = indices.dtype.kind in "iu" and indices.ndim == axes and indices.size
                if not is_whole or indices.min() < 0 or indices.max() >= inputs.size:
                    raise InputError(f"the array {name}/{field} holds other than inputs' indices")
                changes: dict[str, Any] = {field: indices.astype(np.int64)}
                inputs = replace(inputs, **changes)
        return inputs

    def _around_body(self, leaves: list[Array], last: Network) -> Network:
        from playout.learning.own_network import OwnNetwork

        layers: Any = [leaves, *last.layers]
        return OwnNetwork(last.inputs, layers, gain=last.gain, offset=last.offset, body=self._body)


def _fit(inputs: Inputs, layers: list[tuple[Array, Array]], size: int | None) -> bool:
    """Whether each layer takes what the one before gives. The first takes `size`, if given."""
    patches = inputs.patches
    size = size or (inputs.size if patches is None else patches.shape[1])
    for index, (weights, biases) in enumerate(layers):
        if not biases.size or (weights.shape, biases.ndim) != ((size, biases.size), 1):
            return False
        size = biases.size
        if patches is not None and index == 0:
            size = size * len(patches) + len(inputs.loose)
    return len(layers) > (patches is not None)


def load_policy(source: PathLike, *, network: object = None) -> Policy:
    """A trained policy. Loading it runs no code, and a built-in network acts without JAX.

    Args:
        source: A training folder, for its kept round, or one of its `.safetensors` files.
        network: The Flax module that it was trained with, if any. The file has only its parameters.

    Raises:
        InputError: The file is missing, damaged, of a newer format, or a model for microRTS; or
            `network` is missing or does not fit.
    """
    checkpoint = load_checkpoint(source)
    with blame(checkpoint_file(source)):
        return policy_in(checkpoint, network)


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
