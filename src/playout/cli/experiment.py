from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from playout.cli import options
from playout.cli.output import print_json, print_tables, progress_bars
from playout.runtime.errors import choose_name

NAMES = ("moba", "chain")


def command(
    name: Annotated[
        str, Argument(help="moba (FBTS and its baselines) or chain (the effect of depth).")
    ],
    out: Annotated[Path, Option(help="A folder for it. A second run goes on from there.")],
    scale: Annotated[str, Option(help="smoke, standard or paper.")] = "standard",
    seed: options.Seed = 0,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Redo a paper's tables and figures."""
    from importlib import import_module

    experiment = import_module(f"playout.experiments.{choose_name('experiment', name, NAMES)}")
    with progress_bars() as show:
        summary = experiment.run(out, scale, seed=seed, workers=workers, progress=show)
    if as_json:
        print_json(summary)
    else:
        print_tables(experiment.tables(summary))
        print(f"The tables and plots are in {out}.")
