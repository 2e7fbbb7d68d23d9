import gzip
import json
import os
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

import playout
from playout import InputError, MismatchError
from playout.microrts.formats import wire
from playout.microrts.formats.replays import find_games, verify_game
from tests.fuzz import KINDS, fuzz
from tests.support import DATA, board, needs_data, random_state

MAP = """playout-map 1
stock 5 3   // a comment

. . # .
....
....
#...

resource 0 0 resources=9
Worker 1, 1 player=0
BASE 3 3 player = 1 hp=4
"""


def write(path, data):
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


@pytest.mark.parametrize(
    "text", [MAP, "\ufeff" + MAP.replace("\n", " \r\n"), ("\ufeff" + MAP).encode("utf-16-be")]
)
def test_a_typed_map(tmp_path, text):
    state = playout.load_state(write(tmp_path / "mine.map", text))
    assert (state.stocks, state.setting.terrain) == ((5, 3), "0010000000001000")
    assert [unit[1:] for unit in state.units()] == [
        ("Resource", -1, 0, 0, 1, 9),
        ("Worker", 0, 1, 1, 1, 0),
        ("Base", 1, 3, 3, 4, 0),
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("playout-map 1", "", "starts with"),
        ("map 1", "map 2", "version 2"),
        ("#...", "#..", "line 7: the row has 3 cells"),
        ("#...", "#.x.", "holds 'x'"),
        ("stock 5 3", "", "stock 5 5"),
        ("Worker", "Wrker", "line 10: .*did you mean 'Worker'"),
        (" player=0", "", "needs player="),
        ("hp=4", "hp=4 hp=5", "twice"),
        ("3 3", "2 0", "is a wall"),
        ("3 3", "3", "line 11: expected"),
    ],
)
def test_a_mistake_in_a_typed_map_is_named(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=rf"mine\.map: .*{cause}"):
        playout.load_state(write(tmp_path / "mine.map", MAP.replace(old, new)))


@pytest.mark.parametrize("suffix", ["xml", "json"])
@pytest.mark.parametrize("seed", range(5))
def test_states_and_tables_round_trip(tmp_path, suffix, seed):
    state = playout.play("random", "random", random_state(seed), max_cycles=33).state
    playout.save_table(state.table, table := tmp_path / f"table.{suffix}")
    playout.save_state(state, path := tmp_path / f"state.{suffix}")
    assert playout.load_table(table) == state.table
    assert playout.load_state(path, table).position() == replace(state.position(), cancellations=0)


def test_a_map_survives_every_format(tmp_path):
    path = first = write(tmp_path / "first.map", MAP)
    for name in ("a.xml", "b.json", "c.txt"):
        playout.convert(path, path := tmp_path / name)
        assert playout.load_state(path).position() == playout.load_state(first).position()


def test_a_state_is_not_saved_as_a_map_with_loss(tmp_path, games):
    state = playout.play("random", "random", max_cycles=5).state
    with pytest.raises(InputError, match="running orders"):
        playout.save_state(state, tmp_path / "state.map")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_or_device_is_not_replaced_by_a_file(tmp_path, model):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(InputError, match="cannot be written"):
        playout.save_model(model, pipe)
    assert pipe.is_fifo()


def test_arguments_of_other_kinds(tmp_path):
    assert playout.load_table(np.int64(2)) == playout.load_table(2)
    with pytest.raises(InputError, match="expected a replay"):
        playout.save_replay(playout.load_state("basesWorkers8x8"), tmp_path / "a.replay")
    with pytest.raises(InputError, match="too long"):
        playout.load_policy("a" * 5000)


def test_xml_as_people_have_it(tmp_path):
    playout.convert(write(tmp_path / "a.map", MAP), clean := tmp_path / "clean.xml")
    text, terrain = clean.read_text(), "0010000000001000"
    variants = [
        text.replace(terrain, "A2BA9BA3").encode(),
        text.replace(terrain, "\n0010\n0000 0000<!-- a wall: -->\t1000").encode(),
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
        text.replace('"Worker"', "'worker'").encode(),
    ]
    for variant in variants:
        state = playout.load_state(write(tmp_path / "Odd (é, 1).XML", variant))
        assert state.position() == playout.load_state(clean).position()
    with pytest.raises(InputError, match="999999999 cells"):
        playout.load_state(write(tmp_path / "long.xml", text.replace(terrain, "A999999999")))


def test_json_as_people_have_it(tmp_path, games):
    playout.save_replay(games[0], path := tmp_path / "game.json")
    text = json.dumps(json.loads(path.read_text()), indent=1, sort_keys=True)
    shouting = text.replace('"type": "Worker"', '"type": "WORKER"')
    for variant in (text.encode("utf-8-sig"), text.encode("utf-16"), shouting):
        assert playout.load_replay(write(path, variant)).end == games[0].end
    with pytest.raises(InputError, match=r"not valid JSON: trailing comma .*\(line 3\)"):
        playout.load_state(write(path, '{\n"width": 3,\n}'))


def test_an_xml_file_cannot_pull_in_another(tmp_path):
    playout.convert(write(tmp_path / "a.map", MAP), path := tmp_path / "map.xml")
    other = write(tmp_path / "terrain.txt", "0010000000001000")
    head = f'<!DOCTYPE x [<!ENTITY e SYSTEM "{other.as_uri()}">]>'
    with pytest.raises(InputError, match="0 cells"):
        playout.load_state(write(path, head + path.read_text().replace(other.read_text(), "&e;")))


def test_any_name_of_a_unit_type_survives_xml(tmp_path):
    name, table = """<a b="é'/>  &amp;""", playout.load_table()
    table = replace(table, types=(*table.types, playout.UnitType(name)))
    state = board((name, 0, 0, 0), ("Worker", 1, 3, 3), table=table)
    game = playout.play("passive", "passive", state, max_cycles=2).replay
    playout.save_replay(game, tmp_path / "a.xml")
    assert playout.load_replay(tmp_path / "a.xml").end == game.end
    assert wire.decode_table(wire.encode_table(table, "xml")) == table
    playout.save_replay(game, path := tmp_path / "a.json")
    write(path, path.read_bytes().replace(b'"type":"Worker"', rb'"type":"\u0001"'))
    with pytest.raises(InputError, match="XML cannot hold"):
        playout.convert(path, tmp_path / "b.xml")


def test_a_game_survives_every_format(tmp_path, games):
    playout.save_replay(games[1], path := tmp_path / "first.replay")
    loaded = playout.load_replay(path)
    assert (loaded.bots, loaded.seed, loaded.map) == (
        ("random-biased", "light-rush"),
        1,
        games[1].map,
    )
    for name in ("a.zip", "b.json", "c.xml", "d.replay"):
        playout.convert(path, path := tmp_path / name)
        loaded = playout.load_replay(path)
        assert loaded.orders.tolist() == games[1].orders.tolist()
        assert (loaded.start, loaded.end, loaded.table) == (
            games[1].start,
            games[1].end,
            games[1].table,
        )


def test_a_game_with_random_rules_replays_from_its_seed_but_not_from_a_trace(tmp_path):
    replay = playout.play("random-biased", "worker-rush", seed=3, table=3, conflicts=2).replay
    playout.save_replay(replay, tmp_path / "a.replay")
    verify_game(tmp_path / "a.replay")
    with pytest.raises(MismatchError):
        replace(replay, seed=4).verify()
    playout.convert(tmp_path / "a.replay", tmp_path / "a.zip")
    playout.convert(tmp_path / "a.zip", tmp_path / "a.json")
    with pytest.raises(InputError, match="cannot be re-simulated"):
        verify_game(tmp_path / "a.json")


def test_a_game_from_the_middle_replays(tmp_path):
    middle = playout.play(
        "random", "random", "FourBasesWorkers8x8", conflicts=3, max_cycles=133
    ).state
    playout.save_replay(playout.play("random", "light-rush", middle).replay, tmp_path / "a.replay")
    verify_game(tmp_path / "a.replay")


def test_a_long_game_makes_a_small_file(tmp_path):
    replay = playout.play("random-biased", "random-biased", "basesWorkers16x16").replay
    playout.save_replay(replay, tmp_path / "a.replay")
    assert replay.cycles > 2000
    assert (tmp_path / "a.replay").stat().st_size < 30_000


def test_a_difference_is_named_by_cycle_and_unit(tmp_path, games):
    playout.save_replay(games[0], path := tmp_path / "game.json")
    trace = json.loads(path.read_text())
    unit = trace["entries"][5]["pgs"]["units"][2]
    unit["hitpoints"] -= 1
    where = rf"game\.json: cycle {trace['entries'][5]['time']}: unit {unit['ID']} is"
    with pytest.raises(MismatchError, match=where):
        verify_game(write(path, json.dumps(trace)))


def test_a_newer_format_is_refused_by_name(tmp_path, games, model):
    playout.save_replay(games[0], path := tmp_path / "a.replay")
    newer = gzip.decompress(path.read_bytes()).replace(b'"version":1', b'"version":2')
    with pytest.raises(InputError, match="replay format version 2"):
        playout.load_replay(write(path, gzip.compress(newer)))
    playout.save_model(model, path := tmp_path / "a.safetensors")
    with pytest.raises(InputError, match="model format version 2"):
        playout.load_model(write(path, path.read_bytes().replace(b'version\\":1', b'version\\":2')))


def test_folders_may_hold_other_files(tmp_path, games):
    playout.save_replay(games[0], game := tmp_path / "deep" / "a.XML")
    playout.convert("basesWorkers8x8", tmp_path / "map.xml")
    for name in ("notes.txt", "._a.zip", "summary.json"):
        write(tmp_path / name, "{}")
    for name, text in [("empty.json", ""), ("list.json", "[1, 2]")]:
        write(tmp_path / name, text)
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        archive.writestr("a.png", "x")
    assert find_games([tmp_path, game]) == [game]
    with zipfile.ZipFile(tmp_path / "mac.zip", "w") as archive:
        archive.write(game, "any name.zip")
        archive.writestr("__MACOSX/._any name", "x")
    assert playout.load_replay(tmp_path / "mac.zip").end == games[0].end
    assert find_games(tmp_path) == [game, tmp_path / "mac.zip"]


def test_a_model_round_trips(tmp_path, model):
    playout.save_model(model, tmp_path / "model")
    assert playout.load_model(tmp_path / "model").digest == model.digest
    safetensors.numpy.save_file({"x": model.fallback.prior}, tmp_path / "other")
    with pytest.raises(InputError, match="not a playout-action-model"):
        playout.load_model(tmp_path / "other")


@needs_data
def test_javas_models_convert_and_its_list_of_65_reads_as_69(tmp_path):
    from lxml import etree

    state = playout.play("light-rush", "ranged-rush", "basesWorkers16x16", max_cycles=600).state
    for java in sorted((DATA / "models").iterdir()):
        playout.convert(java, tmp_path / "ours.safetensors")
        tree = etree.parse(java)
        for part in tree.iter("ActionInterdependenceModel"):
            part.set("Ysize", "65")
            for table in part.iter("priorDistribution", "DiscreteCPD"):
                rows = (
                    table.text.split()
                    if table.tag != "DiscreteCPD"
                    else table.text.strip().split("\n")
                )
                table.text = "\n".join(
                    row for at, row in enumerate(rows) if at not in (13, 20, 27, 34)
                )
        tree.write(tmp_path / "short.xml")
        models = [playout.load_model(each) for each in (java, *tmp_path.iterdir())]
        for unit in state.units(0) + state.units(1):
            first, *others = (playout.probabilities(each, state, unit) for each in models)
            assert others == [first, first]


@pytest.mark.slow
@pytest.mark.bounds
@pytest.mark.parametrize("kind", KINDS)
def test_damaged_input_is_taken_or_refused_cleanly(tmp_path, kind):
    assert sum(fuzz(kind, tmp_path, 150)) > 30


def test_input_beyond_a_limit_is_refused(tmp_path, games):
    for name in ("big.map", "big.json", "big.xml"):
        playout.convert("basesWorkers8x8", path := tmp_path / name)
        with pytest.raises(InputError, match="limit of 16,777,216 bytes"):
            playout.load_state(write(path, path.read_bytes() + b" " * 2**24))
    with pytest.raises(InputError, match="limit of 16,777,216 bytes"):  # so it was not parsed
        playout.load_state(write(tmp_path / "big.json", b"?" + b" " * 2**24))
    playout.save_replay(games[0], path := tmp_path / "game.xml")
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "a.xml",
            path.read_text().replace("<entries>", "<entries>" + f"<a b='{' ' * 999}'/>" * 2**15),
        )
    with pytest.raises(InputError, match="an entry holds more than the limit"):
        playout.load_replay(tmp_path / "bomb.zip")
    for name, start, end in [
        ("deep.json", '{"a":', "}"),
        ("deep.xml", "<rts.GameState>", "</rts.GameState>"),
    ]:
        with pytest.raises(InputError, match=r"too deeply|depth"):
            playout.load_state(write(tmp_path / name, start * 500_000 + "1" + end * 500_000))
