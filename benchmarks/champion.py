"""The champion's matches. Run it as `python -m benchmarks.champion MATCH`; it resumes."""

import argparse
import subprocess
import time
from pathlib import Path

import playout
from playout.microrts.arena.scores import Tally
from playout.microrts.bots.external.java_classpath import JAVA_BOTS
from playout.microrts.formats.maps import COMPETITION_MAPS
from playout.microrts.formats.plans import read_plans, write_plans
from playout.microrts.policies.script.portfolio import BUNDLED_PLANS
from playout.report.tables import Table, markdown, record_text, score_text
from tests.java.test_java_players import RIVALS, in_java
from tests.support import command


def java(*names):
    return {name: f"java:bot={name}" for name in names}


WINNERS = java("coac", "mayari")
RUSHES = {f"{kind}-rush": f"{kind}-rush" for kind in ("worker", "light", "heavy", "ranged")}
SMALL = dict(list(COMPETITION_MAPS.items())[:5])
SIZES = ["8x8", "10x10", "12x12", "16x12", "16x16", "20x20", "24x24", "32x32"]
UNSEEN = {f"generated{size}-{seed}": 6000 for seed, size in enumerate(SIZES, 201)}
# The champion's milliseconds, its opponents, the maps with their limits, and games for each seat.
MATCHES = {
    "winners": (100, WINNERS, COMPETITION_MAPS, 2),
    "unseen": (10, WINNERS, UNSEEN, 1),
    "rushes": (10, RUSHES, COMPETITION_MAPS, 2),
    "others": (10, java("tiamat", "droplet", "izanagi", "mixed-bot", "guided-rojo"), SMALL, 1),
}


class OnTheClock:
    """The champion forfeits above 120 ms. Its opponents do not, as a cold JVM can take longer."""

    always_decides = True

    def __init__(self, ms):
        self.bot = playout.make_bot(f"champion:ms={ms}")

    def reset(self, seed):
        self.bot.load_kernels()
        self.bot.reset(seed)

    def decide(self, state, player):
        started = time.monotonic()
        orders = self.bot.decide(state, player)
        if (ms := 1000 * (time.monotonic() - started)) > 120:
            raise TimeoutError(f"it took {ms:.0f} ms")
        return orders


def play_match(name, out, table, workers):
    ms, opponents, maps, games = MATCHES[name]
    tallies = {}
    forfeits = []
    for index, (where, cycles) in enumerate(maps.items()):
        result = playout.tournament(
            {"champion": OnTheClock(ms)},
            opponents,
            where,
            games,
            out=out / f"{name}-{table}" / str(index),
            replays=True,
            table=table,
            max_cycles=cycles,
            idle_cycles=cycles,
            workers=workers,
        )
        tallies[where] = [result.standings.tally("champion", each) for each in opponents]
        forfeits += [row for row in result.games.to_pylist() if row["forfeit"]]
    totals = [sum(column, Tally()) for column in zip(*tallies.values(), strict=True)]
    rows = [[where, *(record_text(t.as_dict()) for t in row)] for where, row in tallies.items()]
    rows.append(["Score", *(score_text(total.as_dict()) for total in totals)])
    print(markdown(Table(f"{name}, at {ms} ms", ["Map", *opponents], rows)))
    for row in forfeits:
        print("Forfeit:", *(row[key] for key in ("map", "player0", "player1", "forfeit")))


def weigh_parts(out, workers):
    """Sequential tests of the whole champion against itself with one part taken away."""
    plans = read_plans(BUNDLED_PLANS["champion"])
    plain = {name: {k: v for k, v in plan.items() if "." not in k} for name, plan in plans.items()}
    write_plans(out / "plain.json", plain)
    write_plans(out / "one.json", dict([next(iter(plans.items()))]))
    whole = "champion:playouts=200"
    unseen = list(UNSEEN)[:3]
    for part, (options, maps, table) in {
        "tactics": ("tactics=false", [*SMALL, *unseen], 1),
        "race": (f"variants=0,plans={out / 'one.json'}", [*SMALL, *unseen], 1),
        "styles": (f"plans={out / 'plain.json'}", [*SMALL, *unseen], 1),
        "variants": ("variants=0", unseen, 2),  # they are for what it was not tuned on
    }.items():
        result = playout.tournament(
            {"whole": whole, "less": f"{whole},{options}"},
            maps=maps,
            games=20,
            table=table,
            out=out / "parts" / part,
            sprt=playout.Sprt(0, 100),
            workers=workers,
        )
        tally = result.standings.tally("whole")
        print(part, result.verdict.accepted, score_text(tally.as_dict()), tally.games, flush=True)


def time_in_java():
    """Whole games in Java, against a new server each, with the answers timed there."""
    for spec, where in [("champion", "basesWorkers16x16A"), ("champion:ms=100", "DoubleGame24x24")]:
        serve = command("serve", spec, "--port", 0)
        with subprocess.Popen(serve, stderr=subprocess.PIPE) as server:
            port = int(server.stderr.readline().rpartition(b":")[2])
            (end,) = in_java([(where, f"json:{port}", JAVA_BOTS["coac"][0], "timed")], RIVALS)
            server.kill()
        winner, cycles, first, slowest = map(float, end.split()[:4])
        print(f"{spec} on {where}: player {winner:.0f} wins in cycle {cycles:.0f};", end=" ")
        print(f"its first answer took {first:.0f} ms, and its slowest {slowest:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("match", choices=[*MATCHES, "parts", "served"])
    parser.add_argument("--out", type=Path, default=Path("runs/champion"))
    parser.add_argument("--table", type=int, default=1)
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    if given.match == "parts":
        weigh_parts(given.out, given.workers)
    elif given.match == "served":
        time_in_java()
    else:
        play_match(given.match, given.out, given.table, given.workers)
