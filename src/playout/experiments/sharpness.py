"""The question that Ontañón (2016) leaves open: do sharper models hurt only under ε-greedy?

Ever more accurate models of WorkerRush guide searches with each bandit, against plain NaiveMCTS.
The paper changed the tree's and the playouts' models together, so both that and the tree's alone
are tried.
"""

from collections.abc import Callable
from importlib import import_module
from itertools import product
from typing import Any

from playout.experiments.action_models_lab import CONFIDENCE, Design, lab_folder, open_lab
from playout.experiments.action_models_paper import BUDGETS, FEATURE_SETS, WORKER_RUSH
from playout.experiments.output import SCALES, save
from playout.microrts.models.dataset import NEURAL
from playout.report.tables import Table
from playout.runtime.errors import choose_name
from playout.runtime.files import PathLike
from playout.runtime.plots import plot

MODELS = (*FEATURE_SETS, NEURAL)
BANDITS = {"ε-greedy, Java's": "greedy=java", "ε-greedy, the paper's": "greedy=paper"}
BANDITS["PUCT"] = "bandit=puct"
PLACES = {"tree": "In the tree, with fs1 in the playouts", "both": "In the tree and the playouts"}
_OPPONENT = "naive-mcts"
_BUDGET = BUDGETS[0]
_DESIGNS = (
    Design({_BUDGET: 1}, "OneBaseWorker8x8", 100, 500, False),
    Design({_BUDGET: 8}),
    Design({_BUDGET: 40}),
)
_PLOT = "sharpness.png"
_FOLDER = lab_folder("the sharpness experiment", "cells", _PLOT)


def run(
    out: PathLike,
    scale: str = "standard",
    *,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Callable[[str, int, int], None] = lambda label, done, total: None,
) -> dict[str, Any]:
    scale = choose_name("scale", scale, SCALES)
    import_module("playout.learning.optimiser")  # to name a missing extra before any games
    pool = {"workers": workers, "scheduler": scheduler}
    designs = dict(zip(SCALES, _DESIGNS, strict=True))
    with open_lab(
        out, _FOLDER, designs, scale=scale, seed=seed, pool=pool, progress=progress, force=force
    ) as lab:
        models = {name: lab.model(WORKER_RUSH, name) for name in MODELS}
        cells: list[dict[str, Any]] = []
        plan = list(product(PLACES, BANDITS, MODELS))
        for place, bandit, name in plan:
            progress("Cells", len(cells), len(plan))
            rollout = name if place == "both" else MODELS[0]
            spec = f"informed-mcts:playouts={lab.playouts()},{BANDITS[bandit]}"
            folder = f"{BANDITS[bandit].partition('=')[2]}-{name}-{rollout}"
            guides = {"tree": models[name][0], "rollout": models[rollout][0]}
            score = lab.score(folder, spec, _BUDGET, [_OPPONENT], **guides)
            cells.append({"place": place, "bandit": bandit, "model": name, **score})
        progress("Cells", len(cells), len(plan))
        likelihoods = {name: figures["value"] for name, (_, figures) in models.items()}
        summary = {"scale": scale, "seed": seed, "likelihoods": likelihoods, "cells": cells}
        _draw(lab.folder / _PLOT, summary, force)
        save(lab.folder, "Sharper models", summary, tables(summary), [_PLOT], force=force)
    return summary


def _series(summary: dict[str, Any], place: str, bandit: str) -> list[dict[str, Any]]:
    return [cell for cell in summary["cells"] if (cell["place"], cell["bandit"]) == (place, bandit)]


def tables(summary: dict[str, Any]) -> list[Table]:
    def row(place: str, bandit: str) -> list[str]:
        cells = _series(summary, place, bandit)
        return [bandit, *("{value:.3f} ({low:.2f}-{high:.2f})".format(**each) for each in cells)]

    header = [
        "Bandit",
        *(f"{name} ({value:.2f})" for name, value in summary["likelihoods"].items()),
    ]
    note = (
        f"Scores against NaiveMCTS over {summary['cells'][0]['games']} games, with "
        f"{CONFIDENCE:.0%} intervals. Beside each model is its held-out log-likelihood."
    )
    return [
        Table(title, header, [row(place, bandit) for bandit in BANDITS], note)
        for place, title in PLACES.items()
    ]


def _draw(path: PathLike, summary: dict[str, Any], force: bool) -> None:
    with plot(path, len(PLACES), force=force) as panels:
        for axes, (place, title) in zip(panels, PLACES.items(), strict=True):
            for bandit in BANDITS:
                cells = _series(summary, place, bandit)
                value, low, high = (
                    [cell[key] for cell in cells] for key in ("value", "low", "high")
                )
                axes.plot(MODELS, value, marker="o", label=bandit)
                axes.fill_between(MODELS, low, high, alpha=0.15)
            axes.set(title=title, ylabel="score against NaiveMCTS", ylim=(0, 1))
        panels[0].legend()
