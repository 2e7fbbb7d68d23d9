"""Scores beside those recorded from Java's bots, and informed MCTS against NaiveMCTS."""

import csv
import math
from collections import defaultdict

from peer import DATA

import playout

SPECS = {
    "RandomBiased": "random-biased",
    "NaiveMCTS": "naive-mcts",
    "AIM-WR": f"policy:model={DATA}/models/ActionInterdependenceModel-WR.xml",
}
SEARCHES = ("NaiveMCTS", "LSI")


def spec_of(name):
    return SPECS.get(name) or name.replace("Rush", "-rush").lower()


def beside_java():
    """z is the difference in standard errors, as if no game were drawn."""
    by_bot = defaultdict(list)
    for row in csv.DictReader((DATA / "expected" / "scores.csv").read_text().splitlines()):
        by_bot[row["bot"]].append(row)
    print(f"{'bot':14}{'opponent':14}{'Java':>7}{'games':>6}{'playout':>9}{'games':>6}{'z':>6}")
    for bot, rows in by_bot.items():
        opponents = {row["opponent"]: spec_of(row["opponent"]) for row in rows}
        result = playout.tournament(
            {"bot": spec_of(bot)}, opponents, games=3 if bot in SEARCHES else 50
        )
        for row in rows:
            ours = result.standings.tally("bot", row["opponent"])
            java = float(row["score"])
            games = int(row["games"])
            pooled = (ours.score * ours.games + java * games) / (ours.games + games)
            error = math.sqrt(pooled * (1 - pooled) * (1 / games + 1 / ours.games))
            z = (ours.score - java) / error if error else 0
            print(
                f"{bot:14}{row['opponent']:14}{java:7.3f}{games:6}{ours.score:9.3f}{ours.games:6}{z:6.1f}"
            )


if __name__ == "__main__":
    beside_java()
    tally = playout.tournament("informed-mcts", "naive-mcts", games=20).standings.tally(
        "informed-mcts"
    )
    print("informed-mcts against naive-mcts:", tally.as_dict())
