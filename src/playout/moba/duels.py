"""Whole games between any two players, and their replays."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from playout.moba import batch
from playout.moba.data import ACTIONS, FRAMES_PER_STEP, MAX_STEPS, SCRIPTED
from playout.moba.simulator import HERO
from playout.runtime.display import Viewable
from playout.runtime.errors import InputError, MismatchError, choose_name, whole_number
from playout.runtime.estimates import Estimate, score_estimate
from playout.runtime.memory import Array
from playout.runtime.rng import check_seed, fill_seeds, stream_seed
from playout.simulators.acting import Actor, PolicyLike, as_actor

SCRIPT = "scripted"  # in place of a policy: the hero's own AI
MAX_GAMES = 10_000
GOLD_EVERY = 25  # steps


@dataclass(frozen=True, eq=False)
class MobaReplay(Viewable):
    """A recorded game of the MOBA.

    Attributes:
        heroes: The two players' heroes.
        players: Their names.
        seed: That of the game's random numbers.
        actions: [steps, 2].
        end: The bytes of the state that the actions must lead to.
    """

    heroes: tuple[str, str]
    players: tuple[str, str]
    seed: int
    actions: Array
    end: bytes

    def __post_init__(self) -> None:
        check_seed(self.seed)
        whole_number("the number of steps", len(self.actions), 1, MAX_STEPS)
        if self.actions.shape[1:] != (2,) or self.actions.max() >= ACTIONS:
            raise InputError(f"each step needs two actions below {ACTIONS}")

    def states(self) -> Array:
        """A batch of the state before each step, and the last, which must be the recorded one."""
        states = batch.new_games(len(self.actions) + 1, self.heroes)
        numbers = _random_numbers(self.seed)
        for step, actions in enumerate(self.actions.astype(np.int64)):
            states[step + 1] = states[step]
            batch.step(states[step + 1 : step + 2], actions[None], numbers[step : step + 1])
        if states[-1].tobytes() != self.end:
            frame = len(self.actions) * FRAMES_PER_STEP
            raise MismatchError(f"frame {frame}: the actions do not lead to the recorded end")
        return states

    def verify(self) -> None:
        """Raise `MismatchError` unless the actions lead to the recorded end."""
        self.states()


@dataclass(frozen=True, eq=False)
class Duels:
    """The n games that `duel` played.

    Attributes:
        heroes: The two players' heroes.
        players: Their names.
        seeds: [n].
        ends: The batch of last states.
        actions: [steps, n, 2].
        gold: [steps / 25, n, 2]. An ended game's stays as it was.
    """

    heroes: tuple[str, str]
    players: tuple[str, str]
    seeds: Array
    ends: Array
    actions: Array
    gold: Array

    @property
    def scores(self) -> Array:
        """[n]: player 0's, which are 1, 0 or a half."""
        return batch.scores(self.ends)

    @property
    def mean_score(self) -> Estimate:
        """Player 0's, with its 95% interval."""
        return score_estimate(self.scores)

    @property
    def frames(self) -> Array:
        """[n]: the length of each game."""
        return batch.records(self.ends)["step"] * FRAMES_PER_STEP

    def replays(self) -> Iterator[MobaReplay]:
        """One for each game."""
        for game, steps in enumerate(batch.records(self.ends)["step"]):
            yield MobaReplay(
                heroes=self.heroes,
                players=self.players,
                seed=int(self.seeds[game]),
                actions=self.actions[:steps, game].copy(),
                end=self.ends[game].tobytes(),
            )


def _random_numbers(seed: int) -> Array:
    """[MAX_STEPS, 2]: a game's random numbers, which depend on nothing that happens in it."""
    numbers = np.empty(MAX_STEPS * 2, np.int64)
    fill_seeds(seed, np.arange(len(numbers)), numbers)
    return numbers.view(np.uint64).reshape(-1, 2)


def duel(
    first: PolicyLike | str = SCRIPT,
    second: PolicyLike | str = SCRIPT,
    games: int = 100,
    *,
    heroes: tuple[str, str] = (HERO, HERO),
    names: tuple[str, str] | None = None,
    seed: int = 0,
) -> Duels:
    """Play games of the MOBA, all at once. A game is drawn at 20,000 frames.

    Args:
        first: Player 0: "scripted", or a policy from [n, 41] observations to [n] actions.
        second: Player 1, likewise.
        games: How many, up to 10,000.
        heroes: The two players' heroes.
        names: What their replays call them.
        seed: The same seed gives the same games.

    Raises:
        InputError: A name is unknown, or a number is out of range.
        SimulatorError: A policy gave other than one legal action for each game.
    """
    count = whole_number("the number of games", games, 1, MAX_GAMES)
    players = [
        choose_name("player", each, [SCRIPT]) if isinstance(each, str) else each
        for each in (first, second)
    ]
    heroes = batch.hero_names(_pair("heroes", heroes))
    labels = _pair("names", names or map(_label, players))
    actors = {
        seat: as_actor(each, ACTIONS)
        for seat, each in enumerate(players)
        if not isinstance(each, str)
    }
    seeds = np.array([stream_seed(check_seed(seed), game) for game in range(count)])
    ends, actions, gold = _play(heroes, actors, seeds, np.random.default_rng(seed))
    return Duels(heroes, labels, seeds, ends, actions, gold)


def _play(
    heroes: tuple[str, str], actors: dict[int, Actor], seeds: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The last states, the actions and the gold, as `Duels` has them."""
    numbers = np.stack([_random_numbers(each) for each in seeds], axis=1)
    ends = batch.new_games(len(seeds), heroes)
    taken = np.zeros((MAX_STEPS, len(seeds), 2), np.uint8)
    gold = []
    rows = np.arange(len(seeds))
    states = ends.copy()
    for step in range(MAX_STEPS):
        actions = np.full((len(rows), 2), SCRIPTED)
        for seat, actor in actors.items():
            actions[:, seat] = actor(batch.observe(states, seat), batch.masks(states, seat), rng)
        _, ended, _ = batch.step(states, actions, numbers[step, rows])
        taken[step, rows] = actions
        ends[rows] = states
        if step % GOLD_EVERY == 0:
            gold.append(batch.records(ends)["sides"]["gold"].copy())
        if ended.any():
            rows = rows[~ended]
            states = states[~ended]
            if not len(rows):
                break
    return ends, taken[: step + 1], np.array(gold)


def _pair(what: str, given: Any) -> tuple[str, str]:
    names = tuple(given) if np.iterable(given) and not isinstance(given, str) else ()
    if len(names) != 2 or not all(isinstance(each, str) for each in names):
        raise InputError(f"{what} must be two names, not {given!r}")
    return names[0], names[1]


def _label(player: Any) -> str:
    return player if isinstance(player, str) else getattr(player, "__name__", type(player).__name__)
