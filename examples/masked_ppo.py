"""PPO with action masks on the 8x8 map, with a small convolutional policy in JAX."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from playout.envs import MicroRTSVectorEnv

CELLS = 8 * 8
HORIZON = 64  # steps of each game between updates
WIDTH = 32
MINIBATCHES = 8
GAMMA = 0.995
LAMBDA = 0.95
CLIP = 0.2
ENTROPY = 0.01
REWARD_WEIGHTS = (10, 1, 1, 0.2, 1, 4)  # win, gather, worker, building, attack, soldier
OPTIMISER = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(1e-3))


class Steps(NamedTuple):
    """What happened, with a row for each step of each game."""

    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    logs: np.ndarray  # of the actions' probabilities
    values: np.ndarray
    rewards: np.ndarray
    has_ended: np.ndarray


def first_weights(env, rng):
    """A uniform policy, and a value of 0."""
    shapes = [(3, 3, inputs, WIDTH) for inputs in (len(env.channels), WIDTH)]
    return {
        "body": [rng.normal(0, (2 / np.prod(shape[:3])) ** 0.5, shape) for shape in shapes],
        "policy": np.zeros((WIDTH, len(env.actions))),
        "value": np.zeros(CELLS * WIDTH),
    }


def network(weights, observations, masks):
    """The log-probabilities [game, cell, action], and the values."""
    planes = observations / 255
    for kernel in weights["body"]:
        planes = jax.nn.relu(
            jax.lax.conv_general_dilated(
                planes, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
            )
        )
    logits = (planes @ weights["policy"]).reshape(masks.shape)
    values = planes.reshape(len(planes), -1) @ weights["value"]
    return jax.nn.log_softmax(jnp.where(masks, logits, -1e9)), values


def chosen(logs, actions):
    """A cell with no free unit can only wait, so it adds nothing to the sum."""
    return jnp.take_along_axis(logs, actions[..., None], -1).sum((1, 2))


@jax.jit
def act(weights, observations, masks, key):
    logs, values = network(weights, observations, masks)
    actions = (jnp.exp(logs).cumsum(-1) < jax.random.uniform(key, (*logs.shape[:2], 1))).argmin(-1)
    return actions, chosen(logs, actions), values


def loss(weights, steps, advantages):
    logs, values = network(weights, steps.observations, steps.masks)
    returns = steps.values + advantages
    ratios = jnp.exp(chosen(logs, steps.actions) - steps.logs)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gains = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropies = -(jnp.exp(logs) * logs).sum((1, 2))
    return (0.25 * (values - returns) ** 2 - gains - ENTROPY * entropies).mean()


@jax.jit
def improve(weights, moments, steps, advantages):
    changes, moments = OPTIMISER.update(jax.grad(loss)(weights, steps, advantages), moments)
    return optax.apply_updates(weights, changes), moments


def advantages_of(steps, last_values):
    """Generalised advantage estimates, [step, game]."""
    advantages = np.zeros_like(steps.rewards)
    later_values = np.asarray(last_values)
    later_advantages = 0
    for step in reversed(range(HORIZON)):
        future = GAMMA * ~steps.has_ended[step] * (later_values + LAMBDA * later_advantages)
        advantages[step] = steps.rewards[step] + future - steps.values[step]
        later_values = steps.values[step]
        later_advantages = advantages[step]
    return advantages


def train(updates=100, games=64):
    env = MicroRTSVectorEnv(games, reward_weights=REWARD_WEIGHTS, autoreset_mode="same-step")
    observations, info = env.reset(seed=0)
    rng = np.random.default_rng(0)
    weights = first_weights(env, rng)
    moments = OPTIMISER.init(weights)
    results = []
    for update in range(1, updates + 1):
        played = []
        for key in jax.random.split(jax.random.key(update), HORIZON):
            masks = info["action_mask"]
            actions, logs, values = jax.device_get(act(weights, observations, masks, key))
            after, rewards, terminated, truncated, info = env.step(actions)
            has_ended = terminated | truncated  # the clock is observed, so a time-out is an end too
            played.append(Steps(observations, masks, actions, logs, values, rewards, has_ended))
            results += info["raw_rewards"][has_ended, 0].tolist()
            observations = after
        steps = Steps._make(map(np.array, zip(*played, strict=True)))
        _, _, last_values = act(weights, observations, info["action_mask"], key)
        advantages = advantages_of(steps, last_values).ravel()
        flat = [each.reshape(-1, *each.shape[2:]) for each in steps]
        for rows in rng.permutation(games * HORIZON).reshape(MINIBATCHES, -1):
            minibatch = Steps._make(each[rows] for each in flat)
            weights, moments = improve(weights, moments, minibatch, advantages[rows])
        if update % 50 == 0:
            score = (np.mean(results[-200:]) + 1) / 2
            print(f"{update * games * HORIZON:,} steps: score {score:.2f} in the last 200 games")
    return weights


if __name__ == "__main__":
    train()
