"""What every model has in common: the unit tables that it fits."""

from dataclasses import dataclass
from functools import cached_property

from playout.microrts.engine.actions import Action, action_list
from playout.microrts.engine.table import MAX_RANGE, MAX_TYPES, UnitTable
from playout.runtime.errors import InputError, whole_number


@dataclass(frozen=True, eq=False)
class TableBound:
    """Its actions and cell contents are those of tables with these names and this longest range."""

    type_names: tuple[str, ...]
    longest_range: int

    def __post_init__(self) -> None:
        whole_number("the number of unit types", len(self.type_names), 1, MAX_TYPES)
        whole_number("the longest range", self.longest_range, 1, MAX_RANGE)

    @cached_property
    def actions(self) -> tuple[Action, ...]:
        return action_list(len(self.type_names), self.longest_range)

    def check_fits(self, table: UnitTable) -> None:
        if (table.names, table.longest_range) != (self.type_names, self.longest_range):
            raise InputError(
                f"the model does not fit this unit table: it knows {', '.join(self.type_names)} "
                f"with ranges up to {self.longest_range}, and the table has "
                f"{', '.join(table.names)} with ranges up to {table.longest_range}"
            )
