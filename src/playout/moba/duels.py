"""Whole games between any two players, and their replays."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from playout.mdp.acting import as_actor
from playout.moba import batch
from playout.moba.data import ACTIONS, FRAMES_PER_STEP, MAX_STEPS, SCRIPTED
from playout.moba.simulator import HERO
from playout.runtime.display import Viewable
from playout.runtime.errors import InputError, MismatchError, choose_name, whole_number
from playout.runtime.memory import Array
from playout.runtime.rng import check_seed, fill_seeds, stream_seed

SCRIPT = "scripted"  # in place of a policy: the hero's own AI
MAX_GAMES = 10_000
GOLD_EVERY = 25  # steps


@dataclass(frozen=True, eq=False)
class MobaReplay(Viewable):
    """`actions` is [steps, 2], and `end` the bytes of the state that they must lead to."""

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
        luck = _luck(self.seed)
        for step, actions in enumerate(self.actions.astype(np.int64)):
            states[step + 1] = states[step]
            batch.step(states[step + 1 : step + 2], actions[None], luck[step : step + 1])
        if states[-1].tobytes() != self.end:
            frame = len(self.actions) * FRAMES_PER_STEP
            raise MismatchError(f"frame {frame}: the actions do not lead to the recorded end")
        return states

    def verify(self) -> None:
        self.states()


@dataclass(frozen=True, eq=False)
class Duels:
    heroes: tuple[str, str]
    players: tuple[str, str]
    seeds: Array  # [n]
    ends: Array  # the batch of last states
    actions: Array  # [steps, n, 2]
    gold: Array  # [steps / GOLD_EVERY, n, 2]; an ended game's stays as it was

    @property
    def scores(self) -> Array:
        """Player 0's."""
        return batch.scores(self.ends)

    @property
    def frames(self) -> Array:
        return batch.records(self.ends)["step"] * FRAMES_PER_STEP

    def replays(self) -> Iterator[MobaReplay]:
        for game, steps in enumerate(batch.records(self.ends)["step"]):
            about = self.heroes, self.players, int(self.seeds[game])
            yield MobaReplay(*about, self.actions[:steps, game].copy(), self.ends[game].tobytes())


def _luck(seed: int) -> Array:
    """[MAX_STEPS, 2]: a game's random numbers, which depend on nothing that happens in it."""
    luck = np.empty(MAX_STEPS * 2, np.int64)
    fill_seeds(seed, np.arange(len(luck)), luck)
    return luck.view(np.uint64).reshape(-1, 2)


def duel(
    first: Any = SCRIPT,
    second: Any = SCRIPT,
    games: int = 100,
    *,
    heroes: tuple[str, str] = (HERO, HERO),
    names: tuple[str, str] | None = None,
    seed: int = 0,
) -> Duels:
    """Play games between two policies, or "scripted". A game is drawn at 20,000 frames."""
    count = whole_number("the number of games", games, 1, MAX_GAMES)
    players = [
        choose_name("player", each, [SCRIPT]) if isinstance(each, str) else each
        for each in (first, second)
    ]
    heroes = batch.hero_names(_pair("heroes", heroes))
    labels = _pair("names", names or map(_label, players))
    actors = {seat: as_actor(each, ACTIONS) for seat, each in enumerate(players) if each != SCRIPT}
    seeds = np.array([stream_seed(check_seed(seed), game) for game in range(count)])
    luck, rng = np.stack([_luck(each) for each in seeds], axis=1), np.random.default_rng(seed)
    ends, taken, gold = (
        batch.new_games(count, heroes),
        np.zeros((MAX_STEPS, count, 2), np.uint8),
        [],
    )
    rows, states = np.arange(count), ends.copy()
    for step in range(MAX_STEPS):
        actions = np.full((len(rows), 2), SCRIPTED)
        for seat, actor in actors.items():
            actions[:, seat] = actor(batch.observe(states, seat), batch.masks(states, seat), rng)
        _, ended, _ = batch.step(states, actions, luck[step, rows])
        taken[step, rows], ends[rows] = actions, states
        if step % GOLD_EVERY == 0:
            gold.append(batch.records(ends)["sides"]["gold"].copy())
        if ended.any():
            rows, states = rows[~ended], states[~ended]
            if not len(rows):
                break
    return Duels(heroes, labels, seeds, ends, taken[: step + 1], np.array(gold))


def _pair(what: str, given: Any) -> tuple[str, str]:
    names = tuple(given) if np.iterable(given) and not isinstance(given, str) else ()
    if len(names) != 2 or not all(isinstance(each, str) for each in names):
        raise InputError(f"{what} must be two names, not {given!r}")
    return names[0], names[1]


def _label(player: Any) -> str:
    return player if isinstance(player, str) else getattr(player, "__name__", type(player).__name__)
