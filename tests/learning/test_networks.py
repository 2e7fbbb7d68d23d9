from dataclasses import replace

import jax
import numpy as np
import pytest

from playout.learning.descent import outputs_of
from playout.learning.inputs import LEVELS, Inputs, fitting_inputs
from playout.learning.networks import Network
from playout.simulators.observations import Part


def random_network(inputs, activation):
    rng = np.random.default_rng(0)
    network = Network.new(inputs, [40, 40, 2], activation, rng)
    layers = [
        tuple(rng.normal(0, 0.2, each.shape).astype("f") for each in layer)
        for layer in network.layers
    ]
    return replace(network, layers=layers)


@pytest.mark.parametrize("activation", ["selu", "relu"])
@pytest.mark.parametrize("shape", [(3,), (4, 4), (7, 7, 3), (3, 30, 30)])
def test_numpy_computes_the_network_that_jax_trains(shape, activation):
    parts = Part("a", (2,)), Part("b", shape)
    seen = np.random.default_rng(0).integers(4, size=(300, 2 + parts[1].size)) * 1.0
    network = random_network(fitting_inputs(seen, parts), activation)
    assert (network.wiring is None) == (len(shape) == 1)
    with jax.default_matmul_precision("highest"):
        wanted = outputs_of(activation)(network.layers, network.wiring, network.inputs(seen))
    assert network(seen) == pytest.approx(np.asarray(wanted), rel=1e-3, abs=1e-3)


def test_a_network_is_the_same_function_in_other_units():
    network = random_network(Inputs(np.ones(3), np.full(3, 0.5)), "selu")
    moved = network.with_inputs(Inputs(np.full(3, -2.0), np.full(3, 3.0))).with_output(7, 5)
    seen = np.random.default_rng(0).normal(size=(5000, 3))
    assert moved(seen) == pytest.approx(network(seen), abs=1e-3)


def test_only_small_whole_numbers_are_embedded():
    seen = np.array([[0, 0, 0.5, -1, 0], [1, 5, 2.0, 3, 100]])
    inputs = fitting_inputs(seen, (Part(None, (5,)),))
    assert inputs.embedded.tolist() == [1]
    one_hot = inputs(np.array([[0, each, 0, 0, 0] for each in (3.0, 99.0, -4.0)]))[:, 5:]
    assert one_hot.tolist() == np.eye(LEVELS)[[3, LEVELS - 1, 0]].tolist()


def test_channels_may_come_first_or_last():
    last = np.random.default_rng(0).random((10, 6, 6, 2))
    patches = []
    for seen in (last, last.transpose(0, 3, 1, 2)):
        flat = seen.reshape(10, -1)
        inputs = fitting_inputs(flat, (Part(None, seen.shape[1:]),))
        patches.append(flat[:, inputs.patches])
    assert (patches[0] == patches[1]).all()
    assert (patches[0][:, 1] == last[:, :3, 1:4].reshape(10, -1)).all()
