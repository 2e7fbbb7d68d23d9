"""FBTS with its defaults on Gymnasium's tasks and on finite MDPs, for three seeds."""

import sys
import time

import numpy as np

import playout


def random_mdp(seed, states=30, actions=4, gamma=0.95):
    rng = np.random.default_rng(seed)
    moves = rng.dirichlet(np.full(states, 0.1), (states, actions))
    return playout.FiniteMdp(moves, rng.random((states, actions)), gamma)


for name in sys.argv[1:] or ["random", "gym:FrozenLake-v1", "gym:CartPole-v1", "gym:Acrobot-v1"]:
    for seed in range(3):
        task = random_mdp(seed) if name == "random" else playout.load_simulator(name)
        started = time.perf_counter()
        policy = playout.train(task, seed=seed)
        print(f"{name}, seed {seed}, {time.perf_counter() - started:.0f} s:", end=" ")
        if isinstance(task, playout.FiniteMdp):
            print(f"gap {task.gap(policy):.2%}")
        else:
            print(playout.evaluate(policy, task, 100, seed=100).mean_return)
