"""Datasets from recorded games in files or in memory."""

from collections.abc import Callable, Iterable, Sequence

from playout.microrts.engine.replay import Replay, Trace
from playout.microrts.engine.state import check_player
from playout.microrts.formats.maps import TableLike, load_table
from playout.microrts.formats.replays import find_games, read_game
from playout.microrts.models.dataset import Dataset, DatasetBuilder
from playout.runtime.errors import InputError, blame, unknown_name
from playout.runtime.files import PathLike, as_list


def load_dataset(
    games: PathLike | Replay | Iterable[PathLike | Replay],
    features: str | Sequence[str] = "fs2",
    *,
    bot: str | None = None,
    player: int | None = None,
    table: TableLike = 1,
    progress: Callable[[int, int], None] | None = None,
) -> Dataset:
    """The orders in recorded games of microRTS, for `learn`.

    Args:
        games: Replays, games' results, files of replays or traces, and folders of them.
        features: Features and sets of them, such as "fs2", or "neural" for a network.
        bot: Keep one bot's orders. It is a whole spec, or a name that stands for all its specs.
        player: Keep one seat's orders.
        table: The unit table of traces from before May 2017, which have none of their own.
        progress: Called with the games read and their total.

    Returns:
        A row for each legal order that went to a unit with more than one legal action. Its `values`
            are [rows, features].

    Raises:
        MismatchError: A game differs from what the rules make of its orders.
        InputError: A file is no game of microRTS, or a feature or the bot is unknown.
    """
    names = as_list(features)
    if not all(isinstance(each, str) for each in names):
        raise InputError(f"features are given by name, such as 'fs2', not {features!r}")
    if not isinstance(bot, str | None):
        raise InputError(f"the bot is given by its name or spec, not {bot!r}")
    builder = DatasetBuilder(features if isinstance(features, str) else names)
    rules = load_table(table)
    seats: tuple[int, ...] = (0, 1) if player is None else (check_player(player),)
    given = [getattr(each, "replay", each) for each in as_list(games)]  # a game's result will do
    files = find_games([each for each in given if not isinstance(each, Replay)])
    sources: list[PathLike | Replay] = [
        *files,
        *(each for each in given if isinstance(each, Replay)),
    ]
    seen: set[str] = set()
    for done, source in enumerate(sources, 1):
        with blame(f"game {done}" if isinstance(source, Replay) else source):
            game = source if isinstance(source, Replay) else read_game(source, rules)
            if not isinstance(game, Replay | Trace):
                raise InputError("it is no game of microRTS")
            players = seats
            if bot is not None:
                if isinstance(game, Trace) or game.bots is None:
                    raise InputError("it does not name its bots; choose by player instead")
                seen.update(game.bots)
                players = tuple(seat for seat in seats if _is_bot(game.bots[seat], bot))
            if players:
                builder.add(game, players)
        if progress:
            progress(done, len(sources))
    if bot is not None and not any(_is_bot(spec, bot) for spec in seen):
        raise unknown_name("bot in these games", bot, sorted(seen))
    return builder.build()


def _is_bot(spec: str, wanted: str) -> bool:
    return wanted.casefold() in (spec.casefold(), spec.partition(":")[0].casefold())
