from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

import playout
from playout.cli import options
from playout.cli.output import print_json, print_tables, progress_bars


def command(
    out: Annotated[Path, Option(help="The file of plans, for champion:plans=FILE.")],
    map: Annotated[
        list[str] | None,
        Option(help="A map; repeat for more. [default: the competition's, and two generated]"),
    ] = None,
    generations: Annotated[int, Option(help="Each has 256 games on each map.")] = 100,
    plans: Annotated[int, Option(help="How many to keep.")] = 16,
    table: options.Table = "1",
    seed: options.Seed = 0,
    workers: options.Workers = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Tune the champion's plans by self-play. If it is broken off, run it again to go on."""
    from playout.report.learning import plans_table

    with progress_bars() as show:
        values = playout.tune(
            out,
            map or None,
            generations=generations,
            plans=plans,
            table=table,
            seed=seed,
            workers=workers,
            progress=partial(show, "Generations"),
            force=force,
        )
    if as_json:
        print_json({"file": str(out), "values": values})
    else:
        print_tables([plans_table(values)])
        print(f"Saved to {out}.")
