"""What a value network learns from: states of recorded games, and how those games ended."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from playout.microrts.engine.layout import NEUTRAL, as_state, is_alive, unit_at
from playout.microrts.engine.replay import Replay
from playout.microrts.engine.rules import as_rules
from playout.microrts.models.board_summary import as_summary, summarise_board, summary_room
from playout.microrts.models.tokens import MAX_TOKENS, write_tokens
from playout.runtime.jit import entry
from playout.runtime.memory import Array, Bytes


class Outcomes(NamedTuple):
    values: Array  # [state]: its game's result for player 0, from -1 to 1, discounted
    starts: Array  # [state + 1]: where its units start in the arrays below
    tokens: Array  # [unit, MAX_TOKENS]
    types: Array
    owners: Array


def sample_outcomes(
    games: Iterable[Replay], per_game: int, discount: float, rng: np.random.Generator
) -> Outcomes:
    """Some random moments of each game. `discount` is for each cycle."""
    values = []
    parts = []
    summary = summary_room()
    for game in games:
        result = 0 if game.winner is None else 1 - 2 * game.winner
        cycles = np.unique(rng.integers(game.start.time, game.cycles, per_game)).tolist()
        for state in game.states(cycles):
            rows = np.empty((state.record["slots"], MAX_TOKENS + 2), np.uint16)
            parts.append(rows[: _describe(state.setting.rules, state.buffer, summary, rows)])
            values.append(result * discount ** (game.cycles - state.time))
    rows = np.concatenate(parts)
    starts = np.cumsum([0, *map(len, parts)])
    return Outcomes(np.array(values), starts, rows[:, :-2], rows[:, -2], rows[:, -1])


@entry
def _describe(rules_buffer: Bytes, state_buffer: Bytes, summary: Bytes, rows: Array) -> int:
    """Fill a row for each of the players' units: its tokens, type and owner."""
    rules = as_rules(rules_buffer)
    state = as_state(state_buffer)
    count = 0
    summarise_board(rules, state, as_summary(summary))
    for slot in range(1, state.slots):
        unit = unit_at(state, slot)
        row = rows[count]
        if is_alive(unit) and unit.owner != NEUTRAL:
            write_tokens(rules, state, unit, as_summary(summary), row)
            row[MAX_TOKENS] = unit.type
            row[MAX_TOKENS + 1] = unit.owner
            count += 1
    return count
