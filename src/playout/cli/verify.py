import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

import playout
from playout.cli import options
from playout.cli.collector import skip_pass_at_exit
from playout.cli.output import print_json, progress_bars

DIFFERENT = 1


def command(
    replays: Annotated[list[Path], Argument(help="Replays, microRTS traces, or folders of them.")],
    table: options.TraceTable = "1",
    as_json: options.Json = False,
) -> None:
    """Play recorded games again, and exit with 1 at the first difference."""
    from playout.microrts.formats.replays import find_games, verify_game

    skip_pass_at_exit()
    rules = playout.load_table(table)
    paths = find_games(replays)
    verified = 0
    difference = None
    with progress_bars() as show:
        try:
            for path in paths:
                verify_game(path, rules)
                verified += 1
                show("Verifying", verified, len(paths))
        except playout.MismatchError as error:
            difference = str(error)
    if as_json:
        print_json({"ok": difference is None, "verified": verified, "difference": difference})
    elif difference is None:
        print(f"{verified:,} {'game replays' if verified == 1 else 'games replay'} exactly.")
    if difference is not None:
        print(difference, file=sys.stderr)
        raise Exit(DIFFERENT)
