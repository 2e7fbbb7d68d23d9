import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import playout
from playout.cli import options
from playout.cli.collector import skip_pass_at_exit
from playout.cli.output import print_json


def command(
    file: Annotated[str, Argument(help="A replay, a microRTS trace, a state or a map.")],
    out: Annotated[
        Path | None, Option(help="A .html or .gif file. [default: FILE's name with .html, here]")
    ] = None,
    model: Annotated[
        str | None, Option(help="Show this model's probabilities for each unit.")
    ] = None,
    table: options.Table = "1",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write a page that plays a game. At a terminal, with no --out, it opens in the browser."""
    from playout.report.viewer import view_kind
    from playout.runtime.outputs import check_output

    skip_pass_at_exit()
    page = out or Path(f"{Path(file).name}.html")
    check_output(page, view_kind(page), inputs=[file, model, table], force=force)
    playout.view(file, model, table).save(page, force=force)
    if as_json:
        print_json({"file": str(page)})
        return
    print(f"Wrote {page}.")
    if out is None and sys.stdout.isatty():
        import webbrowser

        webbrowser.open(page.resolve().as_uri())
