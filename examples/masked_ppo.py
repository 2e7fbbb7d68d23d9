"""PPO with action masks on the 8x8 map, with a small convolutional policy in JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from playout.envs import MicroRTSVectorEnv

GAMES, HORIZON, WIDTH, BATCHES = 64, 64, 32, 8
GAMMA, LAMBDA, CLIP, ENTROPY = 0.995, 0.95, 0.2, 0.01
OPTIMISER = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(1e-3))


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


def loss(weights, observations, masks, actions, old_logs, advantages, returns):
    logs, values = network(weights, observations, masks)
    ratios = jnp.exp(chosen(logs, actions) - old_logs)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gains = jnp.minimum(ratios * advantages, ratios.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropies = -(jnp.exp(logs) * logs).sum((1, 2))
    return (0.25 * (values - returns) ** 2 - gains - ENTROPY * entropies).mean()


@jax.jit
def improve(weights, moments, *batch):
    changes, moments = OPTIMISER.update(jax.grad(loss)(weights, *batch), moments)
    return optax.apply_updates(weights, changes), moments


def train(updates=100):
    shaped = (10, 1, 1, 0.2, 1, 4)  # win, gather, worker, building, attack, soldier
    env = MicroRTSVectorEnv(GAMES, reward_weights=shaped, autoreset_mode="same-step")
    (observations, info), rng, results = env.reset(seed=0), np.random.default_rng(0), []
    shapes = [(3, 3, inputs, WIDTH) for inputs in (len(env.channels), WIDTH)]
    weights = {
        "body": [rng.normal(0, (2 / np.prod(shape[:3])) ** 0.5, shape) for shape in shapes],
        "policy": np.zeros((WIDTH, len(env.actions))),
        "value": np.zeros(64 * WIDTH),
    }
    moments = OPTIMISER.init(weights)
    for update in range(1, updates + 1):
        steps = []
        for key in jax.random.split(jax.random.key(update), HORIZON):
            before = observations, info["action_mask"]
            actions, logs, values = jax.device_get(act(weights, *before, key))
            observations, rewards, terminated, truncated, info = env.step(actions)
            has_ended = terminated | truncated  # the clock is observed, so a time-out is an end too
            steps.append((*before, actions, logs, values, rewards, has_ended))
            results += info["raw_rewards"][has_ended, 0].tolist()
        *experience, values, rewards, has_ended = map(np.array, zip(*steps, strict=True))
        later, advantages = act(weights, observations, info["action_mask"], key)[2], [0]
        for step in reversed(range(HORIZON)):
            future = GAMMA * ~has_ended[step] * (np.asarray(later) + LAMBDA * advantages[0])
            advantages, later = [rewards[step] + future - values[step], *advantages], values[step]
        experience += [np.array(advantages[:-1]), advantages[:-1] + values]
        flat = [each.reshape(-1, *each.shape[2:]) for each in experience]
        for rows in rng.permutation(GAMES * HORIZON).reshape(BATCHES, -1):
            weights, moments = improve(weights, moments, *(each[rows] for each in flat))
        if update % 50 == 0:
            score = (np.mean(results[-200:]) + 1) / 2
            print(f"{update * GAMES * HORIZON:,} steps: score {score:.2f} in the last 200 games")
    return weights


if __name__ == "__main__":
    train()
