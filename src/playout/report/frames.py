"""Replays as the data that the viewer draws. Each unit's life is a list of changes, not frames."""

from heapq import heappop, heappush
from itertools import filterfalse
from typing import Any

import numpy as np

from playout.microrts.engine.actions import DIRECTIONS
from playout.microrts.engine.checks import check_position
from playout.microrts.engine.position import Direction, Kind, Order, Position, Unit
from playout.microrts.engine.replay import Replay, Trace, recorded_turns
from playout.microrts.engine.state import State
from playout.microrts.engine.table import UnitTable
from playout.microrts.formats.models import ModelLike, load_model
from playout.microrts.models.unit_network import Model
from playout.microrts.search.inspection import probabilities
from playout.moba import batch
from playout.moba import data as moba
from playout.moba.duels import MobaReplay
from playout.runtime.errors import InputError, blame

_MOBA_PRECISION = 10  # positions are kept in tenths, and shares in hundredths


def order_text(order: Order) -> str:
    if order.kind == Kind.WAIT:
        return "wait"
    if order.target is not None:
        return f"attack ({order.target[0]}, {order.target[1]})"
    way = Direction(order.direction or 0).name.lower() if order.direction in range(4) else "nowhere"
    return " ".join(filter(None, [order.kind.name.lower(), order.product, way]))


class _Recorder:
    """Rows start with their cycle. `boards` has x, y, hp and load; `orders` has the due cycle, the
    kind, the target's offset and a label; `choices` has the order given and the model's odds.
    """

    def __init__(self, table: UnitTable, model: Model | None) -> None:
        self._table = table
        self._model = model
        self._units: dict[int, dict[str, Any]] = {}
        self._present: set[Unit] = set()
        self._armies = [0, 0, 0]  # by player, with piles last
        self.dues: list[int] = []  # a heap of the cycles in which orders end
        self._labels: dict[str, int] = {}
        self._series: list[list[int]] = []
        self._board: Position | None = None
        self._start = 0

    def _label(self, order: Order) -> int:
        return self._labels.setdefault(order_text(order), len(self._labels))

    def see(self, board: Position) -> None:
        self._start = board.time if self._board is None else self._start
        self._board = board
        present = set(board.units)
        for unit in self._present - present:
            self._units[unit.id]["gone"] = board.time  # unless it has only changed
            self._armies[unit.player] -= self._worth(unit)
        for unit in filterfalse(self._present.__contains__, board.units):
            life = self._units.get(unit.id) or self._add(unit)
            life.pop("gone", None)
            life["boards"].append([board.time, unit.x, unit.y, unit.hp, unit.resources])
            self._armies[unit.player] += self._worth(unit)
        self._present = present
        totals = [*board.stocks, *self._armies[:2]]
        if not self._series or self._series[-1][1:] != totals:
            self._series.append([board.time, *totals])

    def _worth(self, unit: Unit) -> int:
        spec = self._table[unit.type]
        return spec.cost * spec.can_attack

    def _add(self, unit: Unit) -> dict[str, Any]:
        about = {"id": str(unit.id), "type": self._table.id_of(unit.type), "player": unit.player}
        return self._units.setdefault(unit.id, about | {"boards": [], "orders": [], "choices": []})

    def see_choices(self, state: State, orders: list[Order], were_given: bool = True) -> None:
        if self._model is None:
            return
        for order in orders:
            odds = probabilities(self._model, state, order.unit)
            if len(odds) > 1:
                listed = [[self._label(each), round(chance, 3)] for each, chance in odds.items()]
                given = self._label(order) if were_given else None
                self._units[order.unit]["choices"].append([state.time, given, listed])

    def see_orders(self, state: State, since: int = 0) -> None:
        for order, issued, due in state.running_orders(since):
            heappush(self.dues, due or 0)
            rows = self._units[order.unit]["orders"]
            unit = state.unit(order.unit)
            dx, dy = DIRECTIONS[order.direction] if order.direction is not None else (0, 0)
            if order.target:
                dx, dy = order.target[0] - unit.x, order.target[1] - unit.y
            row = [issued, due, int(order.kind), dx, dy, self._label(order)]
            if rows[-1:] != [row]:
                rows.append(row)

    def data(self, players: tuple[str, str] | None, title: str) -> dict[str, Any]:
        if self._board is None:
            raise InputError("the trace has no entries")
        board = self._board
        types = [
            {"name": each.name, "hp": each.hp, "moves": each.can_move, "pile": each.is_resource}
            for each in self._table.types
        ]
        return {
            "game": "rts",
            "title": title,
            "players": players or ("Player 0", "Player 1"),
            "start": self._start,
            "end": board.time,
            **{key: getattr(board, key) for key in ("width", "height", "terrain")},
            "types": types,
            "units": list(self._units.values()),
            "labels": list(self._labels),
            "series": self._series,
            "graphs": ["Stock", "Army, by cost"],
        }


def rts_data(game: Replay | Trace | State, model: ModelLike | None, title: str) -> dict[str, Any]:
    recorder = _Recorder(game.table, None if model is None else load_model(model))
    if isinstance(game, State):
        recorder.see(game.board())
        recorder.see_orders(game)
        for player in (0, 1):
            recorder.see_choices(
                game, [Order.wait(unit) for unit in game.free_units(player)], False
            )
    elif isinstance(game, Trace):
        _record_trace(game, recorder)
    else:
        _record_replay(game, recorder)
    return recorder.data(game.bots if isinstance(game, Replay) else None, title)


def _record_trace(trace: Trace, recorder: _Recorder) -> None:
    def seen_entries() -> Any:
        for entry in trace.entries:
            with blame(f"cycle {entry.board.time}"):
                check_position(entry.board, trace.table)
            recorder.see(entry.board)
            yield entry

    for state, records in recorded_turns(Trace(trace.table, seen_entries())):
        recorder.see_choices(state, state.setting.decode(records))
        state.issue_records(records)
        recorder.see_orders(state, state.time)


def _record_replay(replay: Replay, recorder: _Recorder) -> None:
    """Between the cycles with orders, a copy runs on to each cycle in which one of them ends."""
    ahead = replay.initial_state()
    given = 0
    recorder.see(ahead.board())
    recorder.see_orders(ahead)
    for state, orders in replay.turns():
        while recorder.dues and recorder.dues[0] < state.time:
            if (due := heappop(recorder.dues)) > ahead.time:
                ahead.step(due - ahead.time)
                recorder.see(ahead.board())
        recorder.see(state.board())
        recorder.see_choices(state, orders)
        ahead = state.clone()
        ahead.issue_records(replay.orders[given : given + len(orders)])
        given += len(orders)
        recorder.see_orders(ahead, state.time)


def moba_data(replay: MobaReplay, title: str) -> dict[str, Any]:
    """`steps[step][side]` is the hero's and structures' numbers, the shots and the minions."""
    sides = batch.records(replay.states())["sides"]
    actions = np.concatenate([replay.actions, [[moba.STAND, moba.STAND]]])
    places = np.stack([sides["x"], sides["y"]], axis=-1) * _MOBA_PRECISION
    shares = np.stack([sides["health"], sides["mana"]], axis=-1) * 100
    counts = np.stack([sides[key] for key in ("level", "gold", "respawn")] + [actions], axis=-1)
    structures = np.ceil(sides["structures"] / moba.STRUCTURE_HEALTH * 100)
    heroes = np.concatenate([places, shares, counts, structures], axis=-1).round().astype(int)

    def rows(parts: Any, *others: str) -> Any:
        columns = [
            parts["x"] * _MOBA_PRECISION,
            parts["y"] * _MOBA_PRECISION,
            *map(parts.__getitem__, others),
        ]
        return np.stack(columns, axis=-1).round().astype(int).tolist()

    shots = rows(sides["shots"], "heading", "steps")
    minions = rows(sides["minions"], "health")
    steps = [
        [
            [
                hero,
                [[which, *shot] for which, shot in enumerate(fired) if shot[-1]],
                [each for each in wave if each[-1]],
            ]
            for hero, fired, wave in zip(*parts, strict=True)
        ]
        for parts in zip(heroes.tolist(), shots, minions, strict=True)
    ]
    kits = moba.KITS[[batch.hero_index(name) for name in replay.heroes]]
    return {
        "game": "moba",
        "title": title,
        "players": [
            f"{name} ({hero})" for name, hero in zip(replay.players, replay.heroes, strict=True)
        ],
        "start": 0,
        "end": len(replay.actions),
        "lane": [moba.LANE_END, moba.LANE_SIDE],
        "precision": _MOBA_PRECISION,
        "structures": moba.STRUCTURE_X,
        "structureRange": moba.STRUCTURE_RANGE,
        "skills": [[kit[name].tolist()[1:] for name in ("volley", "stun")] for kit in kits],
        "actions": moba.ACTION_NAMES,
        "steps": steps,
        "series": [[step, *gold] for step, gold in enumerate(sides["gold"].astype(int).tolist())],
        "graphs": ["Gold"],
    }
