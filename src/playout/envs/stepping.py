"""One cycle of every game in a batch. `actions` is [row, cell], or [row, cell × part]."""

from playout.envs.layout import (
    NO_ROW,
    BatchRecord,
    GameRecord,
    as_batch,
    controller_of,
    game_at,
    row_at,
    rules_of,
    shown_to,
    sight_of,
    state_of,
)
from playout.envs.rewards import REWARDS
from playout.microrts.engine import grid_actions
from playout.microrts.engine.actions import ATTACK, HARVEST, PRODUCE, RETURN
from playout.microrts.engine.cell_actions import ALL_VALID, first_invalid, keep_actions
from playout.microrts.engine.clock import advance_once
from playout.microrts.engine.copying import copy_state
from playout.microrts.engine.fog import draw_view, reset_sight
from playout.microrts.engine.issue import ILLEGAL, issue, issue_to, legal_action
from playout.microrts.engine.layout import StateRecord, as_state, cell_at, is_over, unit_at
from playout.microrts.engine.rules import ActionRecord, RulesRecord, action_of
from playout.microrts.policies.controller import (
    begin_game,
    command_listed,
    consult,
    write_command,
)
from playout.runtime.jit import entry, inline, kernel
from playout.runtime.memory import Array, Bytes
from playout.runtime.rng import seed_rng

_WIN, _GATHER, _WORKER, _BUILDING, _ATTACK, _SOLDIER = range(len(REWARDS))


@entry
def start_game(buffer: Bytes, index: int, start_buffer: Bytes, seed: int) -> None:
    """Start a game whose GAME record Python has filled in, seeded as `play` would seed it."""
    batch = as_batch(buffer)
    game = game_at(batch, index)
    state = state_of(batch, game)
    copy_state(state, as_state(start_buffer))
    seed_rng(game.rng, seed)
    for player in range(2):
        if game.players[player].row == NO_ROW:
            begin_game(controller_of(batch, game, player), state, player, seed)
        if batch.frame.has_fog:
            reset_sight(sight_of(batch, game, player), state)
    _draw_views(batch, game)


@inline
def _draw_views(batch: BatchRecord, game: GameRecord) -> None:
    for player in range(2 * batch.frame.has_fog):
        if game.players[player].row != NO_ROW:
            sight = sight_of(batch, game, player)
            draw_view(rules_of(batch, game), state_of(batch, game), player, sight)


@entry
def find_invalid(buffer: Bytes, actions: Array) -> int:
    """The flat index of the first number that a free unit is given and nothing stands for."""
    batch = as_batch(buffer)
    for index in range(batch.row_count):
        row = row_at(batch, index)
        game = game_at(batch, row.game)
        if game.has_ended:
            continue
        rules = rules_of(batch, game)
        scratch = controller_of(batch, game, row.player).scratch
        at = first_invalid(batch.frame, rules, state_of(batch, game), row, actions[index], scratch)
        if at != ALL_VALID:
            return index * actions.shape[1] + at
    return ALL_VALID


@entry
def step_games(
    buffer: Bytes,
    actions: Array,
    orders: Array,
    by_kind: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
) -> int:
    """Step the games that have not ended, and return how many end now.

    `orders` holds the ORDER records of the bots that Python asks, and a last one as scratch. The
    other arrays go by row, and start as zeros; `by_kind` is [row, kind of reward].
    """
    batch = as_batch(buffer)
    ended = 0
    for index in range(batch.game_count):
        game = game_at(batch, index)
        if game.has_ended:
            continue
        state = state_of(batch, game)
        counts = _choose(batch, game, 0, actions), _choose(batch, game, 1, actions)
        for player in range(2):
            _issue(batch, game, player, counts[player], actions, orders, by_kind)
        advance_once(rules_of(batch, game), state, game.rng, state.time + 1)
        _draw_views(batch, game)
        game.has_ended = is_over(state) or state.time >= game.end_time
        ended += game.has_ended
        for player in range(2):
            row = game.players[player].row
            if row != NO_ROW:
                rewards[row] = _settle(batch, state, player, by_kind[row])
                terminated[row] = is_over(state)
                truncated[row] = game.has_ended and not is_over(state)
    return ended


@kernel
def _choose(batch: BatchRecord, game: GameRecord, player: int, actions: Array) -> int:
    """Fill a player's commands, before either player's orders are issued."""
    rules = rules_of(batch, game)
    state = state_of(batch, game)
    row = game.players[player].row
    controller = controller_of(batch, game, player)
    if row == NO_ROW:
        sight = sight_of(batch, game, player)
        return consult(rules, state, player, controller, sight, batch.frame.has_fog)
    if batch.frame.is_grid:
        return 0
    shown = shown_to(batch, game, player)
    scratch = controller.scratch
    count = keep_actions(batch.frame, rules, shown, row_at(batch, row), actions[row], scratch)
    for index in range(count):
        scratch.slots[index] = cell_at(state, unit_at(shown, scratch.slots[index]).cell).slot
    return command_listed(controller, count)


@kernel
def _issue(
    batch: BatchRecord,
    game: GameRecord,
    player: int,
    count: int,
    actions: Array,
    orders: Array,
    by_kind: Array,
) -> None:
    rules = rules_of(batch, game)
    state = state_of(batch, game)
    seat = game.players[player]
    controller = controller_of(batch, game, player)
    scratch = controller.scratch
    order = orders[len(orders) - 1]
    is_grid = batch.frame.is_grid and seat.row != NO_ROW
    if is_grid:  # only now, since MicroRTS-Py's second agent finds the first one's orders issued
        count = grid_actions.keep_orders(rules, state, player, actions[seat.row], order, scratch)
    for index in range(count):
        slot = scratch.slots[index] if is_grid else controller.commands[index].slot
        unit = unit_at(state, slot)
        if is_grid:
            grid_actions.read_order(rules, unit, actions[seat.row], order)
            action = legal_action(rules, state, unit, order, scratch.legal)
        else:
            action = controller.commands[index].action
            write_command(rules, state, controller.commands[index], order)
        if seat.row != NO_ROW and action != ILLEGAL:
            _reward(rules, action_of(rules, action), by_kind[seat.row])
        issue_to(rules, state, game.rng, slot, order, scratch.legal)
    for index in range(seat.first_order, seat.first_order + seat.order_count):
        issue(rules, state, game.rng, orders[index], scratch.legal)


@inline
def _reward(rules: RulesRecord, action: ActionRecord, by_kind: Array) -> None:
    if action.kind == PRODUCE:
        product = rules.types[action.product]
        by_kind[
            _WORKER if product.can_harvest else _SOLDIER if product.can_move else _BUILDING
        ] += 1
    by_kind[_GATHER] += (action.kind == HARVEST) | (action.kind == RETURN)
    by_kind[_ATTACK] += action.kind == ATTACK


@inline
def _settle(batch: BatchRecord, state: StateRecord, player: int, by_kind: Array) -> float:
    """Add the reward for winning, and weigh them all. To MicroRTS-Py, a draw is a loss for both."""
    has_won = state.sides[1 - player].units == 0
    has_lost = state.sides[player].units == 0
    by_kind[_WIN] = -1 if has_lost and batch.frame.is_grid else int(has_won) - int(has_lost)
    total = 0.0
    for kind in range(len(by_kind)):
        total += batch.weights[kind] * by_kind[kind]
    return total
