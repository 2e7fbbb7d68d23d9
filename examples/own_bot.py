"""A bot of your own: attack what is in reach, and otherwise do anything that fits."""

import random

import playout


class Brawler:
    def reset(self, seed):
        self.rng = random.Random(seed)

    def decide(self, state, player):
        orders = []
        for unit in state.free_units(player):
            fitting = [order for order in state.legal_orders(unit) if state.fits(order)]
            attacks = [order for order in fitting if order.kind == playout.Kind.ATTACK]
            orders.append(self.rng.choice(attacks or fitting))
            state.issue(player, orders[-1:])  # on the bot's own copy, so that the next one fits too
        return orders


if __name__ == "__main__":
    print(playout.play(Brawler(), "random", map="basesWorkers8x8", seed=0))
