"""Python's side of games between plans: their memory, and the budget that they spend."""

import math
import time
from typing import Any, NamedTuple

import numpy as np

from playout.microrts.engine.actions import WAIT_ACTION
from playout.microrts.engine.copying import copy_buffer
from playout.microrts.engine.issue import ORDER, write_order
from playout.microrts.engine.layout import (
    MAX_TIME,
    NEUTRAL,
    StateRecord,
    as_state,
    is_over,
    unit_at,
)
from playout.microrts.engine.position import Order
from playout.microrts.engine.rules import RulesRecord, as_rules
from playout.microrts.engine.state import State
from playout.microrts.policies.roles import owned_types, roles_of
from playout.microrts.policies.script.commands import (
    MATCHUP,
    as_matchup,
    command,
    play_until,
    set_plans,
)
from playout.microrts.policies.script.distances import (
    as_distances,
    new_distances,
    part_in_use,
    reset_distances,
    work_done,
)
from playout.microrts.policies.script.side_state import COMMAND
from playout.microrts.search.rollout import evaluate
from playout.runtime.jit import entry, kernel
from playout.runtime.memory import Array, Bytes, reserve, view
from playout.runtime.rng import MAX_SEED
from playout.runtime.workers import check_not_stopped

PLAYOUT_CYCLES = 100  # a longer playout counts as several
_LEAST_HORIZON, _HORIZON_PER_STEP = 1000, 25  # the cycles of a game, for each step across the map
_UNFINISHED_SHARE = 0.6  # of the evaluation, for a game that has not ended
_CONTEMPT = 0.2  # is taken from that, so that an even fight beats a stalemate
_DISCOUNT_PER_CYCLE = 0.9999
_LEAST_WORK, _MOST_WORK = 50, 10**6  # of a kernel's call, which Ctrl-C must wait for
_FIRST_PACE, _LEAST_PACE = 2e6, 5e5  # work in a second, until it has been measured
_PACE_SECONDS = 0.02  # about how far back the measurement looks


def draw_seed(rng: np.random.Generator) -> int:
    """One that leaves room to count on from it."""
    return int(rng.integers(MAX_SEED // 2))


class Limit(NamedTuple):
    """Until when to think: a count of the sandbox's simulated cycles, and a `time.monotonic()`."""

    cycles: float = math.inf
    deadline: float = math.inf


class Game(NamedTuple):
    """A game between two plans, given by their places, as one of its players values it."""

    player: int
    own: int
    other: int
    seed: int
    since: int  # its first cycle


class Sandbox:
    """It serves the states of one map and unit table."""

    def __init__(self, state: State) -> None:
        self.rules, self._map = state.setting.rules, _map_of(state)
        self._cell_count = state.setting.grid.cell_count
        self._reserve()
        self.board = state.buffer.copy()  # for playouts
        self.horizon = _LEAST_HORIZON + _HORIZON_PER_STEP * (state.width + state.height)
        self.cycles, self._pace, self._piles = 0, _FIRST_PACE, -1
        self.follow(state)

    def _reserve(self) -> None:
        self.distances, self.matchup = new_distances(self._cell_count), reserve(MATCHUP.itemsize)
        self._owned: list[tuple[int, ...]] = []  # each player's types, as the roles last knew them

    def serves(self, state: State) -> bool:
        return _map_of(state) == self._map

    def follow(self, state: State) -> None:
        """Get ready for a decision: draw the distance table again if a pile has come or gone."""
        self._pace = max(self._pace, _LEAST_PACE)  # or one stall would end all thinking
        self._assign_roles(state)
        if (piles := state.record["sides"][NEUTRAL]["units"]) != self._piles:
            self._piles = piles
            _draw(state.buffer, self.distances)

    def _assign_roles(self, state: State) -> None:
        owned = [owned_types(state, player) for player in range(2)]
        if owned != self._owned:
            self._owned = owned
            roles = view(self.matchup, MATCHUP)[0]["scripts"]["roles"]
            for player, types in enumerate(owned):
                roles[player] = roles_of(state.table, types)

    def limit(self, playouts: float, deadline: float) -> Limit:
        return Limit(self.cycles + playouts * PLAYOUT_CYCLES, deadline)

    def part_of(self, limit: Limit, share: float) -> Limit:
        now = time.monotonic()
        return Limit(
            self.cycles + share * (limit.cycles - self.cycles), now + share * (limit.deadline - now)
        )

    def allowance(self, limit: Limit) -> int:
        """Work for the next call of a kernel, which will end well within a limit; or else 0."""
        check_not_stopped()
        self._started, self._work = time.monotonic(), work_done(self.distances)
        work = min((limit.deadline - self._started) * self._pace / 2, _MOST_WORK)
        return int(work) if work >= _LEAST_WORK and self.cycles < limit.cycles else 0

    def account(self, cycles: int) -> None:
        """Count what the kernel did with it."""
        self.cycles += cycles
        seconds, work = time.monotonic() - self._started, work_done(self.distances) - self._work
        self._pace = (self._pace * _PACE_SECONDS + work) / (_PACE_SECONDS + seconds)

    def commands(self, state: State, player: int, plans: Array, plan: int, seed: int) -> Array:
        """What the script does under a plan, as COMMAND records."""
        found = np.empty(state.record["slots"], COMMAND)
        fixed = self.rules, state.buffer, self.distances, self.matchup
        return found[: _command(*fixed, plans, plan, player, seed, found)]

    def orders(self, state: State, commands: Array) -> list[Order]:
        """A unit that waits is asked again in the next cycle."""
        records = np.empty(len(commands), ORDER)
        _write_orders(self.rules, state.buffer, commands, records)
        return state.setting.decode(records)

    def play_on(self, board: Bytes, plans: Array, game: Game, limit: Limit) -> float | None:
        """The value of the game on a board, or None if the limit comes before its end."""
        while allowance := self.allowance(limit):
            most_cycles = math.ceil(min(limit.cycles - self.cycles, self.horizon))
            fixed = self.rules, board, self.distances, self.matchup, plans
            cycles, value = _play_on(*fixed, *game, self.horizon, allowance, most_cycles)
            self.account(cycles)
            if not math.isnan(value):
                return value
        return None

    def duel(self, start: State, plans: Array, own: int, other: int, seed: int) -> float:
        """One plan's mean value against another, over both seats."""
        self._assign_roles(start)
        total = 0.0
        for player in range(2):
            copy_buffer(self.board, start.buffer)
            game = Game(player, own, other, seed, start.time)
            total += self.play_on(self.board, plans, game, Limit()) or 0.0
        return total / 2

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"chart": part_in_use(self.distances), "matchup": None}

    def __setstate__(self, values: dict[str, Any]) -> None:
        self.__dict__ = values
        used = self.distances
        self._reserve()
        self.distances[: len(used)] = used


def _map_of(state: State) -> tuple[object, ...]:
    return state.table, state.width, state.setting.terrain


@kernel
def _outcome(rules: RulesRecord, state: StateRecord, player: int, since: int) -> float:
    """From -1 to 1. A win counts for more than any lead, and an early one for more still."""
    discount = math.pow(_DISCOUNT_PER_CYCLE, state.time - since)
    if is_over(state):
        return discount * ((state.sides[player].units > 0) - (state.sides[1 - player].units > 0))
    return discount * (_UNFINISHED_SHARE * evaluate(rules, state, player, True) - _CONTEMPT)


@entry
def _draw(state_buffer: Bytes, distances_buffer: Bytes) -> None:
    reset_distances(as_state(state_buffer), as_distances(distances_buffer))


@entry
def _command(
    rules_buffer: Bytes,
    state_buffer: Bytes,
    distances_buffer: Bytes,
    matchup_buffer: Bytes,
    plans: Array,
    plan: int,
    player: int,
    seed: int,
    found: Array,
) -> int:
    matchup = as_matchup(matchup_buffer)
    set_plans(matchup, plans, player, plan, plan, seed)
    script = matchup.scripts[player]
    count = command(
        as_rules(rules_buffer), as_state(state_buffer), as_distances(distances_buffer), script
    )
    for index in range(count):
        found[index] = script.commands[index]
    return count


@entry
def _write_orders(rules_buffer: Bytes, state_buffer: Bytes, commands: Array, orders: Array) -> None:
    rules, state = as_rules(rules_buffer), as_state(state_buffer)
    for index in range(len(commands)):
        given = commands[index]
        write_order(rules, state, unit_at(state, given.slot), given.action, orders[index])
        if given.action == WAIT_ACTION:
            orders[index].first = 1


@entry
def _play_on(
    rules_buffer: Bytes,
    board_buffer: Bytes,
    distances_buffer: Bytes,
    matchup_buffer: Bytes,
    plans: Array,
    player: int,
    own: int,
    other: int,
    seed: int,
    since: int,
    horizon: int,
    work: int,
    most_cycles: int,
) -> tuple[int, float]:
    """Returns the cycles played, and the game's value; NaN if it has yet to end."""
    rules, board, distances = (
        as_rules(rules_buffer),
        as_state(board_buffer),
        as_distances(distances_buffer),
    )
    matchup, started, end = as_matchup(matchup_buffer), board.time, min(since + horizon, MAX_TIME)
    set_plans(matchup, plans, player, own, other, seed + (started - since))
    play_until(
        rules, board, distances, matchup, min(end, started + most_cycles), distances.work + work
    )
    value = _outcome(rules, board, player, since) if board.time >= end or is_over(board) else np.nan
    return max(board.time - started, 1), value
