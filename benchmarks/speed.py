"""Playouts and games a second, beside Java's microRTS. Run it on an otherwise idle machine."""

import argparse
import statistics
import time

from peer import DATA, java

import playout
from playout.microrts.formats.maps import PAPER_MAPS

POSITIONS = sorted((DATA / "positions").glob("*.json"))
MODEL = DATA / "models" / "ActionInterdependenceModel-WR.xml"
SEARCHES = {
    "NaiveMCTS": "naive-mcts",
    "LSI": "lsi",
    "INMCTS": f"informed-mcts:tree={MODEL},rollout={MODEL}",
}
RUSHES = {f"{name}Rush": f"{name.lower()}-rush" for name in ("Worker", "Light", "Heavy", "Ranged")}
JAVA_SECONDS = 4  # for each position, after as long again to warm up: 24 s in all
JAVA_ROUNDS = 130  # of 64 games; about 25 s, of which the last tenth is timed
SCRIPT_MAP = "basesWorkers16x16"
SCRIPT_GAMES = 400  # in a run
SCRIPT_RUNS = 5


def playouts_per_second(spec, position, seconds=1.5):
    """Every decision starts with no odds cached, so that repeating a position gains nothing."""
    bot = playout.make_bot(spec)
    state = playout.load_state(position)
    elapsed = 0
    playouts = 0
    while elapsed < seconds:
        bot._space.forget()
        started = time.perf_counter()
        bot.decide(state, 0)
        elapsed += time.perf_counter() - started
        playouts += bot.playouts
    return playouts / elapsed


def searches():
    for name, spec in SEARCHES.items():
        print(f"\n{name:22}{'Java':>10}{'playout':>10}{'times':>8}")
        lines = java("speed", name, JAVA_SECONDS, *POSITIONS)
        ratios = []
        for position, line in zip(POSITIONS, lines, strict=True):
            theirs = float(line.split()[-1])
            ours = playouts_per_second(spec, position)
            ratios.append(ours / theirs)
            print(f"{position.stem:22}{theirs:10,.0f}{ours:10,.0f}{ratios[-1]:8.1f}")
        print(f"{'geometric mean':42}{statistics.geometric_mean(ratios):8.1f}")


def networks():
    """The microseconds of a playout, with networks in ever more places."""
    guided = "informed-mcts:tree=self-taught"
    print(f"\n{'':52}", *(each.stem for each in POSITIONS))
    for spec in ("informed-mcts", guided, f"{guided},rollout=self-taught", "self-taught"):
        costs = (1e6 / playouts_per_second(spec, each, 0.5) for each in POSITIONS)
        print(f"{spec:52}", *(f"{each:.1f}" for each in costs))


def timed(function):
    function()
    started = time.perf_counter()
    return function() / (time.perf_counter() - started)


def games():
    """All 128 games between rushes on the paper's maps, and random games, which never repeat."""
    rows = []
    for name in RUSHES:
        lines = java("games", name, ",".join(RUSHES), JAVA_ROUNDS)
        rows += [line.split(",") for line in lines[-len(lines) // 10 :]]
    theirs = len(rows) / sum(float(row[-1]) for row in rows)
    specs = list(RUSHES.values())

    def one_by_one():
        return len(
            [
                playout.play(a, b, m)
                for _ in range(10)
                for m in PAPER_MAPS
                for a in specs
                for b in specs
            ]
        )

    def together(workers, bots=specs, count=100):
        """Under two names each, so that a rush meets itself as often as it meets any other."""
        others = {f"{spec} again": spec for spec in bots}
        return timed(
            lambda: len(playout.tournament(bots, others, games=count, workers=workers).games)
        )

    print(f"\n{'Games a second':42}{'':>10}{'times':>8}\n{'Java':42}{theirs:10,.0f}")
    one = together(1)
    singly = timed(one_by_one)
    print(f"{'tournament, one thread':42}{one:10,.0f}{one / theirs:8.1f}")
    print(f"{'play(), with its replay':42}{singly:10,.0f}{singly / theirs:8.1f}")
    for label, options in [
        ("rushes", (specs, 100)),
        ("searches", (["naive-mcts:playouts=100"], 2)),
    ]:
        print(
            f"two threads over one, {label:30}{together(2, *options) / together(1, *options):8.2f}"
        )


def cycles_per_second(spec, opponents, games):
    """In a tournament on one thread, by processor time."""
    playout.tournament(spec, opponents, SCRIPT_MAP, workers=1)
    started = time.process_time()
    result = playout.tournament(spec, opponents, SCRIPT_MAP, games, workers=1)
    return sum(result.games["cycles"].to_pylist()) / (time.process_time() - started)


def script():
    """The cycles a second of `script`, as the median and span of some runs."""
    for label, opponents in [("the rushes", [*RUSHES.values()]), ("plan 2", ["script:plan=2"])]:
        games = SCRIPT_GAMES // (2 * len(opponents))
        rates = sorted(cycles_per_second("script", opponents, games) for _ in range(SCRIPT_RUNS))
        median = statistics.median(rates)
        print(f"script against {label:12}{median:12,.0f} ({rates[0]:,.0f} to {rates[-1]:,.0f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = {"searches": searches, "networks": networks, "games": games, "script": script}
    parser.add_argument("part", nargs="?", choices=parts)
    chosen = parser.parse_args().part
    for name in [chosen] if chosen else parts:
        parts[name]()
