"""Users' bots, good and bad, for other processes to import."""

import os
import random
import time

from playout import Order


class Wanderer:
    def reset(self, seed):
        self.rng = random.Random(seed)

    def decide(self, state, player):
        print("thinking")
        return [self.rng.choice(state.legal_orders(unit)) for unit in state.free_units(player)]


class Rogue:
    """It misbehaves as player 1, from cycle 20."""

    def __init__(self, fault):
        self.fault = fault

    def decide(self, state, player):
        if player == 1 and state.time >= 20:
            if self.fault == "raise":
                raise KeyError("oops")
            if self.fault == "crash":
                os._exit(3)
            if self.fault == "cheat":
                return [Order.wait(state.units(0)[0])]
            time.sleep(1000 if self.fault == "hang" else 0.7)
        return [Order.wait(unit) for unit in state.free_units(player)]
