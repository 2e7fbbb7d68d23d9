"""Options that several commands share."""

from typing import Annotated

from typer import Option

Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Table = Annotated[
    str, Option(help="Unit table: 1 (original), 2 (finetuned), 3 (random-damage), or a file.")
]
Conflicts = Annotated[
    int | None,
    Option(
        help="Clashing orders: cancel 1 both, 2 one at random, 3 in turn. [default: the table's]"
    ),
]
MaxCycles = Annotated[int, Option(help="A game is drawn at this cycle.")]
IdleCycles = Annotated[int, Option(help="It is also drawn after this many cycles of only waits.")]
Workers = Annotated[int | None, Option(help="Games at once. [default: one for each core]")]
