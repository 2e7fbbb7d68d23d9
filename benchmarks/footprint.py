"""Start-up, compilation, learning and memory. Each is measured in a new process (Linux)."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import playout
from playout import Position, State, Unit


def peak_growth(work):
    """The seconds that `work` takes, and how far it raises resident memory, in MB."""

    def megabytes(field):
        lines = Path("/proc/self/status").read_text().splitlines()
        return next(int(line.split()[1]) / 1000 for line in lines if line.startswith(field))

    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    started = time.perf_counter()
    work()
    return f"{time.perf_counter() - started:.2f} s, {megabytes('VmHWM') - before:.0f} MB"


def learning():
    games = []
    orders = 0
    while orders < 1_300_000:
        map_name = ("basesWorkers16x16", "FourBasesWorkers12x12")[len(games) % 2]
        games.append(playout.play("random-biased", "random", map_name, len(games)).replay)
        orders += len(games[-1].orders)
    data = playout.load_dataset(games, "fs2").subset(slice(1_000_000))
    print(f"learning fs2 from {len(data):,} orders: {peak_growth(lambda: playout.learn(data))}")


def search(side, workers):
    rows = [("Base", 0), *[("Worker", 1 + index) for index in range(workers)]]
    units = [Unit(0, "Resource", -1, side // 2, side // 2, 1, 50)]
    for player in (0, 1):
        for name, place in rows:
            x, y = 2 * place % side, 2 * (2 * place // side)
            cell = (side - 1 - x, side - 1 - y) if player else (x, y)
            units.append(Unit(len(units), name, player, *cell, 10 if name == "Base" else 1))
    state = State(Position(side, side, "0" * side**2, (20, 20), tuple(units)))
    bot = playout.make_bot("naive-mcts:playouts=10000")
    print(
        f"10,000 playouts on {side}x{side}, {len(units)} units:",
        f"{peak_growth(lambda: bot.decide(state, 0))}",
    )


def many_games():
    bots = ["random-biased", "worker-rush"]
    games = 6250
    with tempfile.TemporaryDirectory() as folder:
        playout.write_report(playout.tournament(bots, out=Path(folder, "warm")))
        results = []
        saved = peak_growth(
            lambda: results.append(playout.tournament(bots, games=games, out=folder))
        )
        in_loop = sum(results[0].games[f"seconds{seat}"].to_numpy().sum() for seat in (0, 1))
        print(
            f"{len(results[0].games):,} games on all cores: {saved};",
            f"{in_loop:.2f} s in the game loop",
        )
        print("their report:", peak_growth(lambda: playout.write_report(results[0])))


def stopping():
    """From SIGINT to the end of the process, a few seconds into each run."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    runs = {
        "cheap bots": "random-biased worker-rush --games 1000000",
        "a long search": "naive-mcts:playouts=1000000000 lsi:playouts=1000000000",
        "a hanging Python bot": "passive python:bot=tests.microrts.arena.rogues.Rogue,fault=hang",
        "compiling": "random-biased worker-rush --games 1000000",
    }
    for label, arguments in runs.items():
        times = []
        for delay in (2.5, 3.5, 4.5, 5.5):
            with tempfile.TemporaryDirectory() as folder:
                cache = {"NUMBA_CACHE_DIR": folder} if label == "compiling" else {}
                command = [sys.executable, "-m", "playout", "tournament", *arguments.split()]
                with subprocess.Popen([*command, "--out", folder], env=os.environ | cache) as run:
                    time.sleep(delay)
                    run.send_signal(signal.SIGINT)
                    started = time.perf_counter()
                    with suppress(subprocess.TimeoutExpired):
                        run.wait(10)
                    run.kill()
                times.append(time.perf_counter() - started)
        print(f"Ctrl-C with {label}, slowest of {len(times)}: {max(times):.2f} s")


def replays():
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        replay = Path(folder, "game.replay")
        page = Path(folder, "game.html")
        for bots in [("random-biased", "random"), ("naive-mcts:playouts=20", "policy")]:
            games = (playout.play(*bots, "generated24x24-1", seed) for seed in range(1000))
            game = next(each for each in games if each.cycles == 3000)
            playout.save_replay(game.replay, replay)
            playout.view(replay).save(page)
            tab = browser.new_page()
            started = time.perf_counter()
            tab.goto(page.as_uri())
            print(
                f"3000 cycles of {' and '.join(bots)}, {len(game.replay.orders):,} orders:",
                f"{replay.stat().st_size / 1000:.1f} kB;",
                f"its page opens in {time.perf_counter() - started:.2f} s",
            )


def seconds(*arguments, **variables):
    started = time.perf_counter()
    command = [sys.executable, "-m", "playout", *arguments]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | variables)
    return time.perf_counter() - started


def start_up():
    rushes = ("play", "worker-rush", "light-rush")
    searches = ("play", "informed-mcts", "lsi")
    for arguments in (rushes, (*searches, "--max-cycles", "1")):
        with tempfile.TemporaryDirectory() as cache:
            cold = seconds(*arguments, NUMBA_CACHE_DIR=cache)
            print(
                f"{' '.join(arguments)}, from cold:",
                f"{cold:.1f} s",
            )
    for arguments in (rushes, ("--help",)):
        times = sorted(seconds(*arguments) for _ in range(7))
        print(f"{' '.join(arguments)}, median of 7: {times[3]:.2f} s")


PARTS = {
    "start-up": start_up,
    "learning": learning,
    "tournament": many_games,
    "stopping": stopping,
    "replays": replays,
    "small": lambda: search(16, 20),
    "large": lambda: search(128, 100),
}

if __name__ == "__main__":
    if sys.argv[1:]:
        PARTS[sys.argv[1]]()
    else:
        for part in PARTS:
            subprocess.run([sys.executable, __file__, part], check=True)
