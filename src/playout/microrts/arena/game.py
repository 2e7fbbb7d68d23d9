"""One game between any two bots."""

import copy
from contextlib import closing
from itertools import filterfalse

from playout.microrts.arena.limits import IDLE_CYCLES, MAX_CYCLES, Limits
from playout.microrts.arena.match import GameResult, Match, is_compiled
from playout.microrts.bots.registry import BotLike, bot_factory, bot_name, check_bot
from playout.microrts.formats.maps import MapLike, TableLike, load_state, map_name
from playout.runtime.rng import check_seed
from playout.runtime.threads import holding


def play(
    player0: BotLike,
    player1: BotLike,
    map: MapLike = "OneBaseWorker8x8",
    seed: int = 0,
    *,
    table: TableLike | None = None,
    conflicts: int | None = None,
    max_cycles: int = MAX_CYCLES,
    idle_cycles: int = IDLE_CYCLES,
    fog: bool = False,
) -> GameResult:
    """Play one game of microRTS in this process. What a bot raises reaches the caller.

    Args:
        player0, player1: Specs, or objects with `decide`.
        map: A map's name, a map or state file, or a state, which is left as it was.
        seed: Each bot is reset with a seed that follows from it.
        table: The unit table. By default it is version 1, or a given state's.
        conflicts: A conflict policy, 1 to 3, in place of the table's.
        max_cycles: A game is drawn at this cycle.
        idle_cycles: A game is drawn so long after the last order other than a wait.
        fog: Whether each bot is shown only what its units see.

    Returns:
        The winner, the last state and the replay.

    Raises:
        SetupError: A bot in another program could not be started or reached.
        InputError: An argument is wrong, a bot cannot play this table, or an order is malformed.
    """
    seed = check_seed(seed)
    players = (player0, player1)
    limits = Limits(max_cycles, idle_cycles, fog=fog)
    factories = [bot_factory(each) if isinstance(each, str) else None for each in players]
    start = load_state(map, table, conflicts)
    bots = [
        check_bot(make() if make else bot) for make, bot in zip(factories, players, strict=True)
    ]
    if bots[0] is bots[1]:
        bots[1] = copy.deepcopy(bots[1])
    names = bot_name(player0), bot_name(player1)
    with (
        holding(*filterfalse(is_compiled, bots)),
        closing(Match(start, bots, names, limits)) as match,
    ):
        return match.play(seed, map_name(map))
