"""Action models, training runs, evaluations and tuned plans, as plain values and tables."""

from statistics import fmean
from typing import TYPE_CHECKING, Any

from playout.report.tables import Table

if TYPE_CHECKING:
    from playout.learning.episodes import Episodes
    from playout.learning.evaluation import Evaluation
    from playout.microrts.models.training import Training


def interval_text(mean: float, low: float, high: float) -> str:
    return f"{mean:.4g} (exact)" if low == high else f"{mean:.4g} ({low:.4g} to {high:.4g})"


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


def plans_table(values: dict[str, dict[str, float]]) -> Table:
    """Of what `tune` gives."""
    best = {plan: max(by_map.items(), key=lambda item: item[1]) for plan, by_map in values.items()}
    rows = [
        [plan, f"{fmean(values[plan].values()):.2f}", name, f"{value:.2f}"]
        for plan, (name, value) in best.items()
    ]
    note = "A value is from -1 to 1, against the plans that were tuned on a map."
    return Table("Plans", ["Plan", "Mean value", "Its best map", "Value there"], rows, note)
