"""The main job: record games, learn models from them, and measure the search that they inform."""

import shlex
from collections.abc import Callable
from functools import partial
from typing import Any

from playout.experiments.output import experiment_folder, save
from playout.microrts.arena.results import TOURNAMENT
from playout.microrts.arena.tournament import MAX_GAMES, tournament
from playout.microrts.bots.registry import PAPER_OPPONENTS, bot_factory
from playout.microrts.formats.datasets import load_dataset
from playout.microrts.formats.models import MODEL, MODEL_SUFFIX, save_model
from playout.microrts.models.training import learn
from playout.report.learning import training_summary, training_table
from playout.report.tables import Table, record_text, score_text
from playout.report.tournament_page import RATINGS_PLOT, REPORTED_TOURNAMENT, write_report
from playout.runtime.errors import whole_number
from playout.runtime.files import PathLike
from playout.runtime.outputs import open_folder

TEACHER = "worker-rush"
SEARCHES = ("lsi", "naive-mcts")
RUSHES = tuple(name for name in PAPER_OPPONENTS if name.endswith("-rush"))
# As in the paper, WorkerRush teaches the playouts. They measured best with no features at all.
FEATURES = {"rollout": "fs1", "tree": "fs2"}
INFORMED = "informed-mcts"
_FOLDER = experiment_folder(
    "the quickstart",
    "overall",
    files={f"{role}{MODEL_SUFFIX}": MODEL for role in FEATURES},
    runs={"training": TOURNAMENT, "test": REPORTED_TOURNAMENT},
)


def quickstart(
    out: PathLike,
    games: int = 1,
    playouts: int = 500,
    *,
    seed: int = 0,
    workers: int | None = None,
    force: bool = False,
    progress: Callable[[str, int, int], None] = lambda label, done, total: None,
) -> dict[str, Any]:
    """Returns the figures. A second run on the same folder plays only the missing games."""
    sparring = {
        name: f"{name}:playouts={playouts}" if name in SEARCHES else name
        for name in PAPER_OPPONENTS
    }
    opponents = {name: sparring[name] for name in ("naive-mcts", *RUSHES)}
    bot_factory(sparring["naive-mcts"])  # refuse bad options before any work
    whole_number("the number of games", games, 1, MAX_GAMES)
    run = partial(tournament, seed=seed, workers=workers, replays=True, force=force)
    with open_folder(out, _FOLDER, force=force) as folder:
        run(
            TEACHER,
            sparring,
            out=folder / "training",
            progress=partial(progress, "Recording games"),
        )

        models = {}
        spec = f"{INFORMED}:playouts={playouts}"
        for role, features in FEATURES.items():
            data = load_dataset(folder / "training", features, bot=TEACHER)
            training = learn(data, select=True, seed=seed)
            path = folder / f"{role}{MODEL_SUFFIX}"
            save_model(training.model, path, force=force)
            models[role] = training_summary(training) | {"file": str(path)}
            spec += f",{role}={path}"
            progress("Learning models", len(models), len(FEATURES))

        testing = partial(progress, "Testing the informed bot")
        result = run(
            {INFORMED: spec}, opponents, games=games, out=folder / "test", progress=testing
        )
        summary = {
            "bot": spec,
            "command": shlex.join(["playout", "play", spec, "light-rush"]),
            "models": models,
            "scores": {
                name: result.standings.tally(INFORMED, name).as_dict() for name in opponents
            },
            "overall": result.standings.tally(INFORMED).as_dict(),
        }
        report = write_report(result, force=force)
        links = [("The test games, with replays", report.relative_to(folder).as_posix())]
        save(
            folder,
            "Quickstart",
            summary,
            quickstart_tables(summary),
            [f"test/{RATINGS_PLOT}"],
            links,
            force=force,
        )
    return summary


def quickstart_tables(summary: dict[str, Any]) -> list[Table]:
    models = [
        training_table(model, f"The {role} model ({FEATURES[role]})")
        for role, model in summary["models"].items()
    ]
    rows = [
        [name, score_text(cell), record_text(cell), str(cell["games"])]
        for name, cell in (summary["scores"] | {"all": summary["overall"]}).items()
    ]
    header = ["Opponent", "Score (95% interval)", "W-D-L", "Games"]
    return [*models, Table("Informed MCTS on the paper's eight maps", header, rows)]
