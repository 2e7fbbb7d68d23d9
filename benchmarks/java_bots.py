"""CoacAI against Mayari on our engine and in Java's. Run it as `python -m benchmarks.java_bots`."""

import argparse

import numpy as np

import playout
from playout.microrts.bots.external.java_classpath import JAVA_BOTS
from tests.java.test_java_players import RIVALS, WHOLE, ending, in_java

MAPS = ["basesWorkers8x8A", "FourBasesWorkers8x8", "NoWhereToRun9x8", "basesWorkers16x16A"]
MAPS += ["TwoBasesBarracks16x16", "DoubleGame24x24"]
SEATINGS = [("coac", "mayari"), ("mayari", "coac")]


def figures(ends, first):
    """[game, 2]: CoacAI's score, and the game's length."""
    winners, cycles = np.array([end.split()[:2] for end in ends], int).T
    return np.stack([np.where(winners < 0, 0.5, winners == (first != "coac")), cycles], axis=1)


def main(count):
    cells = [(name, *seating) for name in MAPS for seating in SEATINGS]
    games = [(name, JAVA_BOTS[a][0], JAVA_BOTS[b][0], "clear") for name, a, b in cells]
    ends, rows = in_java(games * count, RIVALS), []
    print(f"{'':32}{'score: Java':>12}{'ours':>6}{'z':>6}{'cycles: Java':>14}{'ours':>6}{'z':>6}")
    for index, (name, *bots) in enumerate(cells):
        specs = [f"java:bot={bot}" for bot in bots]
        ours = [ending(playout.play(*specs, name, **WHOLE)) for _ in range(count)]
        both = [figures(each, bots[0]) for each in (ends[index :: len(cells)], ours)]
        rows.append((*np.mean(both, axis=1), np.var(both, axis=1, ddof=1).sum(axis=0) / count))
        show(f"{name}, {bots[0]} first", *rows[-1])
    theirs, ours, variance = np.mean(rows, axis=0)
    show(f"all {count * len(cells)} games of each", theirs, ours, variance / len(cells))


def show(label, theirs, ours, variance):
    z = (ours - theirs) / np.maximum(variance, 1e-12) ** 0.5
    scores = f"{theirs[0]:8.2f}{ours[0]:6.2f}{z[0]:6.1f}"
    print(f"{label:36}{scores}{theirs[1]:14.0f}{ours[1]:6.0f}{z[1]:6.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=20, help="for each map and seating")
    main(parser.parse_args().games)
