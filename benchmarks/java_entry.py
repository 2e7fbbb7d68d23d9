"""Whether an outside bot's games end here as they do in Java's own tournament class.

Run it as `python -m benchmarks.java_entry CLASS JAR`. Each game is played twice in Java, and is
compared only if both end alike. Against Java's rush, the bot takes both seats on each map.
"""

import argparse
import tempfile

import playout
from playout.microrts.bots.external.java_classpath import find_bot
from playout.microrts.bots.options import JavaOptions
from playout.microrts.formats import archive
from tests.java.competition import in_competition

MAPS = ["basesWorkers8x8", "NoWhereToRun9x8", "basesWorkers16x16A"]
WHOLE_GAME = 3000


def main(bot, jar, engine, rival, maps, ms):
    classpath = *find_bot(JavaOptions(bot, jar, engine)).classpath, archive.folder()  # for maps
    options = f"jar={jar},ms={ms}" + (f",engine={engine}" if engine else "")
    games = [(name, *seats) for name in maps for seats in [(bot, rival), (rival, bot)]]
    runs = []
    for _ in range(2):
        with tempfile.TemporaryDirectory() as folder:
            runs.append(in_competition([(*game, False, folder) for game in games], classpath, ms))
    repeated = same = 0
    for (name, *seats), first, second in zip(games, *runs, strict=True):
        ours = ending([f"java:bot={each},{options}" for each in seats], name)
        repeated += first == second
        same += first == second == ours
        print(f"{name}, seat {seats.index(bot)}: Java {first} and {second}, here {ours}")
    print(f"{bot}: Java repeats {repeated} of {len(games)} games, and {same} end the same here")


def ending(specs, name):
    """The winner, the last cycle, and -1 for no crash; or else the error."""
    try:
        result = playout.play(*specs, name, idle_cycles=WHOLE_GAME)
    except playout.InputError as error:
        return str(error)
    return -1 if result.winner is None else result.winner, result.cycles, -1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bot", help="its class")
    parser.add_argument("jar")
    parser.add_argument("--engine", help="by default, the fetched jar")
    parser.add_argument("--rival", default="ai.abstraction.WorkerRush", help="a class")
    parser.add_argument("--maps", nargs="+", default=MAPS)
    parser.add_argument("--ms", type=int, default=100, help="the time budget")
    main(**vars(parser.parse_args()))
