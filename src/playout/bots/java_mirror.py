"""One of our games as Java's objects. Bots hold on to units, so each stays the same object."""

from typing import Any

from jpype import JClass

from playout.bots.jvm import Classes
from playout.bots.protocol import BotFailedError
from playout.formats.wire import encode_table
from playout.rts.actions import DIRECTIONS, KINDS, NO_DIRECTION
from playout.rts.position import Kind, Order, RunningOrder, Unit
from playout.rts.state import State

_SETTERS = dict(
    zip(Unit._fields[3:], ("setX", "setY", "setHitPoints", "setResources"), strict=True)
)


class Mirror:
    """Java never advances this game. Each cycle's changes are written into it."""

    def __init__(self, state: State, classes: Classes) -> None:
        self._classes = classes
        text = JClass("java.io.StringReader")(encode_table(state.table, "xml").decode())
        root = self._classes["org.jdom.input.SAXBuilder"]().build(text).getRootElement()
        self.table = self._classes["rts.units.UnitTypeTable"].fromXML(
            root
        )  # its JSON reader is faulty
        self._types = {name: self.table.getUnitType(name) for name in state.table.names}
        board = self._classes["rts.PhysicalGameState"](state.width, state.height)
        for y, x in zip(*state.setting.walls().nonzero(), strict=True):
            board.setTerrain(int(x), int(y), board.TERRAIN_WALL)
        self._players = [self._classes["rts.Player"](player, 0) for player in (0, 1)]
        for player in self._players:
            board.addPlayer(player)
        self._game = self._classes["rts.GameState"](board, self.table)
        self._clock = self._game.getClass().getDeclaredField("time")
        self._clock.setAccessible(True)
        self._board, self._assignments = board.getUnits(), self._game.getUnitActions()
        self._setting, self._time = state.setting, state.time
        self._objects: dict[int, tuple[Any, Unit]] = {}  # by ID, with the values written to each
        self._present: dict[int, Unit] = {}
        self._running: dict[int, RunningOrder] = {}

    def follows(self, state: State) -> bool:
        return state.setting is self._setting and state.time >= self._time

    def show(self, state: State) -> Any:
        """The GameState for a later state of the game."""
        self._time = state.time
        self._clock.setInt(self._game, self._time)
        for player, stock in zip(self._players, state.stocks, strict=True):
            player.setResources(stock)
        self._update_units({unit.id: unit for unit in state.units()})
        self._update_running({each.order.unit: each for each in state.running_orders()})
        if state.viewer is None:
            return self._game
        return self._classes["rts.PartiallyObservableGameState"](self._game, state.viewer)

    def _update_units(self, units: dict[int, Unit]) -> None:
        for gone in self._present.keys() - units.keys():
            self._board.remove(self._objects[gone][0])
        for key, unit in units.items():
            if key not in self._objects:
                where = unit.x, unit.y, unit.resources
                made = self._classes["rts.units.Unit"](
                    key, unit.player, self._types[unit.type], *where
                )
                made.setHitPoints(unit.hp)
                self._objects[key] = made, unit
            twin, written = self._objects[key]
            if written != unit:
                for field, setter in _SETTERS.items():
                    if getattr(unit, field) != getattr(written, field):
                        getattr(twin, setter)(getattr(unit, field))
                self._objects[key] = twin, unit
            if key not in self._present:
                self._board.add(twin)
        self._present = units

    def _update_running(self, running: dict[int, RunningOrder]) -> None:
        for ended in self._running.keys() - running.keys():
            self._assignments.remove(self._objects[ended][0])
        for key, each in running.items():
            if self._running.get(key) != each:
                twin, action = self._objects[key][0], self._action(each.order)
                assignment = self._classes["rts.UnitActionAssignment"](twin, action, each.issued)
                self._assignments.put(twin, assignment)
        self._running = running

    def _action(self, order: Order) -> Any:
        action, kind = self._classes["rts.UnitAction"], int(order.kind)
        if order.target is not None:
            return action(kind, *order.target)
        if order.product is not None:
            return action(kind, order.direction, self._types[order.product])
        return action(kind, order.cycles if order.kind == Kind.WAIT else order.direction)

    def orders(self, answer: Any, player: int) -> list[Order]:
        """A PlayerAction, less what it says to units that the player does not have."""
        if answer is None:
            raise BotFailedError("its getAction returned null")
        pairs = ((int(pair.m_a.getID()), pair.m_b) for pair in answer.getActions())
        own = {key for key, unit in self._present.items() if unit.player == player}
        return [_order(key, action) for key, action in pairs if key in own and action is not None]


def _order(unit: int, action: Any) -> Order:
    kind, parameter = int(action.getType()), int(action.getDirection())
    if kind == Kind.WAIT or kind not in range(KINDS):
        return Order.wait(unit, parameter)
    if kind == Kind.ATTACK:
        return Order.attack(unit, int(action.getLocationX()), int(action.getLocationY()))
    direction = parameter if parameter in range(len(DIRECTIONS)) else NO_DIRECTION
    product = str(action.getUnitType().name) if kind == Kind.PRODUCE else None
    return Order(unit, Kind(kind), direction, product)
