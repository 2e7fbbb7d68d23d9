"""Users' bots, good and bad, for other processes to import."""

import importlib
import os
import random
import signal
import time
from pathlib import Path

import numba
import numpy as np

from playout import Order, SetupError, load_model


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
        if self.fault == "model":
            load_model("no-model.safetensors")
        if self.fault == "server":
            raise RuntimeError("no policy") from ConnectionRefusedError()
        if self.fault == "permission":
            raise PermissionError("weights.pt")

    def decide(self, state, player):
        if self.fault == "import":
            importlib.import_module("not_installed")
        if self.fault == "ended":
            os.kill(os.getpid(), signal.SIGTERM)
        if self.fault == "play" and player == 1:
            raise TimeoutError
        return []


class Compiler:
    """Its first decision waits for Numba's compiler for longer than any limit allows."""

    seconds = 2.0

    def decide(self, state, player):
        with numba.core.compiler_lock.global_compiler_lock:
            time.sleep(Compiler.seconds)
        Compiler.seconds = 0
        return []


class Suspender:
    """It suspends its tournament for a while in its first decision, as Ctrl-Z would."""

    def decide(self, state, player):
        if state.time == player == 0:
            os.kill(os.getppid(), signal.SIGSTOP)
            time.sleep(2.5)
            os.kill(os.getppid(), signal.SIGCONT)
            time.sleep(0.2)
        return []


class Gambler:
    """It has no `reset`, and draws on its own generator or else on its class's."""

    generator = np.random.default_rng(0)

    def __init__(self, generator=None):
        self.draw = generator or Gambler.generator

    def decide(self, state, player):
        return [
            Order.wait(unit, 1 + int(self.draw.random() * 10**6))
            for unit in state.free_units(player)
        ]
