"""What a search plans on under fog: what it sees, and what it remembers."""

from dataclasses import replace
from functools import cached_property

from playout.microrts.bots.protocol import Bot
from playout.microrts.engine.actions import DIRECTIONS
from playout.microrts.engine.position import Kind, Position, Unit
from playout.microrts.engine.state import State
from playout.microrts.policies.scouting import SCOUT, keep_watch
from playout.runtime.memory import Bytes, allocate, view
from playout.runtime.threads import Guarded


class FogMemory:
    """A unit that has gone out of sight stays where it was last seen, until that cell is seen.

    With no enemy seen or remembered, it supposes one at the place that a scout would look at next.
    """

    def __init__(self) -> None:
        self._units: dict[int, Unit] = {}
        self._game: object = None
        self._time = 0

    @cached_property
    def _scout(self) -> Bytes:
        return allocate(SCOUT.itemsize)

    def complete(self, shown: State, player: int) -> State:
        """A view with the remembered units added. The others keep their IDs.

        Of any other state it returns a copy, so that no other thread can change it during a search.
        """
        shown = shown.clone()
        if shown.viewer != player:
            return shown
        scout = view(self._scout, SCOUT)[0]
        game = (shown.setting.terrain, shown.width, player)
        if game != self._game or shown.time < self._time:
            self._units = {}
            scout["is_started"] = False
        self._game = game
        self._time = shown.time
        keep_watch(shown.setting.rules, shown.buffer, player, self._scout)

        position = shown.position()
        visible = shown.visible_cells(player)
        hidden = {key: unit for key, unit in self._units.items() if not visible[unit.y, unit.x]}
        self._units = hidden | {unit.id: unit for unit in position.units if unit.player != player}
        recalled = [unit for unit in self._units.values() if not visible[unit.y, unit.x]]
        x, y = int(scout["x"]), int(scout["y"])
        is_lost = all(unit.player == -1 for unit in self._units.values())
        if is_lost and not visible[y, x] and (own := shown.units(player)):
            unused = min(unit.id for unit in (*position.units, *recalled)) - 1
            recalled.append(own[0]._replace(id=unused, player=1 - player, x=x, y=y))
        by_cell = {(unit.x, unit.y): unit for unit in recalled}
        claimed = _claims(shown, position)
        added = (unit for cell, unit in by_cell.items() if cell not in claimed)
        return State(replace(position, units=(*position.units, *added)), shown.table)


class RememberingBot(Guarded, Bot):
    """A bot that plans on its `FogMemory`."""

    def pregame(self, state: State, player: int) -> None:
        """It does not think here, but loads the kernels that it needs under fog."""
        FogMemory().complete(state, player)


def _claims(state: State, position: Position) -> set[tuple[int, int]]:
    """The cells that units stand on or are to take. Another program may show some out of sight."""
    cells = {(unit.x, unit.y) for unit in position.units}
    for order, _, _ in position.running:
        if order.kind in (Kind.MOVE, Kind.PRODUCE):
            unit = state.unit(order.unit)
            dx, dy = DIRECTIONS[order.direction or 0]
            cells.add((unit.x + dx, unit.y + dy))
    return cells
