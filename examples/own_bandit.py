"""A new local bandit in playout's search, against the paper's eight opponents."""

import math

from numba import njit

import playout
from playout import uniform

SPREAD = 0.3  # about that of one playout's value


@njit
def thompson(arms, weights, rng):
    """Thompson sampling: draw a likely mean for each of a unit's actions, and take the best.

    An arm has `prior`, `visits` and `mean`. `weights` comes in as 1 for each arm that fits and else
    0, and the search then draws an arm by what is left in it.
    """
    best = 0
    highest = -math.inf
    for index, arm in enumerate(arms):
        noise = math.sqrt(-2 * math.log(1 - uniform(rng))) * math.cos(2 * math.pi * uniform(rng))
        doubt = SPREAD / math.sqrt(1 + arm.visits)
        guess = arm.mean + doubt * (noise + math.log(arm.prior * len(arms)))
        if weights[index] and guess > highest:
            best = index
            highest = guess
    weights[:] = 0
    weights[best] = 1


def measure(playouts=500, maps="paper"):
    bot = playout.make_bot(f"informed-mcts:playouts={playouts}", bandit=thompson)
    tally = playout.tournament({"thompson": bot}, "paper", maps).standings.tally("thompson")
    print(
        f"{tally.score:.2f}", "({:.2f}-{:.2f})".format(*tally.interval()), f"in {tally.games} games"
    )
    return tally


if __name__ == "__main__":
    measure()
