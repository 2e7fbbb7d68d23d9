"""Many games at once. A batch is [n, GAME.itemsize] bytes, which kernels view as GAME records."""

from collections.abc import Iterable

import numpy as np

from playout.moba import data
from playout.moba.actions import legal_set
from playout.moba.data import ACTIONS, CRYSTAL, FEATURES, GAME, HERO_NAMES, KITS
from playout.moba.effects import EFFECTS
from playout.moba.rules import is_over, play_step
from playout.moba.view import lead, write_features
from playout.runtime.errors import InputError, choose_name, whole_number
from playout.runtime.jit import entry
from playout.runtime.memory import Array, record_at

SEED_COLUMNS = 2  # one for each side
_GAME_BYTES = GAME.itemsize
_AI_RNG_MASK = np.uint64(0x5851F42D4C957F2D)


def hero_index(name: str) -> int:
    return HERO_NAMES.index(choose_name("hero", name, HERO_NAMES))


def hero_names(heroes: Iterable[str]) -> tuple[str, str]:
    """Two heroes' names, as the game spells them."""
    first, second = (HERO_NAMES[hero_index(name)] for name in heroes)
    return first, second


def new_games(count: int, heroes: tuple[str, str]) -> Array:
    games = np.zeros((count, _GAME_BYTES), np.uint8)
    sides = records(games)["sides"]
    sides["x"] = -data.LANE_END
    sides["health"] = 1
    sides["mana"] = 1
    sides["level"] = 1
    sides["gold"] = data.FIRST_GOLD
    sides["structures"] = data.STRUCTURE_HEALTH
    sides["hero"] = [hero_index(name) for name in heroes]
    return games


def records(games: Array) -> Array:
    """A batch as [n] GAME records, sharing its memory."""
    if games.dtype != np.uint8 or games.shape[1:] != (_GAME_BYTES,) or not games.flags.c_contiguous:
        raise InputError(f"MOBA states are a contiguous [n, {_GAME_BYTES}] array of bytes")
    return games.view(GAME)[:, 0]


def check(games: Array) -> None:
    """Refuse a batch from outside in which a number that kernels index by is out of range."""
    sides = records(games)["sides"]
    for what, numbers, highest in (
        ("a hero's number", sides["hero"], len(KITS) - 1),
        ("the number of minions", sides["minion_count"], data.MAX_MINIONS),
        ("a shot's heading", sides["shots"]["heading"], len(data.HEADINGS) - 1),
    ):
        for number in (numbers.min(), numbers.max()):
            whole_number(what, number, 0, highest)


def step(games: Array, actions: Array, seeds: Array) -> tuple[Array, Array, Array]:
    """Advance games in place. `actions` and `seeds` are [n, 2]; `actions` gets those taken.

    Returns player 0's rewards, whether each game is over, and whether its step was certain.
    """
    count = len(records(games))
    if actions.shape != (count, 2) or actions.min() < 0 or actions.max() > data.SCRIPTED:
        raise InputError(f"each side of each game needs an action from 0 to {ACTIONS - 1}")
    results = np.empty(count), np.empty(count, bool), np.empty(count, bool)
    _step(games, KITS, actions, seeds, np.zeros(2, EFFECTS), *results)
    return results


@entry
def _step(
    games: Array,
    kits: Array,
    actions: Array,
    seeds: Array,
    both: Array,
    rewards: Array,
    ended: Array,
    certain: Array,
) -> None:
    for row in range(len(games)):
        game = record_at(games, row * _GAME_BYTES, GAME)
        before = lead(game.sides[0], game.sides[1])
        for player in range(2):
            both[player].hit_rng.counter = seeds[row, player]
            both[player].ai_rng.counter = seeds[row, player] ^ _AI_RNG_MASK
        if not is_over(game):
            play_step(game, kits, actions[row], both)
        rewards[row] = lead(game.sides[0], game.sides[1]) - before
        ended[row] = is_over(game)
        certain[row] = True
        for player in range(2):
            certain[row] &= both[player].hit_rng.counter == seeds[row, player]
            certain[row] &= both[player].ai_rng.counter == seeds[row, player] ^ _AI_RNG_MASK


def observe(games: Array, player: int = 0) -> Array:
    features = np.empty((len(records(games)), FEATURES), np.float32)
    _observe(games, KITS, player, features)
    return features


@entry
def _observe(games: Array, kits: Array, player: int, features: Array) -> None:
    for row in range(len(games)):
        write_features(record_at(games, row * _GAME_BYTES, GAME), kits, player, features[row])


def masks(games: Array, player: int = 0) -> Array:
    legal = np.empty(len(records(games)), "<u4")
    _masks(games, player, legal)
    return np.unpackbits(legal[:, None].view(np.uint8), 1, ACTIONS, "little").view(bool)


@entry
def _masks(games: Array, player: int, legal: Array) -> None:
    for row in range(len(games)):
        sides = record_at(games, row * _GAME_BYTES, GAME).sides
        legal[row] = legal_set(sides[player], sides[1 - player])


def scores(games: Array) -> Array:
    """Player 0's: 1 if only the other crystal has fallen, 0 if only its own has, else a half."""
    has_fallen = records(games)["sides"]["structures"][..., CRYSTAL] <= 0
    return (1.0 + has_fallen[:, 1] - has_fallen[:, 0]) / 2


def leads(games: Array) -> Array:
    """[n, 2]: what each side's rewards are the changes in."""
    both = np.empty((len(records(games)), 2))
    _leads(games, both)
    return both


@entry
def _leads(games: Array, both: Array) -> None:
    for row in range(len(games)):
        sides = record_at(games, row * _GAME_BYTES, GAME).sides
        both[row, 0] = lead(sides[0], sides[1])
        both[row, 1] = lead(sides[1], sides[0])
