from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import playout
from playout.cli import options
from playout.cli.collector import skip_pass_at_exit
from playout.cli.output import print_json, print_tables, progress_bars


def command(
    replays: Annotated[list[Path], Argument(help="Replays, microRTS traces, or folders of them.")],
    features: Annotated[
        str, Option(help="fs1, fs2, fs2-text, fs3, features and sets joined by commas, or neural.")
    ] = "fs2",
    out: Annotated[Path | None, Option(help="Save the model to this file.")] = None,
    bot: Annotated[str | None, Option(help="Learn only from this bot's orders.")] = None,
    player: Annotated[int | None, Option(help="Learn only from this seat's orders.")] = None,
    select: Annotated[bool, Option("--select", help="Keep only features that help.")] = False,
    folds: Annotated[int, Option(help="Folds of games for cross-validation; 1 skips it.")] = 10,
    seed: options.Seed = 0,
    table: options.TraceTable = "1",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Learn an action model from recorded games, and cross-validate it."""
    from playout.microrts.formats.models import MODEL, check_model_name
    from playout.report.learning import training_summary, training_table
    from playout.runtime.outputs import check_output

    skip_pass_at_exit()
    if out:
        check_model_name(out)
        files = [each for each in replays if not each.is_dir()]  # a folder's models are not read
        check_output(out, MODEL, inputs=[*files, table], force=force)
    if features.strip().lower() == "neural":
        import_module("playout.learning.optimiser")  # to name a missing extra before any work
    with progress_bars() as show:
        progress = partial(show, "Reading")
        data = playout.load_dataset(
            replays, features, bot=bot, player=player, table=table, progress=progress
        )
    training = playout.learn(data, folds=folds, select=select, seed=seed)
    if out:
        playout.save_model(training.model, out, force=force)
    summary = training_summary(training) | {"model": out and str(out)}
    if as_json:
        print_json(summary)
    else:
        print_tables([training_table(summary)])
        print(f"Saved to {out}." if out else "Give --out FILE to save the model.")
