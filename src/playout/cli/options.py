"""Options that several commands share."""

from typing import Annotated, Any

from typer import Option

from playout.runtime.errors import InputError

Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
Force = Annotated[
    bool,
    Option("--force", help="Write even over an input or among files that playout did not make."),
]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Table = Annotated[
    str, Option(help="Unit table: 1 (original), 2 (finetuned), 3 (random-damage), or a file.")
]
TraceTable = Annotated[
    str, Option(help="The unit table of traces that have none: 1, 2, 3 or a file.")
]
Conflicts = Annotated[
    int | None,
    Option(
        help="Clashing orders: cancel 1 both, 2 one at random, 3 in turn. [default: the table's]"
    ),
]
MaxCycles = Annotated[int, Option(help="A game is drawn at this cycle.")]
IdleCycles = Annotated[int, Option(help="It is also drawn after this many cycles of only waits.")]
Fog = Annotated[bool, Option("--fog", help="Fog of war: a bot sees only what its units see.")]
Workers = Annotated[int | None, Option(help="Games at once. [default: one for each core]")]
Scheduler = Annotated[str | None, Option(help="Play on this Dask scheduler's workers.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Any other option; repeat for more."),
]


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    pairs = [each.partition("=") for each in settings or ()]
    for key, _, value in pairs:
        if not value:
            raise InputError(f"--set takes KEY=VALUE, not {key!r}")
    return {key.strip().lower(): value.strip() for key, _, value in pairs}
