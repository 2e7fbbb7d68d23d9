"""Batched UCT beside mctx (`pip install mctx`), the MOBA's steps, and a policy's latency."""

import time
from itertools import pairwise

import jax
import jax.numpy as jnp
import mctx
import numpy as np

import playout
from playout.learning.descent import outputs_of
from playout.learning.inputs import Inputs
from playout.learning.networks import Network
from playout.moba.data import ACTIONS, FEATURES, SCRIPTED

SIMULATIONS, DEPTH, ROLLOUT, GAMMA, WIDTH = 400, 7, 5, 0.99, 128
RNG = np.random.default_rng(0)
PUSHES = RNG.normal(0, 0.3, (ACTIONS, FEATURES)).astype(np.float32)


def layers(hidden, outputs):
    sizes = pairwise([FEATURES, *[WIDTH] * hidden, outputs])
    return [
        (RNG.normal(0, size[0] ** -0.5, size).astype("f"), np.zeros(size[1], "f")) for size in sizes
    ]


POLICY, VALUE = layers(5, ACTIONS), layers(2, 1)


def transition(library, states, actions):
    """The same MDP for both. It has no chance, as mctx's search assumes."""
    after = library.tanh(0.9 * states + library.asarray(PUSHES)[actions])
    return after, -(after * after).mean(axis=1)


class Drift:
    action_count = ACTIONS

    def reset(self, count, rng):
        return rng.normal(size=(count, FEATURES)).astype(np.float32)

    def step(self, states, actions, rng):
        return playout.Transition(*transition(np, states, actions), False, certain=True)

    def observe(self, states):
        return states


def network(weights):
    return Network(Inputs(np.zeros(FEATURES), np.ones(FEATURES)), weights)


def forward(weights, states):
    return outputs_of("selu")(weights, None, states)


def leaf_value(states):
    total = 0.0
    for step in range(ROLLOUT):
        states, rewards = transition(jnp, states, forward(POLICY, states).argmax(axis=1))
        total += GAMMA**step * rewards
    return total + GAMMA**ROLLOUT * forward(VALUE, states)[:, 0]


@jax.jit
def with_mctx(states):
    def expand(_, key, actions, states):
        after, rewards = transition(jnp, states, actions)
        uniform, discounts = jnp.zeros((len(after), ACTIONS)), jnp.full(len(after), GAMMA)
        return mctx.RecurrentFnOutput(
            reward=rewards, discount=discounts, prior_logits=uniform, value=leaf_value(after)
        ), after

    root = mctx.RootFnOutput(
        prior_logits=jnp.zeros((len(states), ACTIONS)), value=leaf_value(states), embedding=states
    )
    return mctx.muzero_policy(
        None, jax.random.key(0), root, expand, SIMULATIONS, max_depth=DEPTH
    ).action


def with_playout(states):
    policy, value = playout.Policy(network(POLICY)), network(VALUE)
    options = {"simulations": SIMULATIONS, "depth": DEPTH, "rollout": ROLLOUT, "gamma": GAMMA}
    options["selection"] = "argmax"  # with no prior, as mctx has none here
    return playout.plan(
        Drift(), states, policy=policy, value=lambda seen: value(seen)[:, 0], **options
    )


def calls_per_second(function, seconds=2):
    function()
    started, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < seconds:
        function()
        calls += 1
    return calls / elapsed


def searches():
    print(f"{'Simulations a second':22}{'mctx':>10}{'playout':>10}{'times':>8}")
    for roots in (1, 16, 256):
        states = Drift().reset(roots, RNG)
        theirs = calls_per_second(lambda at=states: with_mctx(at).block_until_ready())
        ours, size = calls_per_second(lambda at=states: with_playout(at)), roots * SIMULATIONS
        print(
            f"{f'{roots} roots':22}{theirs * size:10,.0f}{ours * size:10,.0f}{ours / theirs:8.1f}"
        )


def moba():
    game, count = playout.Moba(), 256
    states, actions = game.sample_states(count, RNG), np.full(count, SCRIPTED)

    def stretch():
        games = states.copy()
        for _ in range(100):
            game.observe(games), game.masks(games), game.step(games, actions, RNG)

    print(
        "MOBA steps a second, with features and masks:",
        f"{calls_per_second(stretch) * 100 * count:,.0f}",
    )
    policy, seen, masks = (
        playout.Policy(network(POLICY)),
        game.observe(states[:1]),
        game.masks(states[:1]),
    )
    print(
        f"One decision of a 5 × {WIDTH} policy:",
        f"{1e6 / calls_per_second(lambda: policy.act(seen, masks)):.0f} µs",
    )


if __name__ == "__main__":
    searches()
    moba()
