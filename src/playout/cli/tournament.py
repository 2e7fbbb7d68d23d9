from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import playout
from playout.cli import options
from playout.cli.collector import skip_pass_at_exit
from playout.cli.output import progress_bars, results_alone
from playout.cli.report import publish


def command(
    bots: Annotated[list[str], Argument(help="Bots that play each other, or else --against.")],
    against: Annotated[
        list[str] | None, Option(help="An opponent; repeat for more. 'paper' is the paper's eight.")
    ] = None,
    map: Annotated[
        list[str] | None, Option(help="A map; repeat for more. [default: paper, the paper's eight]")
    ] = None,
    games: Annotated[int, Option(help="Games for each pairing, map and seat.")] = 1,
    out: Annotated[
        Path | None, Option(help="A folder for the results. A second run plays what is missing.")
    ] = None,
    replays: Annotated[bool, Option("--replays", help="Save each game under --out.")] = False,
    replay_forfeits: Annotated[
        bool, Option("--replay-forfeits", help="Play the forfeited games under --out again.")
    ] = False,
    csv: Annotated[Path | None, Option(help="Also write the games to this CSV file.")] = None,
    sprt: Annotated[
        tuple[float, float] | None,
        Option(metavar="ELO0 ELO1", help="Stop a match of two bots once either lead is accepted."),
    ] = None,
    seed: options.Seed = 0,
    table: options.Table = "1",
    conflicts: options.Conflicts = None,
    max_cycles: options.MaxCycles = 3000,
    idle_cycles: options.IdleCycles = 300,
    fog: options.Fog = False,
    time_limit_ms: Annotated[float | None, Option(help="A slower decision forfeits.")] = None,
    hang_seconds: Annotated[
        float, Option(help="A Python bot that is silent so long forfeits.")
    ] = 60,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Play a round robin or a gauntlet, on every core."""
    from playout.microrts.arena.entrants import input_files
    from playout.microrts.arena.results import RESULTS_CSV
    from playout.report.tournament_page import REPORTED_TOURNAMENT
    from playout.runtime.outputs import check_outputs

    skip_pass_at_exit()  # users' bots play in other processes
    inputs = input_files(bots, against, map or (), table)
    check_outputs([(out, REPORTED_TOURNAMENT), (csv, RESULTS_CSV)], inputs=inputs, force=force)
    with results_alone(), progress_bars() as show:
        result = playout.tournament(
            bots,
            against or None,
            map or "paper",
            games,
            out=out,
            seed=seed,
            replays=replays,
            replay_forfeits=replay_forfeits,
            sprt=playout.Sprt(*sprt) if sprt else None,
            table=table,
            conflicts=conflicts,
            max_cycles=max_cycles,
            idle_cycles=idle_cycles,
            fog=fog,
            time_limit_ms=time_limit_ms,
            hang_seconds=hang_seconds,
            workers=workers,
            scheduler=scheduler,
            progress=partial(show, "Games"),
            force=force,
        )
    publish(result, csv, force, as_json)
