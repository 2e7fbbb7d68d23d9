"""What a batch's agents are shown. Each kernel fills a row of `out` for each of `rows`."""

from playout.envs.layout import (
    as_batch,
    controller_of,
    game_at,
    row_at,
    rules_of,
    shown_to,
    sight_of,
)
from playout.microrts.engine.observations import draw_mask, draw_observation
from playout.runtime.jit import entry
from playout.runtime.memory import Array, Bytes


@entry
def observe(buffer: Bytes, rows: Array, out: Array) -> None:
    batch = as_batch(buffer)
    for index in range(len(rows)):
        row = row_at(batch, rows[index])
        game = game_at(batch, row.game)
        state = shown_to(batch, game, row.player)
        sight = sight_of(batch, game, row.player)
        draw_observation(batch.frame, rules_of(batch, game), state, row, sight, out[index])


@entry
def mask(buffer: Bytes, rows: Array, out: Array) -> None:
    batch = as_batch(buffer)
    for index in range(len(rows)):
        row = row_at(batch, rows[index])
        game = game_at(batch, row.game)
        state = shown_to(batch, game, row.player)
        scratch = controller_of(batch, game, row.player).scratch
        draw_mask(batch.frame, rules_of(batch, game), state, row, scratch, out[index])
