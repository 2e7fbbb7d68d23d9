"""The time of each thing that a user calls, and again with a job ten times the size."""

import argparse
import random
import socket
import statistics
import subprocess
import tempfile
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

import playout
from examples.own_bot import Brawler
from playout import Position, State, Unit, envs
from playout.microrts.formats import wire
from playout.report.tables import Table, markdown
from tests.support import command, served

SECONDS = 0.2  # for which a call is repeated
SCRATCH = tempfile.TemporaryDirectory()


def file(name, scale):
    return Path(SCRATCH.name, str(scale), name)


@cache
def crowd(scale):
    """A random 20x20 board with 40 units, or one with ten times the cells and the units."""
    side = round(20 * scale**0.5)
    rng = random.Random(scale)
    kinds = ["Resource", "Base", "Barracks", *["Worker"] * 4, "Light", "Heavy", "Ranged"]
    table = playout.load_table()
    units = []
    for index, cell in enumerate(rng.sample(range(side * side), 40 * scale)):
        kind = table[kinds[index % len(kinds)]]
        y, x = divmod(cell, side)
        player = -1 if kind.is_resource else int(x + y >= side)
        units.append(Unit(index, kind.name, player, x, y, kind.hp, 20 * kind.is_resource))
    return State(Position(side, side, "0" * side**2, (20, 20), tuple(units)))


@cache
def game(scale):
    """300 cycles on the smaller board, or 3000, with bases too strong to fall."""
    start = crowd(1).position()
    units = tuple(u._replace(hp=10**6) if u.type == "Base" else u for u in start.units)
    start = State(replace(start, units=units))
    return playout.play("random", "random", start, max_cycles=300 * scale).replay


@cache
def recordings(scale):
    bots = ["worker-rush", "random-biased"]
    folder = file("games", scale)
    playout.tournament(bots, None, "generated12x12-9", 10 * scale, out=folder, replays=True)
    return folder


def states(scale):
    """40 units on 20x20"""
    state = crowd(scale)
    for suffix in ("map", "xml", "json"):
        path = file(f"state.{suffix}", scale)
        yield f"`save_state`, .{suffix}", partial(playout.save_state, state, path)
        yield f"`load_state`, .{suffix}", partial(playout.load_state, path)
    yield "`generate_map`", partial(playout.generate_map, state.width, state.width)
    yield "`clone`", state.clone

    def fresh():
        twin = state.clone()
        twin.changed()
        return twin

    def all_orders():
        shown = fresh()
        return [shown.legal_orders(unit) for unit in shown.free_units(0)]

    yield "`units`", lambda: fresh().units()
    yield "`legal_orders` of one side", all_orders
    yield "`seen_by`", partial(state.seen_by, 0)
    for label, bot in (("own_bot.py", Brawler()), ("`light-rush`", "light-rush")):
        yield f"50 cycles of {label}", partial(playout.play, bot, "random", state, max_cycles=50)
    yield "`view` of a state", lambda: playout.view(state).save(file("state.html", scale))


def searches(scale):
    """a decision with 500 playouts and 40 units"""
    for name in ("naive-mcts", "lsi", "informed-mcts", "self-taught", "champion"):
        bot = playout.make_bot(name)
        yield f"`{name}`, by units", partial(bot.decide, crowd(scale), 0)
        bot = playout.make_bot(f"{name}:playouts={500 * scale}")
        yield f"`{name}`, by playouts", partial(bot.decide, crowd(1), 0)
    bot = playout.make_bot("naive-mcts")
    yield "`naive-mcts` under fog, by units", partial(bot.decide, crowd(scale).seen_by(0), 0)


def sockets(scale):
    """a state of 40 units, and its answer"""
    state = crowd(scale)
    with served("worker-rush") as port:
        for form in ("json", "xml"):
            channel = wire.Channel(socket.create_connection((wire.HOST, port)), 60)
            channel.receive()
            channel.send(b"utt", wire.encode_table(state.table, form))
            channel.receive()
            ask = partial(channel.send, b"getAction 0", wire.encode_state(state.position(), form))
            yield f"`serve`, {form}", lambda: (ask(), channel.receive())  # noqa: B023
            channel.close()


def replays(scale):
    """300 cycles of some 60 units"""
    replay = game(scale)
    for suffix in ("replay", "zip", "xml", "json"):
        path = file(f"game.{suffix}", scale)
        yield f"`save_replay`, .{suffix}", partial(playout.save_replay, replay, path)
        yield f"`load_replay`, .{suffix}", partial(playout.load_replay, path)
    yield "`verify`", replay.verify
    yield "`view`, .html", lambda: playout.view(replay).save(file("game.html", scale))
    yield "The same, with a model", partial(playout.view, replay, "worker-rush")
    yield "`view`, .gif", lambda: playout.view(replay).save(file("game.gif", scale))


def learning(scale):
    """20 games"""
    for features in ("fs2", "fs3", "neural"):
        load = partial(playout.load_dataset, recordings(scale), features)
        yield f"`load_dataset`, {features}", load
        folds = 1 if features == "neural" else 10
        yield f"`learn`, {features}, folds={folds}", partial(playout.learn, load(), folds=folds)
    data = playout.load_dataset(recordings(scale))
    path = file("model.safetensors", scale)
    yield "`learn`, fs2, with selection", partial(playout.learn, data, select=True)
    yield "`save_model`", partial(playout.save_model, playout.learn(data, folds=1).model, path)
    yield "`load_model`", partial(playout.load_model, path)


def environments(scale):
    """a step, with no actions, on 20x20"""
    makers = {
        "`MicroRTSVectorEnv`, by games (8)": lambda: envs.MicroRTSVectorEnv(
            8 * scale, map=crowd(1)
        ),
        "`MicroRTSVectorEnv`, by units": lambda: envs.MicroRTSVectorEnv(8, map=crowd(scale)),
        "`MobaVectorEnv`, by games (8)": lambda: envs.MobaVectorEnv(8 * scale),
    }
    for label, make in makers.items():
        env = make()
        env.reset(seed=0)
        yield label, partial(env.step, np.zeros(env.action_space.shape, np.int64))
    env = envs.MicroRTSParallelEnv(map=crowd(scale), max_cycles=10**8)
    env.reset(seed=0)
    waits = {agent: env.action_space(agent).sample() * 0 for agent in env.agents}
    yield "`MicroRTSParallelEnv`, by units", partial(env.step, waits)


def frames(scale):
    """`render()` of 16x16 after 1,000 cycles of random play, or of 50x50"""
    name = "basesWorkers16x16" if scale == 1 else "generated50x50-1"
    state = playout.play("random-biased", "random-biased", name, seed=1, max_cycles=1000).state
    adapter = envs.MicroRTSGridModeVecEnv(2, 0, map_paths=[state])
    yield "`MicroRTSGridModeVecEnv`, 640 pixels square", adapter.render
    env = envs.MicroRTSEnv("rgb_array", map=state)
    env.reset(seed=0)
    yield "`MicroRTSEnv`", env.render


def tournaments(scale):
    """1,600 games"""
    bots = ["worker-rush", "random-biased"]

    def cup(entrants, **options):
        return playout.tournament(entrants, out=tempfile.mkdtemp(dir=SCRATCH.name), **options)

    yield "`tournament`, saved", partial(cup, bots, games=100 * scale)
    yield "With replays, a tenth as many", partial(cup, bots, games=10 * scale, replays=True)
    yield (
        "Of own_bot.py, 2 games",
        partial(cup, [Brawler(), "random"], maps="generated8x8-9", games=scale),
    )
    result = cup(bots, games=100 * scale)
    yield "`load_results`", partial(playout.load_results, result.folder)
    yield "`export_csv`", partial(playout.export_csv, result.games, file("games.csv", scale))
    yield "`write_report`", lambda: playout.write_report(replace(result))
    many = {f"bot {index}": "random-biased" for index in range(round(10 * scale**0.5))}
    yield "`tournament`, by pairings (45)", partial(cup, many, max_cycles=100)
    crowded = cup(many, max_cycles=100)
    yield "`write_report`, by pairings (45)", lambda: playout.write_report(replace(crowded))


def training(scale):
    """one round, or 10 episodes"""
    budgets = {"rounds": 1, "roots": 256 * scale, "value_steps": 20_000 * scale, "episodes": 10}
    yield "`train`, the MOBA, 256 roots", partial(playout.train, playout.Moba(), **budgets)
    policy = playout.train(playout.Moba(), rounds=1, roots=64, value_steps=2000, episodes=2)
    yield "`evaluate`", partial(playout.evaluate, policy, playout.Moba(), episodes=10 * scale)
    seen = playout.Moba().observe(playout.Moba().reset(100 * scale, np.random.default_rng(0)))
    yield "`Policy.act`, 100 rows", partial(policy.act, seen)
    options = {"maps": "generated8x8-9", "generations": scale}
    yield "`tune`, one generation", partial(playout.tune, file("plans.json", scale), **options)


def commands(scale):
    """as above, in a new process"""
    playout.save_replay(game(scale), replay := file("game.replay", scale))
    playout.save_state(crowd(scale), board := file("state.xml", scale))
    for words in [
        ("list",),
        ("play", "light-rush", "random", "--map", board, "--max-cycles", 50),
        ("convert", board, file("state.json", scale)),
        ("verify", recordings(scale)),
        ("view", replay, "--out", file("game.html", scale)),
        ("learn", recordings(scale), "--out", file("model.safetensors", scale)),
        ("tournament", "worker-rush", "random-biased", "--games", 100 * scale),
    ]:
        run = partial(subprocess.run, command(*words), check=True, capture_output=True)
        yield f"`playout {words[0]}`", run


def seconds_of(call, is_warm):
    if not is_warm:
        call()
    times = []
    while sum(times) < SECONDS:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def spell(seconds):
    unit, size = next((u, s) for u, s in (("s", 1), ("ms", 1e-3), ("µs", 0)) if seconds >= s)
    return f"{float(f'{seconds / (size or 1e-6):.2g}'):g} {unit}"


def measure(part):
    small, large = ({name: seconds_of(call, by > 1) for name, call in part(by)} for by in (1, 10))
    rows = [
        [name, spell(small[name]), spell(large[name]), f"{large[name] / small[name]:.1f}"]
        for name in small
    ]
    title = f"{part.__name__.capitalize()}: {part.__doc__}"
    print(markdown(Table(title, ["Call", "Time", "At ten times", "Ratio"], rows)), flush=True)


PARTS = [
    states,
    searches,
    sockets,
    replays,
    learning,
    environments,
    frames,
    tournaments,
    training,
    commands,
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    by_name = {part.__name__: part for part in PARTS}
    parser.add_argument("parts", nargs="*", metavar="|".join(by_name))
    for name in parser.parse_args().parts or by_name:
        measure(by_name[name])
