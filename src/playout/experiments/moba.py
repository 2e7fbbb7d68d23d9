"""The comparison of Jiang, Ekwedike and Liu (2018), on our MOBA."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from playout.api.training import train
from playout.experiments.output import SCALES, experiment_folder, round_files, save
from playout.learning.checkpoints import load_checkpoint
from playout.learning.options import options_for
from playout.learning.policy_files import load_policy
from playout.learning.run_folder import TRAINING_RUN
from playout.moba.data import FRAMES_PER_STEP, MAX_STEPS
from playout.moba.duels import GOLD_EVERY, SCRIPT, duel
from playout.moba.simulator import HERO, UNSEEN_HEROES, Moba, initial_policy
from playout.report.learning import interval_text
from playout.report.pages import VIEWER_PAGE
from playout.report.tables import Table
from playout.report.viewer import view
from playout.runtime.errors import choose_name
from playout.runtime.estimates import estimate, score_estimate
from playout.runtime.files import PathLike
from playout.runtime.outputs import open_folder
from playout.runtime.plots import plot
from playout.runtime.rng import check_seed
from playout.runtime.workers import run_in_processes

BASELINES = ("nr", "avi", "dpi", "sl")
LOSS_FRAMES = MAX_STEPS * FRAMES_PER_STEP  # what a game that is not won counts as, as in the paper
# The option that is multiplied so that a baseline trains for about as long as FBTS.
_SAME_TIME = {"nr": ("roots", 2), "dpi": ("roots", 4), "avi": ("rounds", 3)}
_PLOT = "moba.png"
_GAME_PAGE = "game.html"
_LEARNER = replace(TRAINING_RUN, files={**TRAINING_RUN.files, _GAME_PAGE: VIEWER_PAGE})
_FOLDER = experiment_folder(
    "the moba experiment",
    "agents",
    plots=[_PLOT],
    runs=dict.fromkeys(["fbts-[0-9]", *BASELINES], _LEARNER),
)


class Scale(NamedTuple):
    seeds: int  # of FBTS
    games: int  # against each opponent
    options: dict[str, Any]


_SMOKE = {"rounds": 1, "simulations": 20, "roots": 64, "value_steps": 10_000, "episodes": 2}
DESIGNS = dict(
    zip(
        SCALES,
        (
            Scale(1, 2, _SMOKE),
            Scale(3, 100, {}),
            Scale(3, 400, {"roots": 40_000, "value_steps": 12_000_000}),
        ),
        strict=True,
    )
)


def run(
    out: PathLike,
    scale: str = "standard",
    *,
    seed: int = 0,
    workers: int | None = None,
    force: bool = False,
    progress: Callable[[str, int, int], None] = lambda label, done, total: None,
) -> dict[str, Any]:
    """Train against the hero's own AI, then play six unseen heroes, and FBTS head to head."""
    scale = choose_name("scale", scale, SCALES)
    seed = check_seed(seed)
    design = DESIGNS[scale]
    learners = {f"fbts-{number}": ("fbts", seed + number) for number in range(design.seeds)}
    learners |= {name: (name, seed) for name in BASELINES}
    with open_folder(out, _FOLDER, force=force) as folder:
        jobs = [(folder / name, *how, design.options, force) for name, how in learners.items()]
        progress("Training", 0, len(jobs))
        for done, _ in enumerate(run_in_processes(_train, jobs, workers), 1):
            progress("Training", done, len(jobs))

        players: dict[str, Any] = {name: load_policy(folder / name) for name in learners}
        players |= {SCRIPT: SCRIPT, "initial": initial_policy}
        agents = {}
        for name, player in players.items():
            agents[name] = _test(player, design.games, seed)
            if name in learners:
                last = load_checkpoint(round_files(folder / name)[-1]).about["metrics"][-1]
                agents[name] |= {"steps": last["steps"], "seconds": last["seconds"]}
            if name != "fbts-0":
                agents[name]["head_to_head"] = _head_to_head(
                    players["fbts-0"], player, design.games, seed
                )
            progress("Testing", len(agents), len(players))
        summary = {"scale": scale, "games": design.games, "agents": agents}
        _draw(folder / _PLOT, agents, force)
        links = [_show_a_game(folder, name, players[name], seed, force) for name in learners]
        save(
            folder,
            "FBTS and its baselines on the MOBA",
            summary,
            tables(summary),
            [_PLOT],
            links,
            force=force,
        )
    return summary


def _train(job: tuple[Path, str, int, dict[str, Any], bool]) -> None:
    folder, algorithm, seed, options, force = job
    name, factor = _SAME_TIME.get(algorithm, ("roots", 1))
    usual = getattr(options_for(Moba, options | {"algorithm": algorithm}), name)
    options = options | {"algorithm": algorithm, name: factor * usual}
    train("moba", folder, seed=seed, force=force, **options)


def _show_a_game(folder: Path, name: str, player: Any, seed: int, force: bool) -> tuple[str, str]:
    (replay,) = duel(player, games=1, names=(name, SCRIPT), seed=seed).replays()
    view(replay).save(folder / name / _GAME_PAGE, force=force)
    return f"{name} against its training opponent", f"{name}/{_GAME_PAGE}"


def _test(player: Any, games: int, seed: int) -> dict[str, Any]:
    played = [duel(player, games=games, heroes=(HERO, hero), seed=seed) for hero in UNSEEN_HEROES]
    wins = np.array([each.scores == 1 for each in played])
    frames = np.where(wins, [each.frames for each in played], LOSS_FRAMES)
    return {
        "score": score_estimate(duel(player, games=games, seed=seed).scores),
        "wins": {
            hero: score_estimate(row * 1.0) for hero, row in zip(UNSEEN_HEROES, wins, strict=True)
        },
        "all_wins": score_estimate(wins.ravel() * 1.0),
        "frames": estimate(frames.ravel()),
    }


def _head_to_head(first: Any, second: Any, games: int, seed: int) -> dict[str, Any]:
    played = duel(first, second, games, seed=seed)
    ratios = played.gold[..., 0] / played.gold[..., 1]
    by_time = ratios.mean(axis=1).round(4).tolist()
    return {
        "score": score_estimate(played.scores),
        "gold": estimate(ratios[-1]),
        "gold_by_time": by_time,
    }


def tables(summary: dict[str, Any]) -> list[Table]:
    agents = summary["agents"]
    games = summary["games"]

    def share(mean: float, low: float, high: float) -> str:
        return f"{mean:.2f} ({low:.2f}-{high:.2f})"

    overall = [
        [
            name,
            share(*each["score"]),
            share(*each["all_wins"]),
            "{:,.0f} ({:,.0f}-{:,.0f})".format(*each["frames"]),
            f"{each['steps']:,}" if "steps" in each else "",
            f"{each['seconds']:.0f}" if "steps" in each else "",
        ]
        for name, each in agents.items()
    ]
    by_hero = [
        [name, *(share(*cell) for cell in each["wins"].values())] for name, each in agents.items()
    ]
    duels = [
        [name, share(*each["head_to_head"]["score"]), interval_text(*each["head_to_head"]["gold"])]
        for name, each in agents.items()
        if "head_to_head" in each
    ]
    header = [
        "Agent",
        "Score v training opponent",
        "Wins v the six",
        "Frames to win",
        "Steps",
        "Seconds",
    ]
    note = f"{games} games an opponent; 95% intervals. No win counts as {LOSS_FRAMES:,} frames."
    return [
        Table("The learners", header, overall, note),
        Table("Wins against each unseen hero", ["Agent", *UNSEEN_HEROES], by_hero),
        Table("fbts-0 head to head", ["Against", "Score", "Final gold ratio"], duels),
    ]


def _draw(path: Path, agents: dict[str, Any], force: bool) -> None:
    with plot(path, 2, 5.5, force=force) as (frames, gold):
        mean, low, high = np.array([each["frames"] for each in agents.values()]).T
        frames.barh(list(agents), mean, xerr=[mean - low, high - mean])
        frames.set(title="Against the six unseen heroes", xlabel="mean frames to win")
        frames.invert_yaxis()
        for name in (*BASELINES, SCRIPT):
            ratios = agents[name]["head_to_head"]["gold_by_time"]
            gold.plot(np.arange(len(ratios)) * GOLD_EVERY * FRAMES_PER_STEP, ratios, label=name)
        gold.axhline(1, color="grey", linewidth=0.8)
        gold.set(title="FBTS's gold over its opponent's", xlabel="frame")
        gold.legend()
