"""The games and models that the paper's experiments share. Each is made once, and kept."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from playout.experiments.action_models_paper import BUDGETS, Teacher
from playout.experiments.output import experiment_folder, json_kind
from playout.microrts.arena.results import TOURNAMENT
from playout.microrts.arena.tournament import tournament
from playout.microrts.bots.registry import PAPER_OPPONENTS, make_bot
from playout.microrts.formats.datasets import load_dataset
from playout.microrts.formats.models import MODEL, MODEL_SUFFIX, load_model, save_model
from playout.microrts.models.dataset import NEURAL
from playout.microrts.models.training import learn
from playout.microrts.models.unit_network import Model
from playout.runtime.errors import blame, choose_name
from playout.runtime.files import PathLike, read_json
from playout.runtime.outputs import FolderKind, open_folder, write_file
from playout.runtime.rng import check_seed
from playout.runtime.settings import check_settings

CONFIDENCE = 0.99
_SEARCHES = ("lsi", "naive-mcts")
_TRAINERS = tuple(name for name in PAPER_OPPONENTS if not name.startswith("random"))
_SUBJECT = "subject"
_FEWEST_GAMES = 2
_DESIGN_FILE = "design.json"
_DESIGN = json_kind("an experiment's design", "scale", "seed")
_FIGURES = json_kind("a model's figures", "value", "low", "high", "games")
_MODEL_FILES = "models/*-*-*[0-9]"


class Design(NamedTuple):
    games: dict[int, int]  # for each opponent, map and seat, by the playouts of the bot; 0 if none
    maps: Any = "paper"
    thrift: int = 1  # what playouts are divided by
    max_cycles: int = 3000
    select: bool = True  # the published models had their features selected


@dataclass(frozen=True)
class Lab:
    folder: Path
    design: Design
    seed: int
    pool: dict[str, Any]  # `workers` and `scheduler`
    progress: Callable[[str, int, int], None]
    force: bool

    def _play(self, name: str, bots: Any, against: Any, games: int, replays: bool = False) -> Any:
        return tournament(
            bots,
            against,
            self.design.maps,
            games,
            out=self.folder / name,
            seed=self.seed,
            replays=replays,
            max_cycles=self.design.max_cycles,
            progress=partial(self.progress, "Games of this cell"),
            force=self.force,
            **self.pool,
        )

    def playouts(self, budget: int = BUDGETS[0]) -> int:
        return budget // self.design.thrift

    def spec(self, name: str, budget: int | None = None) -> str:
        return (
            f"{name}:playouts={self.playouts(budget or BUDGETS[0])}" if name in _SEARCHES else name
        )

    def recordings(self, budget: int | None) -> Path:
        """A round robin of the six bots, the searches having this budget."""
        bots = {name: self.spec(name, budget) for name in _TRAINERS}
        return self._play(f"training/{budget or BUDGETS[0]}", bots, bots, 1, replays=True).folder

    def model(
        self, teacher: Teacher | None, features: str, share: float = 1
    ) -> tuple[Model, dict[str, Any]]:
        """A model of a teacher, or of all six bots, from a share of the games; its likelihood."""
        name, budget = teacher or (None, None)
        path = self.folder / "models" / f"{_model_name(teacher, features, share)}{MODEL_SUFFIX}"
        figures = path.with_suffix(".json")
        if not _FIGURES.matches(figures):
            data = load_dataset(self.recordings(budget), features, bot=name)
            games = np.random.default_rng(self.seed).permutation(np.unique(data.instances["game"]))
            chosen = games[: max(round(share * len(games)), _FEWEST_GAMES)]
            subset = data.subset(np.isin(data.instances["game"], chosen))
            training = learn(
                subset, select=self.design.select and features != NEURAL, seed=self.seed
            )
            margin = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) * (training.standard_error or 0)
            value = training.log_likelihood or 0
            found = {
                "value": value,
                "low": value - margin,
                "high": value + margin,
                "games": training.games,
            }
            save_model(training.model, path, force=self.force)
            write_file(figures, json.dumps(found).encode(), _FIGURES, force=self.force)
        with blame(figures):
            return load_model(path), read_json(figures)

    def score(
        self,
        name: str,
        spec: str,
        budget: int = 0,
        against: Sequence[str] = PAPER_OPPONENTS,
        **models: Any,
    ) -> dict[str, Any]:
        opponents = {each: self.spec(each) for each in against}
        bot = {_SUBJECT: make_bot(spec, **models)}
        tally = self._play(
            f"scores/{name}", bot, opponents, self.design.games[budget]
        ).standings.tally(_SUBJECT)
        low, high = tally.interval(CONFIDENCE)
        return {"value": tally.score, "low": low, "high": high, "games": tally.games}

    def policy_score(self, teacher: Teacher, features: str, share: float = 1) -> dict[str, Any]:
        model, _ = self.model(teacher, features, share)
        return self.score(f"policy-{_model_name(teacher, features, share)}", "policy", model=model)


def lab_folder(name: str, key: str, plot: str) -> FolderKind:
    """The kind of folder of an experiment that uses a lab. See `experiment_folder`."""
    return experiment_folder(
        name,
        key,
        plots=[plot],
        files={f"{_MODEL_FILES}{MODEL_SUFFIX}": MODEL, f"{_MODEL_FILES}.json": _FIGURES},
        marks={_DESIGN_FILE: _DESIGN},
        runs={"training/[0-9]*": TOURNAMENT, "scores/*": TOURNAMENT},
    )


@contextmanager
def open_lab(
    out: PathLike,
    kind: FolderKind,
    designs: dict[str, Design],
    *,
    scale: str,
    seed: int,
    pool: dict[str, Any],
    progress: Callable[[str, int, int], None],
    force: bool,
) -> Iterator[Lab]:
    """Models are kept by name alone, so a folder serves one scale and seed."""
    scale = choose_name("scale", scale, designs)
    claim = {"scale": scale, "seed": check_seed(seed)}
    with open_folder(out, kind, force=force) as folder:
        if _DESIGN.matches(path := folder / _DESIGN_FILE):
            with blame(folder):
                check_settings(read_json(path), claim, made="run")
        write_file(path, json.dumps(claim).encode(), _DESIGN, force=force)
        yield Lab(folder, designs[scale], seed, pool, progress, force)


def label(teacher: Teacher | None) -> str:
    return "-".join(str(part) for part in teacher or ["all"] if part)


def _model_name(teacher: Teacher | None, features: str, share: float) -> str:
    return f"{label(teacher)}-{features}-{round(100 * share)}"
