"""A tournament's tables."""

from typing import Any

from playout.report.tables import Table, record_text, score_text


def tournament_tables(summary: dict[str, Any]) -> list[Table]:
    """The tables of what `summarise` gives."""
    bots = summary["bots"]
    numbers = [f"{place}." for place in range(1, len(bots) + 1)]
    cross = [
        [f"{number} {bot['name']}", *(_share(bot["against"].get(other["name"])) for other in bots)]
        for number, bot in zip(numbers, bots, strict=True)
    ]
    tables = [_standings(summary), Table("Each bot's score against", ["Bot", *numbers], cross)]
    if len(summary["maps"]) > 1:
        rows = [
            [name, *(_share(bot["by_map"].get(name)) for bot in bots)] for name in summary["maps"]
        ]
        tables.append(Table("Each bot's score by map", ["Map", *numbers], rows))
    if summary["forfeits"]:
        rows = [[str(value) for value in each.values()] for each in summary["forfeits"]]
        tables.append(Table("Forfeits", ["Player 0", "Player 1", "Games", "One reason"], rows))
    if test := summary["test"]:
        low, high = test["bounds"]
        ratio = f"{test['log_likelihood_ratio']:.2f}"
        row = [test["accepted"] or "none yet", ratio, f"{low:.2f}, {high:.2f}", str(test["pairs"])]
        tables.append(
            Table("Sequential test", ["Accepted", "LLR", "Bounds", "Different pairs"], [row])
        )
    return tables


def _standings(summary: dict[str, Any]) -> Table:
    rows = [
        [
            f"{place}. {bot['name']}",
            score_text(bot),
            record_text(bot),
            f"{bot['elo']:+.0f} ± {bot['elo_margin']:.0f}",
            f"{bot['ms_per_decision']:.2g}"
            if bot["ms_per_decision"] < 10
            else f"{bot['ms_per_decision']:.0f}",
        ]
        for place, bot in enumerate(summary["bots"], 1)
    ]
    note = (
        f"{summary['confidence']:.0%} intervals. Repeats of the very same game do not narrow them."
    )
    header = ["Bot", "Score", "W-D-L", "Elo", "ms/decision"]
    return Table(f"Standings after {summary['games']:,} games", header, rows, note)


def _share(cell: dict[str, Any] | None) -> str:
    return "" if cell is None else f"{cell['score']:.2f}"
