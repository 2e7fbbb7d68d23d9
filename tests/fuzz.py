"""Damaged files, specs and socket requests. Each must be taken, or refused with an InputError.

The tests try a few of each kind. `python -m tests.fuzz COUNT [KIND...]` tries more, within 4 GiB.
"""

import faulthandler
import gzip
import io
import json
import random
import resource
import socket
import sys
import tempfile
import zipfile
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import pyarrow.parquet as pq
import safetensors.numpy
from lxml import etree

import playout
from playout import InputError
from playout.microrts.bots.registry import BOTS
from playout.microrts.bots.service import Service, Session
from playout.microrts.formats import wire
from playout.microrts.formats.models import BUNDLED_MODELS
from playout.microrts.formats.replays import verify_game
from playout.microrts.policies.script.portfolio import BUNDLED_PLANS
from tests.support import DATA

STORED = Path(__file__).parent / "formats" / "stored"

NUMBERS = [0, -1, 1, 2, 7, 31, 129, 255, 2**15, 2**16, 10**9, 2**31, -(2**31), 2**32, 2**63, 10**25]
WORDS = ["", " ", "nan", "inf", "1e400", "1.5", "true", "Worker", "Resource", "é\u202e", "x" * 5000]
VALUES = [*NUMBERS, *WORDS, None, True, 0.5, 1e308, [], {}, [[]], [None], {"x": 1}, "DEEP"]


def in_bytes(data, rng):
    data, at = bytearray(data), rng.randrange(len(data))
    digits = [place for place in range(at, min(at + 99, len(data))) if chr(data[place]).isdigit()]
    if digits and rng.random() < 0.6:
        data[digits[0] : digits[0] + 1] = str(rng.choice(NUMBERS)).encode()
    else:
        copied = data[max(at - 40, 0) : at]
        data[at : at + 1] = rng.choice([b"", b"\xff", b"\0", b"\n", rng.randbytes(1), copied])
    return bytes(data[: rng.choice([None] * 9 + [at])])


def in_json(data, rng):
    """Replace, drop or repeat one value, at any depth."""
    root = holder = [json.loads(data)]
    key = 0
    while isinstance(inner := holder[key], list | dict) and inner and rng.random() < 0.9:
        holder, key = inner, rng.choice([*inner] if isinstance(inner, dict) else range(len(inner)))
    if holder is root or rng.random() < 0.7:
        is_number = isinstance(holder[key], int) and rng.random() < 0.7
        holder[key] = rng.choice(NUMBERS if is_number else VALUES)
    elif isinstance(holder, list) and rng.random() < 0.5:
        holder.append(holder[key])
    else:
        del holder[key]
    return json.dumps(root[0]).replace('"DEEP"', "[" * 9999 + "]" * 9999).encode()


def in_xml(data, rng):
    root = etree.fromstring(data)
    element, choice = rng.choice(list(root.iter())), rng.randrange(8)
    if choice < 5 and (names := element.keys()):
        element.set(name := rng.choice(names), str(rng.choice(NUMBERS * 2 + WORDS)))
        if choice == 0:
            del element.attrib[name]
    elif choice == 5 and element is not root:
        element.getparent().remove(element)
    elif choice == 6 and element is not root:
        element.addnext(etree.fromstring(etree.tostring(rng.choice(list(root.iter())))))
    else:
        element.text = str(rng.choice(NUMBERS + WORDS))
    return etree.tostring(root)


def in_arrays(arrays, rng):
    name = rng.choice(sorted(arrays))
    array = np.atleast_1d(arrays.pop(name)).copy()
    if rng.random() < 0.4 and array.size:
        odd = [np.nan, np.inf, -1, 0, 1e30] if array.dtype.kind == "f" else [0, 1, 127]
        array.flat[rng.randrange(array.size)] = rng.choice(odd)
        return arrays | {name: array}
    shapes = [array[:-1], array[:0], array.T, array[None], array.ravel(), array[..., :1], array * 0]
    others = [array.astype(kind) for kind in (bool, np.int64, np.float16)] + [np.array(1.0)]
    return arrays if rng.random() < 0.1 else arrays | {name: rng.choice(shapes + others).copy()}


def in_tensors(data, rng):
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["playout"]
    arrays = safetensors.numpy.load(data)
    if rng.random() < 0.5:
        header = in_json(header, rng).decode()
    else:
        arrays = in_arrays(arrays, rng)
    return safetensors.numpy.save(arrays, {"playout": header})


def in_npz(data, rng):
    np.savez(output := io.BytesIO(), **in_arrays(dict(np.load(io.BytesIO(data))), rng))
    return output.getvalue()


def in_replay(data, rng):
    header, orders = gzip.decompress(data).split(b"\n", 1)
    if rng.random() < 0.6:
        return gzip.compress(in_json(header, rng) + b"\n" + orders, 1)
    at = rng.randrange(len(orders))
    return gzip.compress(header + b"\n" + orders[:at] + rng.randbytes(1) + orders[at + 1 :], 1)


def in_zip(data, rng):
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        archive.writestr("a.xml", in_xml(zipfile.ZipFile(io.BytesIO(data)).read("trace.xml"), rng))
    return output.getvalue()


def in_parquet(data, rng):
    table = pq.read_table(io.BytesIO(data))
    settings = in_json(table.schema.metadata[b"playout"], rng)
    pq.write_table(table.replace_schema_metadata({"playout": settings}), output := io.BytesIO())
    return output.getvalue()


DAMAGE = {".json": in_json, ".xml": in_xml, ".safetensors": in_tensors, ".moba": in_tensors}
DAMAGE |= {".npz": in_npz, ".replay": in_replay, ".zip": in_zip, ".parquet": in_parquet}


@cache
def short_game():
    return playout.play("random", "random", max_cycles=35)


def play(bot="random", map="OneBaseWorker8x8", **options):
    return playout.play(bot, "light-rush", map, max_cycles=60, **options)


def save_mdp(path):
    np.savez(path, P=np.full((3, 2, 3), 1 / 3), R=np.ones((3, 2)), gamma=0.9, terminal=[0, 0, 1])


def save_policy(path):
    save_mdp(mdp := path.with_suffix(".npz"))
    playout.train(mdp, path.parent / "run", rounds=1, roots=4, value_steps=100, episodes=2)
    copy_of(path.parent / "run" / "policy.safetensors")(path)


def ask_policy(path):
    """About observations of the form that the file itself describes."""
    policy = playout.load_policy(path)
    assert policy.gamma is None or 0 <= policy.gamma <= 1
    seen = np.ones((2, len(policy.function.inputs.shift)))
    assert policy.act(seen).shape == policy.probabilities(seen).shape[:1] == (2,)
    assert policy.value(seen).shape == (2,)
    if policy.parts and policy.parts[0].key is not None:
        shapes = {part.key: part.shape * (part.first_class is None) for part in policy.parts}
        policy.act([{key: np.ones(shape) for key, shape in shapes.items()}])


def cup(path):
    """Play or resume a tournament in a file's folder."""
    options = {"out": path.parent, "max_cycles": 20, "workers": 1}
    return playout.tournament("random", "passive", "OneBaseWorker8x8", **options)


def save_results(path):
    """Without the thinking times, which would make each run's damage another."""
    table = cup(path).games
    for name in ("seconds0", "seconds1"):
        zeros = [np.zeros(len(table), np.float32)]
        table = table.set_column(table.column_names.index(name), name, zeros)
    pq.write_table(table, path)


def copy_of(source):
    return lambda path: path.write_bytes(source.read_bytes())


def saver(save, thing):
    return lambda path: save(thing(), path)


_STATE = [lambda path: play(map=path), lambda path: play("champion:playouts=2", path)]
_GAME = saver(playout.save_replay, short_game), [verify_game, playout.load_dataset, playout.view]
_MODEL = [lambda path: play(f"policy:model={path}")]
# By a file's name: how to write a sound one, and what reads it.
FILES = {
    "a.map": (saver(playout.save_state, lambda: playout.load_state("basesWorkers8x8")), _STATE),
    **dict.fromkeys(
        ["state.xml", "state.json"], (saver(playout.save_state, lambda: short_game().state), _STATE)
    ),
    **dict.fromkeys(
        ["table.xml", "table.json"],
        (
            saver(playout.save_table, playout.load_table),
            [lambda path: play(table=path), lambda path: play("champion:playouts=2", table=path)],
        ),
    ),
    **dict.fromkeys(["game.xml", "game.json", "game.zip", "game.replay"], _GAME),
    "game.moba": (
        saver(playout.save_replay, lambda: next(playout.duel(games=1).replays())),
        [verify_game],
    ),
    "model.safetensors": (copy_of(BUNDLED_MODELS["worker-rush"]), _MODEL),
    "neural.safetensors": (
        copy_of(BUNDLED_MODELS["self-taught"]),
        [lambda path: play(f"self-taught:playouts=2,model={path}")],
    ),
    "policy.safetensors": (save_policy, [lambda path: playout.load_policy(path).act([0, 2])]),
    "policy-2.safetensors": (copy_of(STORED / "policy-2.safetensors"), [ask_policy]),
    "mdp.npz": (save_mdp, [playout.load_simulator]),
    "plans.json": (
        copy_of(BUNDLED_PLANS["champion"]),
        [lambda path: play(f"champion:playouts=2,plans={path}")],
    ),
    "settings.json": (cup, [cup]),
    "results.parquet": (save_results, [playout.load_results, cup]),
}
if DATA.is_dir():
    FILES["java.xml"] = copy_of(DATA / "models" / "ActionInterdependenceModel-WR.xml"), _MODEL


def is_refused(read, *given):
    try:
        read(*given)
    except InputError:
        return True
    except BaseException as error:
        error.add_note(f"It was given {given!r:.2000}")
        raise
    return False


def fuzz_file(name, folder, count, rng):
    """Yields whether each damaged file was refused."""
    (save, readers), path = FILES[name], Path(folder, name)
    save(path)
    sound = path.read_bytes()
    assert not any(is_refused(read, path) for read in readers)
    for _ in range(count):
        damage = DAMAGE.get(path.suffix, in_bytes) if rng.random() < 0.7 else in_bytes
        path.write_bytes(damage(sound, rng))
        yield max([is_refused(read, path) for read in readers])


def odd_values(kind, rng):
    """Mostly the ends of what an option allows."""
    ends = [getattr(kind, end, None) for end in ("ge", "le")] + [*getattr(kind, "values", ())]
    ends = [each for each in ends if each is not None] + [5e-324] * hasattr(kind, "gt")
    return ends if ends and rng.random() < 0.7 else NUMBERS + WORDS


def fuzz_specs(count, rng):
    names = [name for name, kind in BOTS.items() if "playouts" in kind.schema.__struct_fields__]
    for _ in range(count):
        name = rng.choice(names)
        fields = msgspec.inspect.type_info(BOTS[name].schema).fields
        chosen = rng.sample([each for each in fields if each.name != "playouts"], rng.randint(1, 2))
        given = (f"{each.name}={rng.choice(odd_values(each.type, rng))}" for each in chosen)
        yield is_refused(play, f"{name}:playouts=3,{','.join(given)}")


def fuzz_server(count, rng):
    service, state = Service("informed-mcts:playouts=3"), short_game().state
    with socket.create_server((wire.HOST, 0)) as listener:
        for _ in range(count):
            form = rng.choice(["json", "xml"])
            table, shown = (
                wire.encode_table(state.table, form),
                wire.encode_state(state.position(), form),
            )
            lines = [b"budget 100 0", b"utt", table, b"preGameAnalysis 5", shown]
            lines += [b"getAction 0", shown, b"getAction 0", shown, b"gameOver 1"]
            at = rng.choice([2, 4, 6, 8, rng.randrange(len(lines))])
            is_payload = len(lines[at]) > 100 and rng.random() < 0.7
            lines[at] = (DAMAGE[f".{form}"] if is_payload else in_bytes)(lines[at], rng)
            with socket.create_connection(listener.getsockname()) as client:
                client.sendall(b"\n".join(lines) + b"\n")
                client.shutdown(socket.SHUT_WR)
                yield is_refused(Session(service, listener.accept()[0]).attend)


def fuzz(kind, folder, count, seed=0):
    others, rng = {"specs": fuzz_specs, "server": fuzz_server}, random.Random(seed)
    return others[kind](count, rng) if kind in others else fuzz_file(kind, folder, count, rng)


KINDS = [*FILES, "specs", "server"]

if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (2**32, 2**32))
    for kind in sys.argv[2:] or KINDS:
        with tempfile.TemporaryDirectory() as folder:
            refused = 0
            for outcome in fuzz(kind, folder, int(sys.argv[1]), seed=1):
                faulthandler.dump_traceback_later(60, exit=True)
                refused += outcome
            print(f"{kind}: {refused} of {sys.argv[1]} refused", flush=True)
