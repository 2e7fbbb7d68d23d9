from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from playout.cli import options
from playout.cli.output import print_json, print_tables, progress_bars
from playout.runtime.errors import InputError, choose_name

NAMES = ("action-models", "sharpness", "moba", "chain")


def command(
    name: Annotated[
        str,
        Argument(
            help="action-models, sharpness (models and bandits), "
            "moba (FBTS and its baselines) or chain (FBTS's depth)."
        ),
    ],
    out: Annotated[Path, Option(help="A folder for it. A second run goes on from there.")],
    scale: Annotated[str, Option(help="smoke, standard or paper.")] = "standard",
    seed: options.Seed = 0,
    workers: options.Workers = None,
    table: Annotated[
        list[int] | None, Option(help="action-models: run only this table; repeat for more.")
    ] = None,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Redo a paper's tables and figures."""
    from importlib import import_module

    name = choose_name("experiment", name, NAMES)
    extra = {key: value for key, value in (("only", table), ("scheduler", scheduler)) if value}
    if table and name != NAMES[0]:
        raise InputError(f"--table is for {NAMES[0]}")
    if scheduler and name not in NAMES[:2]:
        raise InputError(f"--scheduler is for {' and '.join(NAMES[:2])}, whose work is games")
    experiment = import_module(f"playout.experiments.{name.replace('-', '_')}")
    with progress_bars() as show:
        summary = experiment.run(
            out, scale, seed=seed, workers=workers, force=force, progress=show, **extra
        )
    if as_json:
        print_json(summary)
    else:
        print_tables(experiment.tables(summary))
        print(f"The tables and plots are in {out}; start with report.html.")
