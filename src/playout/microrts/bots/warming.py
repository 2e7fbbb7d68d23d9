"""Loading kernels ahead of a timed game, so that this is not counted as a bot's thinking."""

import time
from contextlib import suppress
from typing import cast

from playout.microrts.bots.protocol import AnyBot, Bot
from playout.microrts.engine.state import State
from playout.microrts.formats.maps import PAPER_MAPS, load_state
from playout.runtime.errors import InputError


def load_state_kernels() -> None:
    """Use all that a bot may ask of a state."""
    state = load_state(PAPER_MAPS[0])
    state = State.unpack(state.setting, state.pack())
    orders = state.legal_orders(state.free_units(0)[0])[:1]
    state.fits(orders[0])
    state.issue(0, orders)
    state.step()
    state.has_free_unit(0)
    state.running_orders()
    state.visible_cells(0)


def rehearse(bot: Bot) -> None:
    """Have a built-in bot make a quick decision, with fog and without."""
    state = load_state(PAPER_MAPS[0])
    with suppress(InputError):  # its model may be for another unit table
        for shown in (state, state.seen_by(0)):
            cast(AnyBot, bot).decide(shown, 0, time.monotonic())
