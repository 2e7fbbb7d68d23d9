"""Tables of text, which the terminal, Markdown and HTML all show."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any

from playout.models.training import Training


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def markdown(table: Table) -> str:
    lines = [table.header, ["---"] * len(table.header), *table.rows]
    grid = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"### {table.title}\n\n{grid}" + (f"\n{table.note}\n" if table.note else "")


def score_text(cell: dict[str, Any] | None) -> str:
    return "" if cell is None else f"{cell['score']:.3f} ({cell['low']:.2f}-{cell['high']:.2f})"


def record_text(cell: dict[str, Any]) -> str:
    return f"{cell['wins']}-{cell['draws']}-{cell['losses']}"


def plans_table(values: dict[str, dict[str, float]]) -> Table:
    """Of what `tune` gives."""
    best = {plan: max(by_map.items(), key=lambda item: item[1]) for plan, by_map in values.items()}
    rows = [
        [plan, f"{fmean(values[plan].values()):.2f}", name, f"{value:.2f}"]
        for plan, (name, value) in best.items()
    ]
    note = "A value is from -1 to 1, against the plans that were tuned on a map."
    return Table("Plans", ["Plan", "Mean value", "Its best map", "Value there"], rows, note)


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


def training_summary(training: Training) -> dict[str, Any]:
    by_type: dict[str, Any] = {name: {"orders": n} for name, n in training.orders_by_type.items()}
    for name, part in getattr(training.model, "by_type", {}).items():
        by_type[name] |= {"kappa": part.kappa, "features": [*part.likelihoods]}
    fields = (
        "games",
        "orders",
        "folds",
        "log_likelihood",
        "standard_error",
        "uniform_log_likelihood",
    )
    return {**{name: getattr(training, name) for name in fields}, "types": by_type}


def training_table(summary: dict[str, Any], title: str = "Model") -> Table:
    rows = [[name, f"{part['orders']:,}"] for name, part in summary["types"].items()]
    for row, part in zip(rows, summary["types"].values(), strict=True):
        row += [f"{part['kappa']:.2f}", str(len(part["features"]))] if "kappa" in part else []
    note = "One game or fold leaves nothing to cross-validate on."
    if summary["log_likelihood"] is not None:
        note = (
            f"Held-out log-likelihood {summary['log_likelihood']:.3f} "
            f"over {summary['folds']} folds; "
            f"a uniform choice has {summary['uniform_log_likelihood']:.3f}."
        )
    title = f"{title}: {summary['orders']:,} orders from {summary['games']:,} games"
    return Table(title, ["Unit type", "Orders", "κ", "Features"][: len(rows[0])], rows, note)
