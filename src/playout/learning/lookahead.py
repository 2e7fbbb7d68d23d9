"""Playing with a search of one step: where the default algorithm gets its experience.

In each state, several actions are tried on the same random numbers, and the game goes on with one.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from playout.learning.games import Games, Lineup, Standing
from playout.learning.lessons import Assessor, Lessons, Trials
from playout.learning.stage import Stage
from playout.runtime.memory import Array
from playout.simulators.acting import draw, softmax
from playout.simulators.pairing import step_paired
from playout.simulators.protocol import Transition

_CANDIDATE_TEMPERATURE = 1.5  # above 1, so that unlikely actions are still tried now and then
# In every other pair of games, this share of steps takes any of the tried actions. The value is
# then learned in the states that it is asked about, and not only in those that the policy reaches.
_STRAYING = 0.1


class Shift(NamedTuple):
    """A job: some games to play on for some steps."""

    assessor: Assessor
    lineup: Lineup
    standing: Standing | None  # None starts new games
    lead_in: int  # new games first play up to this many steps, so that they are at every stage
    candidates: int
    imitates: bool  # the starting policy plays, and the policy is to learn its actions
    keeps_trials: bool
    seed: list[int]


class ShiftResult(NamedTuple):
    lessons: Lessons
    trials: Trials | None
    standing: Standing
    steps: int  # of the simulator
    finished: int  # games
    signals: int  # steps that ended a game, or whose reward was not the usual one
    largest_reward: float  # in size
    chance: float  # the share of steps that were not certain


def play_shift(stage: Stage, shift: Shift) -> ShiftResult:
    before = stage.simulator.steps
    player = _Player(stage, shift)
    turns = [player.take_turn() for _ in range(shift.assessor.steps)]
    by_turn, *others = zip(*turns, strict=True)
    trials = Trials._make(map(np.concatenate, zip(*by_turn, strict=True)))
    chances, masks, terminated, certain = map(np.concatenate, others)
    lessons = shift.assessor.assess(trials, chances)
    rewards = trials.rewards[np.arange(len(trials.taken)), trials.taken]
    steps = stage.simulator.steps - before
    stage.simulator.steps = before
    return ShiftResult(
        lessons=lessons._replace(is_tried=masks) if shift.imitates else lessons,
        trials=trials if shift.keeps_trials and not shift.imitates else None,
        standing=player.games.standing,
        steps=steps,
        finished=player.games.finished,
        signals=int((terminated | (rewards != np.median(rewards))).sum()),
        largest_reward=float(np.abs(rewards).max()),
        chance=1 - float(certain.mean()),
    )


class _Turn(NamedTuple):
    trials: Trials
    chances: Array  # [games, actions]: the policy's among those tried
    masks: Array
    terminated: Array  # [games]
    certain: Array


class _Player:
    def __init__(self, stage: Stage, shift: Shift) -> None:
        self._stage = stage
        self._shift = shift
        self._simulator = stage.simulator
        self._rng = rng = np.random.default_rng(shift.seed)
        self._rows = np.arange(len(shift.lineup.limits))
        self.games = Games(
            stage.simulator, stage.sampler, shift.lineup, stage.gamma, rng, shift.standing
        )
        if shift.standing is None:
            longest = np.minimum(shift.lineup.limits, shift.lead_in)
            self.games.follow(self._act, rng.integers(longest + 1))
            self.games.finished = 0

    def _act(self, seen: Array, masks: Array | None, rng: Generator) -> Array:
        return draw(softmax(self._logits(seen, masks)), rng)

    def _logits(self, seen: Array, masks: Array | None) -> Array:
        if self._shift.imitates:
            chosen = self._stage.first_actor(seen, masks, self._rng)
            return np.where(chosen[:, None] == np.arange(self._simulator.action_count), 0, -np.inf)
        logits = self._shift.assessor.policy(seen)
        return logits if masks is None else np.where(masks, logits, -np.inf)

    def take_turn(self) -> _Turn:
        """The action is chosen before any is tried, so that it cannot know its luck."""
        rows = self._rows
        seen = self._simulator.observe(self.games.states)
        masks = self._simulator.masks(self.games.states)
        logits = self._logits(seen, masks)
        chosen = draw(softmax(logits), self._rng)
        taken = chosen.copy()
        is_random = self.games.add_noise(rows, taken, masks)
        is_tried = self._candidates(logits, chosen, taken)
        strays = (self._rng.random(len(rows)) < _STRAYING) & (rows // 2 % 2 == 0) & ~is_random
        taken[strays] = draw(is_tried[strays], self._rng)

        rewards, has_future, successors, step = self._try(is_tried, taken)
        has_ended = self.games.advance(rows, step) | step.terminated
        chances = softmax(np.where(is_tried, logits, -np.inf))
        odds = np.where(has_ended | (taken != chosen), np.inf, chances[rows, chosen])
        successors = seen[:0] if successors is None else successors
        trials = Trials(seen, is_tried, rewards, has_future, successors, taken, odds)
        return _Turn(
            trials,
            chances,
            np.ones_like(is_tried) if masks is None else masks,
            step.terminated,
            step.certain,
        )

    def _candidates(self, logits: Array, chosen: Array, taken: Array) -> Array:
        """[games, actions] flags: the policy's choice, the one taken, and others drawn by it."""
        is_tried = np.isfinite(logits)
        if (spare := logits.shape[1] - self._shift.candidates) > 0:
            keys = logits / _CANDIDATE_TEMPERATURE + self._rng.gumbel(size=logits.shape)
            keys[self._rows, chosen] = np.inf
            keys[self._rows, taken] = np.inf
            is_tried[self._rows[:, None], np.argpartition(keys, spare - 1)[:, :spare]] = False
        is_tried[self._rows, taken] = True
        return is_tried

    def _try(self, is_tried: Array, taken: Array) -> tuple[Array, Array, Array | None, Transition]:
        """The rewards, flags and successors of `Trials`; and the steps that the games take."""
        games, actions = np.nonzero(is_tried)
        goes_on = actions == taken[games]
        states = self.games.states.take(games, axis=0)
        after = step_paired(self._simulator, states, actions, games, self._rng, goes_on)
        is_live = ~after.terminated
        if self._stage.gamma == 1:  # with no discount, only the time limit keeps a sum finite
            is_live &= ~self.games.is_last_step(games)
        rewards = np.zeros(is_tried.shape)
        rewards[is_tried] = after.rewards
        has_future = is_tried.copy()
        has_future[is_tried] = is_live
        live = after.states if is_live.all() else after.states[is_live]
        successors = self._simulator.observe(live) if len(live) else None
        return rewards, has_future, successors, Transition._make(each[goes_on] for each in after)
