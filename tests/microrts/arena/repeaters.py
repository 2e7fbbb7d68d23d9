"""Bots whose games often repeat, though each depends on its seed."""

import random

import playout


class Delegate:
    def decide(self, state, player):
        return self.bot.decide(state, player)

    def observe(self, state, player):
        if hasattr(self.bot, "observe"):
            self.bot.observe(state, player)


class Mixed(Delegate):
    """WorkerRush in 85% of its games, and random in the others."""

    def reset(self, seed):
        name = "worker-rush" if random.Random(seed).random() < 0.85 else "random"
        self.bot = playout.make_bot(name, seed=seed)


class Flaky(Delegate):
    """Raises at once in 70% of its games. In the others it is a WorkerRush that dawdles."""

    def reset(self, seed):
        self.rng, self.bot = random.Random(seed), playout.make_bot("worker-rush")
        self.is_broken = self.rng.random() < 0.7

    def decide(self, state, player):
        if self.is_broken:
            raise RuntimeError("a bug")
        return super().decide(state, player) if self.rng.random() < 0.9 else []
