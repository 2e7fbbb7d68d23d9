"""A tournament's HTML report."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from playout.microrts.arena.results import REPLAYS, TOURNAMENT
from playout.microrts.arena.tournament import Tournament
from playout.report.pages import REPORT_FILE, REPORT_PAGE, VIEWER_PAGE, write_page
from playout.report.standings import tournament_tables
from playout.report.summary import summarise
from playout.report.viewer import view
from playout.runtime.errors import InputError
from playout.runtime.outputs import check_output
from playout.runtime.plots import PLOT, plot

_MOST_VIEWS = 12
_LONGEST_LABEL = 36
RATINGS_PLOT = "ratings.png"
_VIEWS = "views"
REPORTED_TOURNAMENT = replace(
    TOURNAMENT,
    files={
        **TOURNAMENT.files,
        REPORT_FILE: REPORT_PAGE,
        RATINGS_PLOT: PLOT,
        f"{_VIEWS}/*_{'[0-9a-f]' * 16}.html": VIEWER_PAGE,
    },
)


def write_report(result: Tournament, *, force: bool = False) -> Path:
    """Write report.html in a tournament's folder. It links to pages for some of its replays.

    Args:
        result: What `tournament` or `load_tournament` gives.
        force: Replace files that playout did not make.

    Returns:
        The page's path.

    Raises:
        InputError: The tournament has no folder; or a file that playout did not make is in the way,
            and `force` is not given.
    """
    if result.folder is None:
        raise InputError("a report needs a tournament with a folder")
    check_output(result.folder, REPORTED_TOURNAMENT, force=force)
    summary = summarise(result)
    _draw(result.folder / RATINGS_PLOT, summary["bots"], force)
    title = f"Tournament {result.folder.resolve().name}"
    return write_page(
        result.folder,
        title,
        tournament_tables(summary),
        [RATINGS_PLOT],
        _views(result, result.folder, force),
        force=force,
    )


def _draw(path: Path, bots: list[dict[str, Any]], force: bool) -> None:
    places = range(len(bots))
    with plot(path, 2, 5.5, force=force) as (scores, ratings):
        _draw_intervals(scores, bots, "score", "low", "high")
        scores.set(xlabel="score", xlim=(-0.02, 1.02))
        _draw_intervals(ratings, bots, "elo", "elo_low", "elo_high")
        ratings.set(xlabel="Elo" if bots[-1]["group"] == 1 else "Elo, within each group")
        names = [bot["name"].encode("ascii", "replace").decode()[:_LONGEST_LABEL] for bot in bots]
        scores.set_yticks(places, [" ".join(name.split()) for name in names], parse_math=False)
        ratings.set_yticks(places, [])
        for axes in (scores, ratings):
            axes.set_ylim(len(bots) - 0.5, -0.5)


def _draw_intervals(axes: Any, bots: list[dict[str, Any]], value: str, low: str, high: str) -> None:
    """Each group has its own colour, and a line between it and the next."""
    for place, bot in enumerate(bots):
        colour = f"C{bot['group'] - 1}"
        axes.plot([bot[low], bot[high]], [place, place], color=colour)
        axes.plot(bot[value], place, "o", color=colour)
        if place and bot["group"] != bots[place - 1]["group"]:
            axes.axhline(place - 0.5, color="grey", linewidth=0.8)


def _views(result: Tournament, folder: Path, force: bool) -> list[tuple[str, str]]:
    """One game for each seating and outcome, as far as there is room."""
    saved = result.games.filter(pc.field("replay").is_valid())
    groups = saved.group_by(["player0", "player1", "winner"], use_threads=False)
    rows = groups.aggregate([("replay", "first"), ("map", "first")]).to_pylist()
    links = []
    for row in rows[:: -(-len(rows) // _MOST_VIEWS) or 1]:
        replay = Path(REPLAYS, Path(row["replay_first"]).name)
        if (folder / replay).exists():
            page = f"{_VIEWS}/{replay.stem}.html"
            view(folder / replay).save(folder / page, force=force)
            outcome = "a draw" if row["winner"] is None else f"player {row['winner']} wins"
            links.append(
                (
                    f"{row['player0']} against {row['player1']} on {row['map_first']}: {outcome}",
                    page,
                )
            )
    return links
