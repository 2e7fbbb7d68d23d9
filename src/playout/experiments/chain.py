"""How the search's depth speeds FBTS up, on a chain whose reward comes only at its end."""

from collections.abc import Callable
from typing import Any

import numpy as np

from playout.api.training import train
from playout.experiments.output import SCALES, experiment_folder, round_files, save
from playout.learning.policy_files import load_policy
from playout.learning.run_folder import TRAINING_RUN
from playout.report.tables import Table
from playout.runtime.errors import choose_name
from playout.runtime.files import PathLike
from playout.runtime.memory import Array
from playout.runtime.outputs import open_folder
from playout.runtime.plots import plot
from playout.simulators.finite import FiniteMdp

DEPTHS = (1, 2, 4)
LENGTHS = dict(zip(SCALES, (8, 16, 32), strict=True))
GAMMA = 0.9
QUIT_REWARD = 0.01
QUIT, ADVANCE = range(2)
SOLVED = 0.01
_PLOT = "chain.png"
_FOLDER = experiment_folder(
    "the chain experiment",
    "gaps",
    plots=[_PLOT],
    runs={f"depth{each}": TRAINING_RUN for each in DEPTHS},
)


def chain(length: int) -> FiniteMdp:
    """Quitting pays a little at once. Advancing pays 1, but only from the last state."""
    moves = np.zeros((length + 1, 2, length + 1))
    rewards = np.zeros((length + 1, 2))
    moves[:, QUIT, length] = 1
    rewards[:, QUIT] = QUIT_REWARD
    moves[:length, ADVANCE, 1:] = np.eye(length)
    rewards[length - 1, ADVANCE] = 1
    return FiniteMdp(moves, rewards, GAMMA, terminal=np.arange(length + 1) == length)


def always_quit(observations: Array) -> Array:
    return np.full(len(observations), QUIT)


def run(
    out: PathLike,
    scale: str = "standard",
    *,
    seed: int = 0,
    workers: int | None = None,
    force: bool = False,
    progress: Callable[[str, int, int], None] = lambda label, done, total: None,
) -> dict[str, Any]:
    """The largest gap to V* after each round, as a share of the first, as the theorem bounds it."""
    length = LENGTHS[choose_name("scale", scale, SCALES)]
    mdp = chain(length)
    gaps = {}
    best = mdp.optimal_values()
    first_gap = (best - mdp.values(always_quit(best))).max()
    budget: dict[str, Any] = {
        "algorithm": "fbts",
        "rounds": length,
        "simulations": 200,
        "roots": 4 * length,
        "value_steps": 20_000,
    }
    with open_folder(out, _FOLDER, force=force) as folder:
        for depth in DEPTHS:
            own = folder / f"depth{depth}"
            train(
                mdp, own, initial_policy=always_quit, depth=depth, seed=seed, force=force, **budget
            )
            policies = map(load_policy, round_files(own))
            gaps[depth] = [
                1.0,
                *(float((best - mdp.values(each)).max() / first_gap) for each in policies),
            ]
            progress("Depths", len(gaps), len(DEPTHS))
        summary = {
            "length": length,
            "gamma": GAMMA,
            "gaps": {str(key): each for key, each in gaps.items()},
        }
        with plot(folder / _PLOT, 1, 6, force=force) as (axes,):
            for depth, found in gaps.items():
                (line,) = axes.plot(found, marker="o", label=f"d = {depth}")
                axes.plot(GAMMA ** (depth * np.arange(len(found))), "--", color=line.get_color())
            axes.set(xlabel="round K", ylabel="largest gap, as a share of the first")
            axes.legend(title=r"dashed: $\gamma^{Kd}$")
        save(folder, "The depth of the search", summary, tables(summary), [_PLOT], force=force)
    return summary


def tables(summary: dict[str, Any]) -> list[Table]:
    rows = [
        [depth, str(next((number for number, gap in enumerate(gaps) if gap < SOLVED), "more"))]
        for depth, gaps in summary["gaps"].items()
    ]
    return [
        Table(f"A chain of {summary['length']} states", ["Depth", "Rounds to a gap below 1%"], rows)
    ]
