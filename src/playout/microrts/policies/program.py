"""What a compiled policy does, and the controllers that are made from that."""

from dataclasses import dataclass, field

from playout.microrts.engine.state import State
from playout.microrts.engine.table import UnitTable
from playout.microrts.models.unit_network import Model, UnitNetwork
from playout.microrts.policies.controller import (
    CONTROLLER,
    DECIDE,
    PASSIVE,
    RUSHING,
    SCRIPTED,
    STOCHASTIC,
)
from playout.microrts.policies.roles import owned_types
from playout.microrts.policies.routines import (
    decide_by_rush,
    decide_passively,
    decide_stochastically,
)
from playout.microrts.policies.rush_roles import check_rush_can_play, rush_roles
from playout.microrts.policies.script.policy import decide_by_script, script_bytes, set_up_script
from playout.microrts.policies.stochastic import UNIFORM, compile_policy
from playout.runtime.memory import Array, Bytes, address_of, allocate, reserve, view
from playout.runtime.records import Fields

_NO_POLICY = compile_policy(UNIFORM)
_ROUTINES = {
    PASSIVE: decide_passively,
    STOCHASTIC: decide_stochastically,
    RUSHING: decide_by_rush,
    SCRIPTED: decide_by_script,
}


@dataclass(frozen=True, eq=False)
class Program:
    """It holds nothing of any game, so threads share it. It must outlive its controllers."""

    kind: int  # of controller
    policy: Bytes = field(default_factory=lambda: _NO_POLICY)
    models: tuple[Model, ...] = ()  # those in `policy` and `value`
    soldier: str | None = None  # what a rush trains
    plan: Array | None = None  # [number]: the script's
    value: UnitNetwork | None = None  # judges the ends of its playouts

    def check_fits(self, table: UnitTable) -> None:
        for model in self.models:
            model.check_fits(table)

    def check_can_play(self, start: State, player: int) -> None:
        self.check_fits(start.table)
        if self.soldier:
            check_rush_can_play(start.table, owned_types(start, player), self.soldier)

    def controller_bytes(self, cell_count: int) -> int:
        """The size of a controller for maps with up to so many cells, their border included."""
        return CONTROLLER.itemsize if self.plan is None else script_bytes(cell_count)

    def new_controller(self, start: State, player: int, spare: Bytes | None = None) -> Bytes:
        """One that is set up. `spare` is used if its room for a CONTROLLER record will do."""
        if self.plan is not None:
            buffer = reserve(script_bytes(start.setting.grid.cell_count))
        else:
            buffer = allocate(CONTROLLER.itemsize, zeroed=False) if spare is None else spare
        self.set_up(buffer, start, player)
        return buffer

    def set_up(self, buffer: Bytes, start: State, player: int) -> None:
        """Make a controller play games from a state. It must still be reset for each."""
        controller = self.link(buffer)
        if self.soldier:
            controller["rush"] = rush_roles(start.table, owned_types(start, player), self.soldier)
        if self.plan is not None:
            set_up_script(buffer, self.plan, start, player)

    def link(self, buffer: Bytes) -> Fields:
        """Write its addresses to a controller. One from another process needs that again."""
        controller = view(buffer, CONTROLLER)[0]
        controller["kind"] = self.kind
        if self.kind in _ROUTINES:
            controller["routine"] = DECIDE.address_of(_ROUTINES[self.kind])
        if self.kind == STOCHASTIC:
            controller["policy"] = address_of(self.policy)
        return controller
