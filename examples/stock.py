"""Learn when and how much to reorder, from a simulator of a shop."""

import numpy as np

import playout


class Shop:
    """A state is (stock, the order that arrives tomorrow). Action a orders 4a items."""

    action_count = 6
    gamma = 0.95
    time_limit = 100

    def reset(self, count, rng):
        return np.stack([rng.integers(20, size=count), np.zeros(count, int)], axis=1)

    def step(self, states, actions, rng):
        stock, arriving = states.T
        sold = np.minimum(stock, rng.poisson(5, len(states)))
        ordered = 4 * actions
        profit = 3 * sold - ordered - 6 * (ordered > 0) - 0.2 * stock
        after = np.stack([np.minimum(stock - sold + arriving, 40), ordered], axis=1)
        return after, profit, np.zeros(len(states), bool)

    def observe(self, states):
        return states


def top_up(observations):
    """A rule of thumb: order 8 whenever fewer than 10 are in stock or on the way."""
    return 2 * (observations.sum(axis=1) < 10)


policy = playout.train(Shop(), out="runs/shop", rounds=4)
result = playout.evaluate(policy, Shop(), episodes=1000, compare={"top up": top_up})
print("Profit:", result.mean_return)
print("Lead over the rule of thumb:", result.lead_over("top up"))
print("With 3 in stock, order", 4 * policy.act([[3, 0]])[0])
