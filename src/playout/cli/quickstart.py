from pathlib import Path
from typing import Annotated

from typer import Option

from playout.cli import options
from playout.cli.output import announce_compiling, print_json, print_tables, progress_bars


def command(
    out: Annotated[Path, Option(help="A folder for its games and models.")] = Path(
        "runs/quickstart"
    ),
    games: Annotated[int, Option(help="Test games for each opponent, map and seat.")] = 1,
    playouts: Annotated[int, Option(help="For each decision of every search.")] = 500,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Record games, learn from them, and measure the informed bot."""
    from playout.experiments.quickstart import quickstart, quickstart_tables

    announce_compiling()
    with progress_bars() as show:
        summary = quickstart(
            out, games, playouts, seed=seed, workers=workers, force=force, progress=show
        )
    if as_json:
        print_json(summary)
    else:
        print_tables(quickstart_tables(summary))
        print(f"See {out / 'report.html'}. To play the bot:\n  {summary['command']}")
