from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import playout
from playout.cli import options
from playout.cli.output import print_json, print_tables

_CSV_FILE = "results.csv"


def command(
    source: Annotated[
        Path,
        Argument(
            metavar="DIR", help="A tournament's folder, or to only print, its results.parquet."
        ),
    ],
    csv: Annotated[
        Path | None, Option(help=f"Write the games to this CSV file. [default: DIR/{_CSV_FILE}]")
    ] = None,
    sprt: Annotated[
        tuple[float, float] | None,
        Option(
            metavar="ELO0 ELO1", help="Test the first bot's lead. [default: as the last run did]"
        ),
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Print a tournament's tables and rewrite its page and CSV, without playing."""
    from playout.microrts.arena.results import RESULTS_CSV
    from playout.report.tournament_page import REPORTED_TOURNAMENT
    from playout.runtime.outputs import check_outputs

    result = playout.load_tournament(source, playout.Sprt(*sprt) if sprt else None)
    if result.folder and not csv:
        csv = result.folder / _CSV_FILE
    check_outputs([(result.folder, REPORTED_TOURNAMENT), (csv, RESULTS_CSV)], force=force)
    publish(result, csv, force, as_json)


def publish(result: playout.Tournament, csv: Path | None, force: bool, as_json: bool) -> None:
    """Write the CSV file and the page, if there is a place for them, and print the tables."""
    from playout.report.standings import tournament_tables
    from playout.report.summary import summarise

    if csv:
        playout.export_csv(result.games, csv, force=force)
    page = result.folder and str(playout.write_report(result, force=force))
    summary = summarise(result) | {"report": page}
    if as_json:
        print_json(summary)
    else:
        print_tables(tournament_tables(summary))
        if page:
            print(f"The report is {page}.")
