"""The five experiments of Ontañón (2016), each cell beside the paper's."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from playout.experiments import action_models_paper as paper
from playout.experiments.action_models_lab import (
    CONFIDENCE,
    Design,
    Lab,
    lab_folder,
    label,
    open_lab,
)
from playout.experiments.output import SCALES, save
from playout.microrts.engine.replay import Replay
from playout.microrts.formats.replays import find_games, load_replay
from playout.microrts.search.inspection import probabilities
from playout.report.tables import Table
from playout.runtime.errors import choose_name, whole_number
from playout.runtime.files import PathLike
from playout.runtime.plots import plot

type Cell = tuple[str, str, float, dict[str, Any]]  # its row, its column, the paper's, ours

LIKELIHOOD = "log-likelihood"
_TOLERANCES = {LIKELIHOOD: 0.1, "score": 0.05}
_GAMES_FOR_BRANCHING = 32
_INFORMED = -1  # in place of playouts in a design: the many informed searches of Table 5
DESIGNS = dict(
    zip(
        SCALES,
        (
            Design(
                dict.fromkeys((0, _INFORMED, *paper.BUDGETS), 1),
                "OneBaseWorker8x8",
                100,
                500,
                False,
            ),
            Design({0: 5, _INFORMED: 1, 500: 2, 1000: 2, 2000: 1, 5000: 1, 10000: 1}),
            Design(dict.fromkeys((0, _INFORMED, *paper.BUDGETS), 5)),
        ),
        strict=True,
    )
)


def _own_score(lab: Lab, teacher: paper.Teacher) -> dict[str, Any]:
    return lab.score(label(teacher), lab.spec(*teacher), teacher[1] or 0)


def _source_of_data(lab: Lab) -> Iterator[Cell]:
    for teacher, (likelihood, own, imitated) in paper.TABLE_1.items():
        yield label(teacher), "own score", own, _own_score(lab, teacher)
        if likelihood is not None and imitated is not None:
            yield label(teacher), LIKELIHOOD, likelihood, lab.model(teacher, "fs2")[1]
            yield label(teacher), "model's score", imitated, lab.policy_score(teacher, "fs2")


def _variants(lab: Lab, table: Any, variants: dict[str, tuple[str, float]]) -> Iterator[Cell]:
    for teacher, figures in table.items():
        for (name, how), likelihood, score in zip(variants.items(), *figures, strict=True):
            yield label(teacher), f"{name} {LIKELIHOOD}", likelihood, lab.model(teacher, *how)[1]
            yield label(teacher), f"{name} score", score, lab.policy_score(teacher, *how)


def _feature_set(lab: Lab) -> Iterator[Cell]:
    return _variants(lab, paper.TABLE_2, {name: (name, 1) for name in paper.FEATURE_SETS})


def _amount_of_data(lab: Lab) -> Iterator[Cell]:
    return _variants(lab, paper.TABLE_3, {f"{share:.0%}": ("fs2", share) for share in paper.SHARES})


def _branching_factor(lab: Lab) -> Iterator[Cell]:
    """Means over the decisions with a choice in some training games, under a model of all bots."""
    paths = find_games(lab.recordings(None))
    sample = paths[:: -(-len(paths) // _GAMES_FOR_BRANCHING)]
    replays = [load_replay(path, kind=Replay) for path in sample]
    columns = ["legal actions", *(f"for {mass:.0%}" for mass in paper.MASSES), "units a player"]
    for features, figures in paper.TABLE_4.items():
        model = lab.model(None, features)[0]
        rows = []
        for state, orders in (turn for replay in replays for turn in replay.turns()):
            for order in orders:
                chances = sorted(probabilities(model, state, order.unit).values(), reverse=True)
                needed = 1 + np.searchsorted(np.cumsum(chances), paper.MASSES)
                own = len(state.units(state.unit(order.unit).player))
                rows += [(len(chances), *needed, own)] * (len(chances) > 1)
        for column, theirs, ours in zip(
            columns, (*figures, paper.UNITS), np.mean(rows, axis=0), strict=True
        ):
            yield features, column, theirs, {"value": float(ours), "games": len(replays)}


def _effect_on_search(lab: Lab) -> Iterator[Cell]:
    """Each informed search is run under Java's ε-greedy rule, and under the paper's wording."""
    budget = paper.BUDGETS[0]
    plain: list[paper.Teacher] = [("lsi", budget), ("naive-mcts", budget)]
    for teacher in plain:
        yield label(teacher), "score", paper.TABLE_1[teacher][1], _own_score(lab, teacher)
    for rule in ("java", "paper"):
        spec = f"informed-mcts:playouts={lab.playouts()},greedy={rule}"
        column = f"{rule} rule score"
        for (index, features), teacher in product(enumerate(paper.FEATURE_SETS), paper.TABLE_5):
            rollout, tree = (lab.model(each, features)[0] for each in (paper.WORKER_RUSH, teacher))
            row = f"{features}, tree from {label(teacher)}"
            name = f"informed-{rule}-{features}-{label(teacher)}"
            yield (
                row,
                column,
                paper.TABLE_5[teacher][index],
                lab.score(name, spec, _INFORMED, rollout=rollout, tree=tree),
            )
        rollout = lab.model(paper.WORKER_RUSH, "fs2")[0]
        for share, theirs in paper.FILTERS.items():
            name = f"uniform-{rule}-{round(100 * share)}"
            filtered = f"{spec},tree=uniform,filter={share}"
            yield (
                f"uniform tree, {share:.0%} filtered",
                column,
                theirs,
                lab.score(name, filtered, _INFORMED, rollout=rollout),
            )


EXPERIMENTS = {
    "1. Source of the training data": _source_of_data,
    "2. Feature set": _feature_set,
    "3. Amount of training data": _amount_of_data,
    "4. Branching factor": _branching_factor,
    "5. Effect on MCTS": _effect_on_search,
}
_PLOT = "agreement.png"
_FOLDER = lab_folder("the action-models experiment", "tables", _PLOT)


def run(
    out: PathLike,
    scale: str = "standard",
    *,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    only: Iterable[int] = (),
    force: bool = False,
    progress: Callable[[str, int, int], None] = lambda label, done, total: None,
) -> dict[str, Any]:
    """Run all five experiments, or those numbered in `only`. A second run reuses their work."""
    scale = choose_name("scale", scale, SCALES)
    titles = list(EXPERIMENTS)
    wanted = [titles[whole_number("a table's number", each, 1, len(titles)) - 1] for each in only]
    pool = {"workers": workers, "scheduler": scheduler}
    with open_lab(
        out, _FOLDER, DESIGNS, scale=scale, seed=seed, pool=pool, progress=progress, force=force
    ) as lab:
        found: dict[str, list[dict[str, Any]]] = {}
        for title in wanted or titles:
            progress("Tables", len(found), len(wanted or titles))
            found[title] = [
                {"row": row, "column": column, "paper": theirs, **ours}
                for row, column, theirs, ours in EXPERIMENTS[title](lab)
            ]
        progress("Tables", len(found), len(found))
        summary = {"scale": scale, "seed": seed, "tables": found}
        _draw(lab.folder / _PLOT, [cell for cells in found.values() for cell in cells], force)
        save(
            lab.folder, "Action probability models", summary, tables(summary), [_PLOT], force=force
        )
    return summary


def is_miss(cell: dict[str, Any]) -> bool:
    """Whether the interval misses the paper's figure by more than the tolerance of its kind."""
    tolerance = next(
        (size for kind, size in _TOLERANCES.items() if cell["column"].endswith(kind)), None
    )
    return (
        tolerance is not None
        and not cell["low"] - tolerance <= cell["paper"] <= cell["high"] + tolerance
    )


def tables(summary: dict[str, Any]) -> list[Table]:
    header = ["Row", "Column", "Paper", "Ours", f"{CONFIDENCE:.0%} interval", "Games", ""]
    note = "* The interval misses the paper by over 0.05 in score, or 0.1 in log-likelihood."

    def row(cell: dict[str, Any]) -> list[str]:
        interval = f"{cell['low']:.3f} to {cell['high']:.3f}" if "low" in cell else ""
        figures = f"{cell['paper']:.3f}", f"{cell['value']:.3f}", interval, str(cell["games"])
        return [cell["row"], cell["column"], *figures, "*" * is_miss(cell)]

    return [
        Table(title, header, list(map(row, cells)), note * any(map(is_miss, cells)))
        for title, cells in summary["tables"].items()
    ]


def _draw(path: Path, cells: list[dict[str, Any]], force: bool) -> None:
    with plot(path, len(_TOLERANCES), force=force) as panels:
        for axes, kind in zip(panels, _TOLERANCES, strict=True):
            chosen = [cell for cell in cells if cell["column"].endswith(kind)]
            theirs, ours, low, high = (
                np.array([cell[key] for cell in chosen])
                for key in ("paper", "value", "low", "high")
            )
            axes.errorbar(
                theirs, ours, [ours - low, high - ours], fmt="o", markersize=3, linewidth=0.6
            )
            if chosen:
                axes.axline((theirs[0], theirs[0]), slope=1, color="grey", linewidth=0.8)
            axes.set(title=kind, xlabel="the paper", ylabel="playout")
