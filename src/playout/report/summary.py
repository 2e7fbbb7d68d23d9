"""A tournament's figures as plain values: what `--json` prints, and what tables and pages show."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from playout.microrts.arena.tournament import Tournament
from playout.runtime.statistics import CONFIDENCE


def summarise(result: Tournament) -> dict[str, Any]:
    standings = result.standings
    games = result.games
    bots = list(result.ratings)
    pace = _milliseconds_per_decision(games)
    forfeits = _forfeits(games)
    return {
        "games": len(games),
        "confidence": CONFIDENCE,
        "folder": str(result.folder) if result.folder else None,
        "maps": standings.maps,
        "bots": [
            {
                "name": bot,
                **standings.tally(bot).as_dict(),
                "elo": result.ratings[bot].elo,
                "elo_low": result.ratings[bot].low,
                "elo_high": result.ratings[bot].high,
                "elo_margin": result.ratings[bot].margin,
                "elo_exact": result.ratings[bot].is_exact,
                "tested": standings.tally(bot).tested_games > 0,
                "group": result.ratings[bot].group,
                "ms_per_decision": pace[bot],
                "against": _played({other: standings.tally(bot, other) for other in bots}),
                "by_map": _played(
                    {name: standings.tally(bot, map=name) for name in standings.maps}
                ),
            }
            for bot in bots
        ],
        "forfeits": forfeits,
        "test": result.verdict._asdict() if result.verdict else None,
    }


def _played(tallies: dict[str, Any]) -> dict[str, Any]:
    return {name: tally.as_dict() for name, tally in tallies.items() if tally.games}


def _milliseconds_per_decision(games: pa.Table) -> dict[str, float]:
    seats = pa.concat_tables(
        games.select([f"player{seat}", f"seconds{seat}", f"decisions{seat}"]).rename_columns(
            ["bot", "seconds", "decisions"]
        )
        for seat in (0, 1)
    )
    rows = seats.group_by("bot").aggregate([("seconds", "sum"), ("decisions", "sum")]).to_pylist()
    return {row["bot"]: 1000 * row["seconds_sum"] / max(row["decisions_sum"], 1) for row in rows}


def _forfeits(games: pa.Table) -> list[dict[str, Any]]:
    """For each pairing and side, how many games were forfeited, and one of the reasons."""
    lost = games.filter(pc.field("forfeit").is_valid())
    groups = lost.group_by(["player0", "player1", "winner"], use_threads=False)
    return [
        {
            "player0": row["player0"],
            "player1": row["player1"],
            "games": row["forfeit_count"],
            "reason": row["forfeit_first"],
        }
        for row in groups.aggregate([("forfeit", "count"), ("forfeit", "first")]).to_pylist()
    ]
