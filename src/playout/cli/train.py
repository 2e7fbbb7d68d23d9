import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import playout
from playout.cli import options
from playout.cli.output import print_json, print_tables, progress_bars, results_alone


def command(
    game: Annotated[str, Argument(help="moba, rts, gym:ID, FILE.npz or package.module:factory.")],
    out: Annotated[Path, Option(help="A folder for the run. A second run goes on from there.")],
    minutes: Annotated[float | None, Option(help="The time that the run may take in all.")] = None,
    rounds: Annotated[
        int | None, Option(help="How many. [default: 10, or as fit in --minutes]")
    ] = None,
    algorithm: Annotated[
        str | None,
        Option(help="lookahead, the paper's fbts, or its nr, avi, dpi or sl. [default: lookahead]"),
    ] = None,
    depth: Annotated[int | None, Option(help="Of fbts's search: the paper's d.")] = None,
    rollout: Annotated[int | None, Option(help="Policy steps at a leaf: the paper's h.")] = None,
    simulations: Annotated[int | None, Option(help="For each search of fbts.")] = None,
    gamma: Annotated[float | None, Option(help="The discount.")] = None,
    initial_policy: Annotated[
        str | None, Option(help="Start from a trained policy, or package.module:function.")
    ] = None,
    replays: Annotated[
        list[Path] | None, Option(help="For sl: MOBA replays, or a folder of them.")
    ] = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train a policy and its value by search. Defaults depend on the game."""
    from playout.report.learning import metrics_table

    is_rts = game.lower() == "rts"
    given = options.parse_settings(settings)
    _check_settings(given, is_rts)
    chosen: dict[str, Any] = {
        "algorithm": algorithm,
        "minutes": minutes,
        "rounds": rounds,
        "depth": depth,
        "rollout": rollout,
        "simulations": simulations,
        "gamma": gamma,
        "seed": seed,
        "workers": workers,
        "scheduler": scheduler,
    }
    with results_alone(), progress_bars() as show, warnings.catch_warnings():
        warnings.simplefilter("ignore", playout.NotLearningWarning)  # it is printed below
        policy = playout.train(
            game,
            out,
            initial_policy=initial_policy,
            demonstrations=replays or None,
            progress=partial(show, "Training"),
            force=force,
            **chosen | given,
        )
    advice = getattr(policy, "advice", None)
    if as_json:
        summary = {"kept_round": policy.round, "advice": advice, "metrics": policy.metrics}
        print_json({"folder": str(out), **summary})
    else:
        print_tables([metrics_table(policy.metrics, policy.round)])
        print(f"Saved to {out}.")
    if advice:
        print(f"Warning: {advice}.", file=sys.stderr)


def _check_settings(given: dict[str, Any], is_rts: bool) -> None:
    """--set reaches only the options of the algorithm, and no other argument of `train`."""
    from playout.runtime.options import read_options

    if is_rts:
        from playout.microrts.training.self_play_options import SelfPlayOptions

        read_options(SelfPlayOptions, given)
    else:
        from playout.learning.options import TrainOptions

        read_options(TrainOptions, given)
