from pathlib import Path
from typing import Annotated

from typer import Argument

import playout
from playout.cli import options
from playout.cli.collector import skip_pass_at_exit
from playout.cli.output import print_json


def command(
    source: Annotated[str, Argument(help="A map, state, table, game or model: a file or a name.")],
    target: Annotated[Path, Argument(help="The file to write. Its suffix gives the format.")],
    table: options.Table = "1",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write a file in another format."""
    skip_pass_at_exit()
    content = playout.convert(source, target, table, force=force)
    if as_json:
        print_json({"content": content, "file": str(target)})
    else:
        print(f"Wrote the {content} to {target}.")
