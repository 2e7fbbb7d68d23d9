from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import playout
from playout.cli import options
from playout.cli.output import print_json, print_tables, results_alone


def command(
    policy: Annotated[Path, Argument(help="A training folder, or one of its policy files.")],
    game: Annotated[str | None, Option(help="As for train. [default: the one it learned]")] = None,
    episodes: Annotated[int, Option(help="How many to play.")] = 100,
    compare: Annotated[
        list[str] | None, Option(help="Another trained policy, package.module:function, or random.")
    ] = None,
    simulations: Annotated[
        int | None, Option(help="Let the policy guide a search of this many in each step.")
    ] = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Measure a trained policy, and compare others with it on the same random numbers."""
    from playout.planning.options import SearchOptions
    from playout.report.learning import evaluation_summary, evaluation_table
    from playout.runtime.options import read_options

    search = options.parse_settings(settings)
    read_options(SearchOptions, search)  # so that --set reaches no other argument
    search.setdefault("simulations", simulations)
    with results_alone():
        others = {name: name for name in compare or ()}
        summary = evaluation_summary(
            playout.evaluate(policy, game, episodes, compare=others, seed=seed, **search)
        )
    if as_json:
        print_json(summary)
    else:
        is_searching = any(each is not None for each in search.values())
        label = f"{policy} with search" if is_searching else str(policy)
        print_tables([evaluation_table(summary, label)])
