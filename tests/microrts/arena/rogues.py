"""Users' bots, good and bad, for other processes to import."""

import importlib
import os
import random
import time
from pathlib import Path

from playout import Order, SetupError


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


class Dependent:
    """It fails while an environment variable is set, as a bot does on a badly set-up machine."""

    SWITCH = "ROGUE_IS_BROKEN"

    def __init__(self, fault):
        self.fault = fault if self.SWITCH in os.environ else None
        if self.fault == "construct":
            raise RuntimeError("no GPU")

    def reset(self, seed):
        if self.fault == "reach":
            raise SetupError("nobody answers")
        if self.fault == "file":
            Path("no-weights").read_bytes()

    def decide(self, state, player):
        if self.fault == "import":
            importlib.import_module("not_installed")
        if self.fault == "play" and player == 1:
            raise TimeoutError
        return []
