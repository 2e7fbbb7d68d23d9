from pathlib import Path
from typing import Annotated

from typer import Option

import playout
from playout.cli import options
from playout.cli.output import print_json


def command(
    archive: Annotated[
        Path | None,
        Option(help="gym-microrts-0.6.0.tar.gz, if you have it. Else it is downloaded."),
    ] = None,
    maps: Annotated[
        Path | None,
        Option(help="Take maps from this checkout of microRTS from now on, and download nothing."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Fetch MicroRTS-Py's maps and Java bots into your cache."""
    folder = playout.fetch(archive, maps=maps)
    if as_json:
        print_json({"folder": str(folder)})
    elif maps and not archive:
        print(f"The maps in {folder} now load by name.")
    else:
        print(f"The maps and Java bots are in {folder}.")
