from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import playout
from playout.cli import options
from playout.cli.output import print_json, print_tables, progress_bars, results_alone
from playout.runtime.errors import InputError


def command(
    game: Annotated[str, Argument(help="moba, rts, gym:ID, FILE.npz or package.module:factory.")],
    out: Annotated[Path, Option(help="A folder for the run. A second run goes on from there.")],
    algorithm: Annotated[str, Option(help="fbts, or a baseline: nr, avi, dpi or sl.")] = "fbts",
    rounds: Annotated[int | None, Option(help="The paper's K.")] = None,
    depth: Annotated[int | None, Option(help="Of the search: the paper's d.")] = None,
    rollout: Annotated[int | None, Option(help="Policy steps at a leaf: the paper's h.")] = None,
    simulations: Annotated[int | None, Option(help="For each search.")] = None,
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
    """Train a policy by feedback-based tree search. Defaults depend on the game."""
    from playout.report.learning import metrics_table

    is_rts = game.lower() == "rts"
    given = options.parse_settings(settings)
    _check_settings(given, is_rts)
    if not is_rts and (workers is not None or scheduler):
        raise InputError("--workers and --scheduler are for rts")
    chosen: dict[str, Any] = {
        "algorithm": algorithm,
        "rounds": rounds,
        "depth": depth,
        "rollout": rollout,
        "simulations": simulations,
        "gamma": gamma,
        "seed": seed,
        "workers": workers,
        "scheduler": scheduler,
    }
    with results_alone(), progress_bars() as show:
        policy = playout.train(
            game,
            out,
            initial_policy=initial_policy,
            demonstrations=replays or None,
            progress=partial(show, "Training"),
            force=force,
            **chosen | given,
        )
    if as_json:
        print_json({"folder": str(out), "kept_round": policy.round, "metrics": policy.metrics})
    else:
        print_tables([metrics_table(policy.metrics, policy.round)])
        print(f"Saved to {out}.")


def _check_settings(given: dict[str, Any], is_rts: bool) -> None:
    """--set reaches only the options of the algorithm, and no other argument of `train`."""
    from playout.runtime.options import read_options

    if is_rts:
        from playout.microrts.training.self_play_options import SelfPlayOptions

        read_options(SelfPlayOptions, given)
    else:
        from playout.learning.options import TrainOptions

        read_options(TrainOptions, given)
