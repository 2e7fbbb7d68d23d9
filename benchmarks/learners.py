"""Training with its defaults: the policy alone, with search, and PPO in the same processor time.

Run it as `python -m benchmarks.learners --out DIR` on an idle machine. A second run goes on from
what is there. It needs `pip install minatar minigrid`, and for `--ppo`, stable-baselines3.
"""

import argparse
import json
import resource
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numpy as np

import playout
from benchmarks.tasks import Game2048, Knapsack, LostSales, random_mdp
from playout.moba.simulator import HERO, UNSEEN_HEROES
from playout.report.learning import interval_text
from playout.runtime.estimates import estimate, score_estimate
from playout.simulators.validation import ValidatedSimulator

TEST_SEED = 1000


def gym(name):
    if name.startswith("MinAtar"):
        from minatar.gym import register_envs

        if name not in gymnasium.registry:
            register_envs()
    if name.startswith("MiniGrid"):
        import minigrid  # noqa: F401 (which registers its environments)
    return playout.load_simulator(f"gym:{name}")


def above_the_least_cost(task, agent):
    return f"{task.average_cost(agent.act) / task.average_cost() - 1:.2%} above the optimum"


def below_the_best_value(task, agent):
    share = task.values(agent) @ task.initial / (task.optimal_values() @ task.initial)
    return f"{1 - share:.3%} below the optimum"


def knapsack_gaps(task, agent):
    """On the same 2,000 instances."""
    first = task.reset(2000, np.random.default_rng(TEST_SEED))
    best = sum(map(task.optimum, first))
    gaps = []
    for act in (
        lambda states: agent.act(states, task.masks(states)),
        lambda states: playout.plan(task, states, policy=agent, simulations=100).actions,
    ):
        states, total = first, 0
        for _ in range(task.ITEMS):
            states, rewards, *_ = task.step(states, act(states), None)
            total += rewards.sum()
        gaps.append(1 - total / best)
    return "{:.2%} below the optimum, and with search {:.2%}".format(*gaps)


def blackjack_value(sticks=None):
    """Exactly, under Sutton and Barto's rules: for a function of an observation, or the best."""
    cards = [(card, (4 if card == 10 else 1) / 13) for card in range(1, 11)]

    def total(hard, has_ace):
        return hard + 10 * (has_ace and hard <= 11)

    @cache
    def against(mine, hard, has_ace):
        if (theirs := total(hard, has_ace)) >= 17:
            return 1 if theirs > 21 else np.sign(mine - theirs)
        return sum(odds * against(mine, hard + card, has_ace or card == 1) for card, odds in cards)

    @cache
    def value(hard, has_ace, shown, is_natural=False):
        if (mine := total(hard, has_ace)) > 21:
            return -1
        stick = against(mine, shown, shown == 1)
        if is_natural:
            stick = sum(odds for card, odds in cards if {card, shown} != {1, 10})
        hit = sum(odds * value(hard + card, has_ace or card == 1, shown) for card, odds in cards)
        if sticks is None:
            return max(stick, hit)
        return stick if sticks(mine, shown, mine != hard) else hit

    return sum(
        first_odds * second_odds * odds * value(a + b, 1 in (a, b), shown, {a, b} == {1, 10})
        for a, first_odds in cards
        for b, second_odds in cards
        for shown, odds in cards
    )


def blackjack_gap(task, agent):
    def sticks(*seen):
        parts = [np.arange(size) == each for size, each in zip((32, 11, 2), seen, strict=True)]
        return agent.act([np.concatenate(parts)])[0] == 0

    return f"{blackjack_value(sticks):.4f}, where the optimum is {blackjack_value():.4f}"


def duels(task, agent):
    own = score_estimate(playout.duel(agent, games=100, seed=TEST_SEED).scores)
    games = [playout.duel(agent, games=100, heroes=(HERO, each)) for each in UNSEEN_HEROES]
    frames = np.concatenate([np.where(each.scores == 1, each.frames, 20_000) for each in games])
    return f"scores {interval_text(*own)}; beats the six in {interval_text(*estimate(frames))}"


class Row(NamedTuple):
    make: Callable
    minutes: float
    episodes: int  # with search; the policy alone plays at least 200
    simulations: int
    exactly: Callable | None = None


ROWS = {
    "lost-sales": Row(LostSales, 2, 100, 32, above_the_least_cost),
    "geometric": Row(partial(LostSales, "geometric"), 2, 100, 32, above_the_least_cost),
    "finite": Row(partial(random_mdp, 0), 0.5, 200, 32, below_the_best_value),
    "knapsack": Row(Knapsack, 2, 200, 100, knapsack_gaps),
    "2048": Row(Game2048, 10, 8, 32),
    "Blackjack-v1": Row(partial(gym, "Blackjack-v1"), 1, 2000, 32, blackjack_gap),
    **{
        name: Row(partial(gym, name), 5, 8, 8)
        for name in (
            "MinAtar/Breakout-v1",
            "MinAtar/SpaceInvaders-v1",
            "MiniGrid-DoorKey-6x6-v0",
            "Acrobot-v1",
        )
    },
    "moba": Row(playout.Moba, 5, 8, 16, duels),
}


def processor_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def train(row, seed, minutes, folder):
    task = row.make()
    before = processor_seconds()
    playout.train(task, folder, minutes=minutes, seed=seed)
    return {"minutes": minutes, "processor seconds": round(processor_seconds() - before)}


def measure(name, row, seed, found, folder):
    task = row.make()
    agent = playout.load_policy(folder)
    alone = playout.evaluate(agent, task, max(row.episodes, 200), seed=TEST_SEED)
    searched = playout.evaluate(
        agent,
        task,
        row.episodes,
        compare=agent,
        seed=TEST_SEED,
        simulations=row.simulations,
        peek=name.startswith("MiniGrid"),  # which cannot lay out anew what is out of view
    )
    return {
        "alone": interval_text(*alone.mean_return),
        "exactly": row.exactly and row.exactly(task, agent),
        "with search": interval_text(*searched.mean_return),
        "search's lead": interval_text(*searched.lead_over("other")),
    }


def ppo(name, row, seed, found, folder):
    from benchmarks.ppo import returns

    limit = ValidatedSimulator(row.make()).episode_limit(0.99)
    episodes = max(row.episodes, 50)
    played = returns(name, found["processor seconds"], seed, episodes, limit)
    return {"ppo": interval_text(*estimate(played))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", choices=ROWS, default=list(ROWS))
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=np.inf, help="at most, for a task")
    parser.add_argument("--ppo", action="store_true", help="on the Gymnasium tasks")
    parser.add_argument("--train-only", action="store_true")
    given = parser.parse_args()
    for seed in range(given.seeds):
        for name in given.tasks:
            row = ROWS[name]
            folder = given.out / f"{name.replace('/', '-')}-{seed}"
            file = folder / "figures.json"
            found = json.loads(file.read_text()) if file.exists() else {}
            if not found:
                found = train(row, seed, min(row.minutes, given.minutes), folder)
                file.write_text(json.dumps(found))
            has_peer = given.ppo and name[-3:-1] == "-v"
            for key, step in [("alone", measure)] + [("ppo", ppo)] * has_peer:
                if key not in found and not given.train_only:
                    found |= step(name, row, seed, found, folder)
                    file.write_text(json.dumps(found))
            print(
                f"{name}, seed {seed}:", *(f"  {k}: {v}" for k, v in found.items() if v), sep="\n"
            )


if __name__ == "__main__":
    main()
