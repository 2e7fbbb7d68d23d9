"""A tournament's tables."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from playout.report.tables import Table, record_text, score_text

type Figures = dict[str, Any]


def tournament_tables(summary: Figures) -> list[Table]:
    """The tables of what `summarise` gives. Each group of bots has its own."""
    groups = [list(bots) for _, bots in groupby(summary["bots"], itemgetter("group"))]
    tables = []
    for number, bots in enumerate(groups, 1):
        label = f"Group {number} of {len(groups)}: " if len(groups) > 1 else ""
        own = [_standings(summary, bots), *_breakdowns(summary, bots)]
        tables += [replace(table, title=label + table.title) for table in own]
    if summary["forfeits"]:
        rows = [[str(value) for value in each.values()] for each in summary["forfeits"]]
        header = ["Player 0", "Player 1", "Games", "One reason"]
        tables.append(Table("Forfeits", header, rows, "--replay-forfeits plays them again."))
    if summary["test"]:
        tables.append(_test(summary["test"]))
    return tables


def _standings(summary: Figures, bots: list[Figures]) -> Table:
    rows = [
        [f"{place}. {bot['name']}", score_text(bot), record_text(bot), _elo(bot), _pace(bot)]
        for place, bot in enumerate(bots, 1)
    ]
    notes = [f"{summary['confidence']:.0%} intervals."]
    if any(bot["tested"] for bot in bots):
        notes.append("They are widened where a sequential test chose when to stop.")
    if any(cell["exact"] for bot in bots for cell in bot["against"].values()):
        notes.append("A result is exact if nothing in its games depends on the seed.")
    if len(bots) < len(summary["bots"]):
        notes.append("The groups never met, so they cannot be compared.")
    games = sum(bot["games"] + bot["against"].get(bot["name"], {}).get("games", 0) for bot in bots)
    header = ["Bot", "Score", "W-D-L", "Elo", "ms/decision"]
    return Table(f"Standings after {games // 2:,} games", header, rows, " ".join(notes))


def _breakdowns(summary: Figures, bots: list[Figures]) -> Iterator[Table]:
    numbers = [f"{place}." for place in range(1, len(bots) + 1)]
    cross = [
        [f"{number} {bot['name']}", *(_share(bot["against"].get(other["name"])) for other in bots)]
        for number, bot in zip(numbers, bots, strict=True)
    ]
    yield Table("Each bot's score against", ["Bot", *numbers], cross)
    maps = [name for name in summary["maps"] if any(name in bot["by_map"] for bot in bots)]
    if len(maps) > 1:
        rows = [[name, *(_share(bot["by_map"].get(name)) for bot in bots)] for name in maps]
        yield Table("Each bot's score by map", ["Map", *numbers], rows)


def _test(test: Figures) -> Table:
    low, high = test["bounds"]
    ratio = "exact" if test["exact"] else f"{test['log_likelihood_ratio']:.2f}"
    row = [test["accepted"] or "none yet", ratio, f"{low:.2f}, {high:.2f}", str(test["pairs"])]
    return Table(
        "Sequential test", ["Lead of", "Accepted", "LLR", "Bounds", "Pairs"], [[test["bot"], *row]]
    )


def _elo(bot: Figures) -> str:
    interval = "exact" if bot["elo_exact"] else f"{bot['elo_low']:+z.0f} to {bot['elo_high']:+z.0f}"
    return f"{bot['elo']:+z.0f} ({interval})"


def _pace(bot: Figures) -> str:
    milliseconds = bot["ms_per_decision"]
    return f"{milliseconds:.2g}" if milliseconds < 10 else f"{milliseconds:.0f}"


def _share(cell: Figures | None) -> str:
    if cell is None:
        return ""
    return f"{cell['score']:.2f}" + (" exact" if cell["exact"] else "")
