"""Replays as the data that the viewer draws. Each unit's life is a list of changes, not frames."""

from typing import Any

import numpy as np

from playout.formats.models import ModelLike, load_model
from playout.moba import batch
from playout.moba import data as moba
from playout.moba.duels import MobaReplay
from playout.models.neural import Model
from playout.rts.actions import DIRECTIONS
from playout.rts.position import Direction, Kind, Order, Position
from playout.rts.replay import Replay, Trace, recorded_turns
from playout.rts.state import State
from playout.rts.table import UnitTable
from playout.runtime.errors import InputError
from playout.search.inspection import probabilities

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
        self._table, self._model = table, model
        self._units: dict[int, dict[str, Any]] = {}
        self._alive: set[int] = set()
        self._labels: dict[str, int] = {}
        self._series: list[list[int]] = []
        self._board: Position | None = None
        self._start = 0

    def _label(self, order: Order) -> int:
        return self._labels.setdefault(order_text(order), len(self._labels))

    def see(self, board: Position) -> None:
        self._start, self._board = board.time if self._board is None else self._start, board
        armies, present = [0, 0, 0], {unit.id for unit in board.units}
        for unit in board.units:
            spec, row = (
                self._table[unit.type],
                [board.time, unit.x, unit.y, unit.hp, unit.resources],
            )
            if unit.id not in self._units:
                about = {
                    "id": str(unit.id),
                    "type": self._table.id_of(unit.type),
                    "player": unit.player,
                }
                self._units[unit.id] = about | {"boards": [row], "orders": [], "choices": []}
            elif self._units[unit.id]["boards"][-1][1:] != row[1:]:
                self._units[unit.id]["boards"].append(row)
            armies[unit.player] += spec.cost * spec.can_attack
        for gone in self._alive - present:
            self._units[gone]["gone"] = board.time
        self._alive, totals = present, [*board.stocks, *armies[:2]]
        if not self._series or self._series[-1][1:] != totals:
            self._series.append([board.time, *totals])

    def see_choices(self, state: State, orders: list[Order], were_given: bool = True) -> None:
        if self._model is None:
            return
        for order in orders:
            odds = probabilities(self._model, state, order.unit)
            if len(odds) > 1:
                listed = [[self._label(each), round(chance, 3)] for each, chance in odds.items()]
                given = self._label(order) if were_given else None
                self._units[order.unit]["choices"].append([state.time, given, listed])

    def see_orders(self, state: State) -> None:
        for order, issued, due in state.running_orders():
            rows, unit = self._units[order.unit]["orders"], state.unit(order.unit)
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
            recorder.see(entry.board)
            yield entry

    for state, records in recorded_turns(Trace(trace.table, seen_entries())):
        recorder.see_choices(state, state.setting.decode(records))
        state.issue_records(records)
        recorder.see_orders(state)


def _record_replay(replay: Replay, recorder: _Recorder) -> None:
    """Between the cycles with orders, a copy runs on to each cycle in which one of them ends."""
    ahead = replay.initial_state()
    recorder.see(ahead.board())
    recorder.see_orders(ahead)
    for state, orders in replay.turns():
        while (
            due := min((each.due or 0 for each in ahead.running_orders()), default=state.time)
        ) < state.time:
            ahead.step(due - ahead.time)
            recorder.see(ahead.board())
        recorder.see(state.board())
        recorder.see_choices(state, orders)
        ahead = state.clone()
        for player in (0, 1):
            ahead.issue(player, [each for each in orders if state.unit(each.unit).player == player])
        recorder.see_orders(ahead)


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

    shots, minions = rows(sides["shots"], "heading", "steps"), rows(sides["minions"], "health")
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
