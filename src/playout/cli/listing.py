from typing import Annotated

from typer import Argument

from playout.cli import options
from playout.cli.collector import skip_pass_at_exit
from playout.cli.output import print_json, print_tables
from playout.runtime.errors import choose_name


def command(
    what: Annotated[
        str | None, Argument(help="bots, maps, fetched (maps), models or features.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List the bots, and the maps, models and feature sets."""
    from playout.report.catalogue import catalogue, catalogue_table

    skip_pass_at_exit()
    listed = catalogue()
    if what:
        what = choose_name("list", what, listed)
        listed = {what: listed[what]}
    if as_json:
        print_json(listed)
    else:
        print_tables(catalogue_table(*each) for each in listed.items())
