"""The forms that microRTS's files have had since 2012, under any name."""

import gzip
import json
import os
import pickle
import re
import threading
import zipfile
from pathlib import Path

import pytest

import playout
from playout import InputError, MismatchError, Order, UnitType
from playout.microrts.formats.replays import find_games, read_game, verify_game
from playout.microrts.policies.script.portfolio import load_portfolio
from playout.runtime.tensors import header_of

OLD = Path(__file__).with_name("old")
TRACE = (OLD / "trace-without-table.xml").read_text()
MOVE = '<action unitID="0"><UnitAction type="1" parameter="1"/></action>'


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, data):
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return name


@pytest.mark.parametrize("name", ["map-of-2012.xml", "map-without-suffix"])
def test_an_old_map(name):
    state = playout.load_state(OLD / name)
    assert (state.width, state.height) == (3, 1)
    assert [(unit.type, unit.player) for unit in state.units()] == [("Worker", 0), ("Base", 1)]


def test_a_pile_of_2012_has_no_hit_points():
    pile = '<rts.units.Resource ID="2" player="-1" x="1" y="0" resources="9" hitpoints="0"/>'
    text = (OLD / "map-of-2012.xml").read_text().replace("</units>", f"{pile}</units>")
    assert playout.load_state(write("a.xml", text)).units()[2][1:] == ("Resource", -1, 1, 0, 1, 9)


@pytest.mark.parametrize("name", ["plain", "odd.v2", "wrong.json", "wrong.map", "wrong.zip"])
def test_a_file_is_read_by_its_content_whatever_its_name(name, games, model):
    state = playout.load_state("basesWorkers8x8")
    for suffix in ("xml", "json", "map"):
        playout.save_map(state, f"map.{suffix}")
        assert (
            playout.load_state(Path(f"map.{suffix}").replace(name)).position() == state.position()
        )
    for suffix in ("xml", "json"):
        playout.save_table(playout.load_table(2), f"table.{suffix}")
        assert playout.load_table(Path(f"table.{suffix}").replace(name)) == playout.load_table(2)
    for suffix in ("xml", "json", "zip", "replay"):
        playout.save_replay(games[0], f"game.{suffix}")
        assert playout.load_replay(Path(f"game.{suffix}").replace(name)).end == games[0].end
    assert playout.convert(name, "copy.zip") == "recorded game"


def test_a_folders_games_may_lack_a_suffix():
    write("trace", TRACE)
    write("LICENSE", "<p>not a game")
    assert find_games(".") == [Path("trace")]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_text_map_may_come_through_a_pipe():
    os.mkfifo("pipe")
    threading.Thread(target=write, args=["pipe", "playout-map 1\nstock 1 2\n..."]).start()
    assert playout.load_state("pipe").stocks == (1, 2)


def test_a_state_under_fog_is_a_state():
    state = playout.play("random", "random", max_cycles=5).state
    playout.save_state(state, "a.xml")
    text = Path("a.xml").read_text().replace("rts.GameState", "rts.PartiallyObservableGameState")
    assert playout.load_state(write("a.xml", text)).position() == state.position()


@pytest.mark.parametrize(
    "order",
    [
        MOVE,
        MOVE.replace("parameter", "direction"),
        '<unitAction unitID="0" type="1" direction="1" unit_type="-1"/>',
    ],
)
def test_a_trace_without_a_table_replays_under_table_1(order):
    replay = playout.load_replay(write("a.xml", TRACE.replace(MOVE, order)))
    assert (replay.table, replay.end.units[0].x) == (playout.load_table(1), 1)


@pytest.mark.parametrize(
    ("numbers", "order"),
    [
        ((2, 1, -1), Order.attack(0, 1, 0)),
        ((3, 1, -1), Order(0, playout.Kind.HARVEST, 1)),
        ((4, 1, -1), Order(0, playout.Kind.RETURN, 1)),
        ((5, 1, 1), Order(0, playout.Kind.PRODUCE, 1, "Barracks")),
        ((6, 2, 0), Order.attack(0, 2, 0)),
    ],
)
def test_the_first_traces_numbered_their_orders_otherwise(numbers, order):
    element = '<unitAction unitID="0" type="{}" direction="{}" unit_type="{}"/>'.format(*numbers)
    assert next(read_game(write("a.xml", TRACE.replace(MOVE, element))).entries).orders == [order]


def test_a_trace_of_another_table_needs_that_table():
    game = playout.play("light-rush", "passive", "basesWorkers8x8", table=2, max_cycles=400).replay
    playout.save_replay(game, "a.xml")
    assert playout.load_replay("a.xml", table=1).table == game.table  # its own comes first
    table = r"(?s)<rts.units.UnitTypeTable.*</rts.units.UnitTypeTable>"
    write("a.xml", re.sub(table, "", Path("a.xml").read_text()))

    def convert(path, table=1):
        playout.convert(path, "b.zip", table)

    for read in (playout.load_replay, verify_game, playout.load_dataset, playout.view, convert):
        with pytest.raises(MismatchError, match="give --table 2"):
            read("a.xml")
        read("a.xml", table=2)
    assert playout.load_replay("b.zip").end == game.end


def test_a_short_table_takes_javas_defaults():
    table = playout.load_table(OLD / "short-table.json")
    numbers = {"hp": 2, "harvest_amount": 10, "sight_radius": 10}
    assert table.types == (UnitType("Pawn", can_move=True, can_attack=True, **numbers),)
    assert table.conflicts == 1
    playout.save_table(table, "whole.json")
    assert json.loads(Path("whole.json").read_text())["unitTypes"][0]["moveTime"] == 10
    short = '<rts.units.UnitType name="Pawn" hp="2" canMove="true" canAttack="true"/>'
    write("a.xml", f"<rts.units.UnitTypeTable>{short}</rts.units.UnitTypeTable>")
    assert playout.load_table("a.xml") == table


@pytest.mark.parametrize(
    ("key", "meant"), [("HP", "hp"), ("hitpoints", "hp"), ("move_time", "moveTime")]
)
def test_a_misspelt_field_does_not_silently_get_its_default(key, meant):
    write("a.json", json.dumps({"unitTypes": [{"name": "Pawn", "comment": "mine", key: 2}]}))
    with pytest.raises(InputError, match=f"'{key}'; did you mean '{meant}'"):
        playout.load_table("a.json")


def test_a_short_json_state_takes_javas_defaults():
    board = {"terrain": "A64", "players": [{"ID": 0}, {"ID": 1}]}
    board["units"] = [{"type": "Resource", "ID": 7, "resources": 3}]
    state = playout.load_state(write("a.json", json.dumps({"pgs": board, "actions": []})))
    assert (state.width, state.time, state.stocks) == (8, 0, (0, 0))
    assert state.units() == [playout.Unit(7, "Resource", -1, 0, 0, 1, 3)]


@pytest.mark.parametrize("form", ["zip", "pickle", "gzip", "text"])
def test_a_foreign_file_is_not_called_invalid_xml(form):
    weights = pickle.dumps({"weights": [1.5]})
    if form == "zip":
        with zipfile.ZipFile("agent.pt", "w") as archive:
            archive.writestr("agent/data.pkl", weights)
            archive.writestr("agent/version", "3")
    else:
        write("agent.pt", {"pickle": weights, "gzip": gzip.compress(weights), "text": "x=1"}[form])
    readers = [playout.load_model, playout.load_state, playout.load_table, playout.load_replay]
    for read in (*readers, playout.view, lambda path: playout.convert(path, "a.xml")):
        with pytest.raises(InputError, match=r"agent\.pt: .*(does not read|not a playout replay)"):
            read("agent.pt")


@pytest.mark.parametrize(
    ("dtype", "size"), [("F8_E4M3", 4), ("F8_E5M2", 4), ("BF16", 8), ("C64", 32)]
)
def test_an_array_of_a_type_that_we_cannot_use_is_named(dtype, size, model):
    playout.save_model(model, "a.safetensors")
    header = {"__metadata__": {"playout": json.dumps(header_of("a.safetensors"))}}
    header["0/prior"] = {"dtype": dtype, "shape": [4], "data_offsets": [0, size]}
    text = json.dumps(header).encode()
    write("a.safetensors", len(text).to_bytes(8, "little") + text + bytes(size))
    with pytest.raises(InputError, match=f"0/prior is of type {dtype}"):
        playout.load_model("a.safetensors")


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ({"workers_first": "many"}, "workers_first: Expected `float`"),
        ({"workers_first": None}, "workers_first: Expected `float`"),
        ({"workers_first": -5}, "workers_first must be from"),
        ({"wrokers": 1}, "unknown number 'wrokers'"),
        ([1, 2], "Expected `object`"),
    ],
)
def test_a_fault_in_a_file_of_plans_names_the_plan_and_the_key(plan, cause):
    document = {"format": "playout-plans", "version": 1, "plans": {"sound": {}, "mine": plan}}
    with pytest.raises(InputError, match=f"a.json: plan mine: {cause}"):
        load_portfolio(write("a.json", json.dumps(document)))
