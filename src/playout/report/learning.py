"""Training runs and evaluations, as plain values and tables."""

from typing import Any

from playout.feedback.evaluation import Episodes, Evaluation
from playout.report.tables import Table


def interval_text(mean: float, low: float, high: float) -> str:
    return f"{mean:.4g} ({low:.4g} to {high:.4g})"


def metrics_table(metrics: list[dict[str, Any]], kept: int) -> Table:
    names = [name for name in ("return", "discounted", "score") if name in metrics[-1]]
    rows = [
        [
            f"{row['round']}{' (kept)' * (row['round'] == kept)}",
            *(interval_text(row[name], row[f"{name}_low"], row[f"{name}_high"]) for name in names),
            f"{row['steps']:,}",
            f"{row['seconds']:.0f}",
        ]
        for row in metrics
    ]
    header = ["Round", *map(str.capitalize, names), "Steps", "Seconds"]
    return Table("Training", header, rows, "95% intervals. Round 0 is the starting policy.")


def evaluation_summary(evaluation: Evaluation) -> dict[str, Any]:
    def figures(episodes: Episodes) -> dict[str, Any]:
        return {name: value._asdict() for name, value in episodes.summary().items()}

    others = {
        name: figures(episodes) | {"lead": evaluation.lead_over(name)._asdict()}
        for name, episodes in evaluation.others.items()
    }
    return {
        "episodes": len(evaluation.episodes.returns),
        **figures(evaluation.episodes),
        "cut": int(evaluation.episodes.is_cut.sum()),
        "compared": others,
    }


def evaluation_table(summary: dict[str, Any], name: str) -> Table:
    keys: list[str] = [key for key in ("return", "discounted", "score") if key in summary]
    keys += ["lead"] * bool(summary["compared"])
    rows = [
        [label, *(interval_text(**figures[key]) if key in figures else "" for key in keys)]
        for label, figures in [(name, summary), *summary["compared"].items()]
    ]
    title = f"{summary['episodes']:,} episodes, of which {summary['cut']:,} reached the step limit"
    note = "95% intervals." + " Lead is the first policy's return less this one's." * (
        "lead" in keys
    )
    return Table(title, ["Policy", *map(str.capitalize, keys)], rows, note)
