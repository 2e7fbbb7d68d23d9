"""microRTS's neural models, as the arrays of a checkpoint."""

import msgspec
import numpy as np

from playout.learning.checkpoints import Checkpoint
from playout.microrts.models.unit_network import NeuralModel, UnitNetwork
from playout.runtime.errors import InputError
from playout.runtime.files import validate
from playout.runtime.memory import Array


class _Fit(msgspec.Struct):
    """The unit tables that a UnitNetwork fits."""

    type_names: tuple[str, ...]
    longest_range: int


def model_checkpoint(model: NeuralModel, scores: Array | None = None) -> Checkpoint:
    """`scores` are those of the games that measured it."""
    arrays = {"returns": np.empty(0) if scores is None else scores}
    for part, network in (("policy", model.policy), ("value", model.value)):
        if network is not None:
            arrays[f"{part}/embeddings"] = network.embeddings
            arrays[f"{part}/heads"] = network.heads
    return Checkpoint(arrays, fits=_Fit(model.policy.type_names, model.policy.longest_range))


def as_model(checkpoint: Checkpoint) -> NeuralModel:
    if checkpoint.fits is None:
        raise InputError("it holds a simulator's policy, not a model for microRTS")
    value = _network(checkpoint, "value") if checkpoint.has("value") else None
    return NeuralModel(_network(checkpoint, "policy"), value)


def _network(checkpoint: Checkpoint, part: str) -> UnitNetwork:
    fit = validate(checkpoint.fits, _Fit)
    embeddings = checkpoint.arrays[f"{part}/embeddings"].astype(np.float32)
    heads = checkpoint.arrays[f"{part}/heads"].astype(np.float32)
    return UnitNetwork(fit.type_names, fit.longest_range, embeddings, heads)
