"""What many tests share: the reference data, small boards, and random maps and tables."""

import os
import random
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from playout import Position, State, Unit, UnitTable, UnitType, load_table
from playout.microrts.bots.server import Server
from playout.microrts.bots.service import Service
from playout.microrts.formats import archive

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("PLAYOUT_DATA", ROOT.parent / "shared" / "microrts"))
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason=f"no microRTS reference data at {DATA}")
needs_java = pytest.mark.skipif(
    not (archive.is_fetched() and shutil.which("java")), reason="needs Java, and `playout fetch`"
)

RUSHES = ["worker-rush", "light-rush", "heavy-rush", "ranged-rush"]


def spec_of(java_name):
    names = {"RandomBiased": "random-biased", "NaiveMCTS": "naive-mcts"}
    names["AIM-WR"] = f"policy:model={DATA}/models/ActionInterdependenceModel-WR.xml"
    return names.get(java_name) or java_name.replace("Rush", "-rush").lower()


def board(*units, size=(6, 6), stocks=(5, 5), walls=(), table=1, conflicts=None, seed=0):
    """A state from (type, player, x, y[, resources[, hp]]). IDs count from 0."""
    table = load_table(table, conflicts)
    made = [
        Unit(index, name, player, x, y, rest[1] if rest[1:] else table[name].hp, *rest[:1])
        for index, (name, player, x, y, *rest) in enumerate(units)
    ]
    cells = ((x, y) in walls for y in range(size[1]) for x in range(size[0]))
    terrain = "".join("01"[is_wall] for is_wall in cells)
    return State(Position(*size, terrain, stocks, tuple(made)), table, seed)


def random_table(rng, deterministic=True):
    """The standard names with other numbers, and up to three more types."""
    extras = [UnitType(f"Extra{index}") for index in range(rng.randrange(4))]
    types = [*load_table(1).types, *extras]
    owned = [each.name for each in types[1:]]
    for index, each in enumerate(types[1:], 1):
        damage = rng.randint(0, 4)
        numbers = {
            name: rng.randint(0, 14) for name in ("move_time", "attack_time", "harvest_time")
        }
        numbers |= {"cost": rng.randint(0, 4), "hp": rng.randint(1, 5), "min_damage": damage}
        numbers |= {"max_damage": damage + (0 if deterministic else rng.randrange(3))}
        numbers |= {
            "produce_time": rng.choice([1, 3, 20, 64, 70]),
            "harvest_amount": rng.randint(1, 3),
        }
        numbers["attack_range"] = rng.choice([0, 1, 1, 1, 2, 3, 5])
        if each in extras or rng.random() < 0.15:
            flags = ("is_stockpile", "can_harvest", "can_move", "can_attack")
            numbers |= {flag: rng.random() < 0.6 for flag in flags}
            numbers["produces"] = tuple(rng.sample(owned, rng.randrange(5)))
        types[index] = replace(each, **numbers)
    return UnitTable(tuple(types), rng.choice([1, 3] if deterministic else [1, 2, 3]))


def random_position(rng, table, size=None, density=None):
    width, height = size or (rng.randint(4, 13), rng.randint(4, 13))
    cells = [(x, y) for y in range(height) for x in range(width)]
    walls = set(rng.sample(cells, rng.randrange(len(cells) // 5)))
    open_cells = [cell for cell in cells if cell not in walls]
    count = max(2, int(len(open_cells) * (density or rng.choice([0.1, 0.3, 0.7]))))
    ids = rng.sample(range(2**40), count)
    units = []
    for index, (x, y) in enumerate(rng.sample(open_cells, count)):
        if index > 1 and rng.random() < 0.2:
            units.append(Unit(ids[index], "Resource", -1, x, y, 1, rng.randint(1, 4)))
        else:
            kind = rng.choice([*table.types[1:], table["Worker"]])
            units.append(Unit(ids[index], kind.name, index % 2, x, y, rng.randint(1, kind.hp)))
    terrain = "".join("01"[cell in walls] for cell in cells)
    return Position(width, height, terrain, (rng.randrange(15), rng.randrange(15)), tuple(units))


def random_state(seed, deterministic=True, **shape):
    rng = random.Random(seed)
    table = random_table(rng, deterministic)
    return State(random_position(rng, table, **shape), table, seed)


def command(*arguments):
    return [sys.executable, "-m", "playout", *map(str, arguments)]


def run_cli(*arguments, cwd=ROOT, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, cwd=cwd, **options)


def java(program, *arguments, jars=()):
    """The lines that one of the programs in tests/java prints."""
    path = os.pathsep.join(str(archive.fetched_file(jar)) for jar in ("microrts.jar", *jars))
    source = ROOT / "tests" / "java" / f"{program}.java"
    words = ["java", "-cp", path, source, *map(str, arguments)]
    return subprocess.check_output(words, text=True).splitlines()


@contextmanager
def served(spec, **options):
    """The port at which a bot is served meanwhile."""
    with Server(Service(spec, **options), port=0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
