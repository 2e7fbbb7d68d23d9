"""Stable-Baselines3's PPO (`pip install stable-baselines3`), for some seconds of processor time."""

import time

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

# The settings of RL Baselines3 Zoo: environments, whether they are normalised, and PPO's options.
# It has none for the other tasks, which get eight environments and PPO's defaults at 128 steps.
ZOO = {
    "Acrobot": (16, True, {"n_steps": 256, "gae_lambda": 0.94, "n_epochs": 4}),
    "MiniGrid": (8, True, {"n_steps": 128, "n_epochs": 10, "learning_rate": 2.5e-4}),
}
USUAL = 8, False, {"n_steps": 128}


class Stopwatch(BaseCallback):
    def __init__(self, seconds):
        super().__init__()
        self.end = time.process_time() + seconds

    def _on_step(self):
        return time.process_time() < self.end


def make(name):
    env = gymnasium.make(name)
    if name.startswith("MiniGrid"):  # without the mission, which is always the same
        env = gymnasium.wrappers.FilterObservation(env, ["image", "direction"])
    return gymnasium.wrappers.FlattenObservation(env)


def returns(name, seconds, seed, episodes, limit):
    """Those of the better of its two ways to act: by its likeliest action, or by a draw."""
    torch.set_num_threads(1)
    count, is_normalised, options = ZOO.get(name.split("-")[0], USUAL)
    envs = make_vec_env(lambda: make(name), count, seed)
    envs = VecNormalize(envs, norm_obs=is_normalised, norm_reward=is_normalised)
    model = PPO("MlpPolicy", envs, seed=seed, **options).learn(10**12, Stopwatch(seconds))

    def play(episode, is_greedy):
        env = make(name)
        seen, _ = env.reset(seed=10**6 + episode)
        total = 0.0
        for _ in range(limit):
            action, _ = model.predict(envs.normalize_obs(seen), deterministic=is_greedy)
            seen, reward, terminated, truncated, _ = env.step(int(action))
            total += reward
            if terminated or truncated:
                break
        return total

    both = [np.array([play(each, way) for each in range(episodes)]) for way in (True, False)]
    return max(both, key=np.mean)
