"""One round of FBTS, or of a baseline. They differ only in how they value states and actions."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from playout.learning.fitting import Fitter, Targets
from playout.learning.games import Games, Lineup, Sampler, game_count, gather, sampled_game_limit
from playout.learning.networks import Approximator
from playout.learning.options import TrainOptions
from playout.learning.policy import as_value
from playout.planning.forest import Problem
from playout.planning.guide import Guide
from playout.planning.search import search
from playout.runtime.memory import Array
from playout.simulators.acting import Actor, Demonstrations, Value, roll_out
from playout.simulators.validation import ValidatedSimulator, horizon_of

_ROOTS_AT_ONCE = 512
_MOST_ROLLOUTS = 65_536  # at once
_FEWEST_SAMPLES = 16  # likewise
_REFITS = 4  # of the value in a round, each on returns that lean on the last
_AVI_FIT_SHARE = 0.5  # of a whole fit, for each backup
_DPI_WEIGHT = 0.2  # its rollouts end where the discount falls to this


@dataclass
class Round:
    """`policy` and `value` start as the last round's, and end as this one's."""

    simulator: ValidatedSimulator
    options: TrainOptions
    gamma: float
    actor: Actor  # π_k
    sampler: Sampler | None  # the user's or the simulator's own
    policy: Approximator | None
    value: Approximator | None
    rng: Generator
    progress: Callable[[float], None]
    losses: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._fitter = Fitter(self.simulator, self.options, self.rng)
        short = sampled_game_limit(self.gamma)
        self._limit = short if self.sampler else self.simulator.episode_limit(self.gamma)
        self._game_length = float(self._limit)

    def fbts(self) -> None:
        """Steps 1 to 3 fit the value of π_k, 4 and 5 search with it, and 6 fits π_k+1."""
        self._regress()
        options = (
            self.options if self.options.algorithm == "fbts" else replace(self.options, rollout=0)
        )
        problem = Problem(
            self.simulator, options, self.gamma, Guide(self.actor, as_value(self.value))
        )

        def teach(states: Array) -> tuple[Array, Array]:
            result = search(problem, states, self.rng)
            if self.options.losses == "practical":
                return result.action_values, result.values
            return self._action_values(states, self.options.transitions, 0), result.values

        self._classify(self._targets(teach, self.options.roots))

    nr = fbts

    def dpi(self) -> None:
        """Direct policy iteration: actions are valued by rollouts of π_k, with no value or tree."""
        horizon = horizon_of(self.gamma, _DPI_WEIGHT)
        repeats = self._budget() / (self.options.roots * self.simulator.action_count * horizon)

        def teach(states: Array) -> tuple[Array, Array]:
            values = self._action_values(states, max(round(repeats), 1), horizon)
            return values, values.max(axis=1)

        self._classify(self._targets(teach, max(int(self.options.roots * min(repeats, 1)), 1)))

    def avi(self) -> None:
        """Approximate value iteration: the value is fitted to its own backups, with no policy's."""
        backups = _Backups(self.simulator, self.options.transitions, self.gamma, self.rng)

        def teach(states: Array) -> tuple[Array, Array]:
            values = backups.add(states)(as_value(self.value))
            return values, values.max(axis=1)

        per_state = self.simulator.action_count * backups.repeats
        count = min(self._budget(), backups.MOST_STEPS) // per_state
        targets = self._targets(teach, max(count, 1))
        for _ in range(self.options.backups):
            best = backups.all(as_value(self.value)).max(axis=1)
            self._fit_value(targets.observations, best, _AVI_FIT_SHARE)
        values = backups.all(as_value(self.value))
        self._classify(Targets(targets.observations, targets.masks, values, values.max(axis=1)))

    def sl(self, demonstrations: Demonstrations) -> None:
        """Supervised learning of recorded actions."""
        seen, masks, actions, _ = demonstrations
        self.policy, loss = self._fitter.imitate(self.policy, seen, masks, actions)
        self.losses["policy_loss"] = loss

    def _budget(self) -> int:
        """About the simulator steps of a round of FBTS with these options."""
        options = self.options
        return options.value_steps + options.roots * options.simulations * (options.rollout + 1)

    def _games(self, count: int) -> Games:
        alike = self._limit, self.options.noise or 0.0, self.sampler is not None
        lineup = Lineup._make(np.full(count, each) for each in alike)
        return Games(self.simulator, self.sampler, lineup, self.gamma, self.rng)

    def _sample(self, count: int) -> Array:
        """Independent states: from the sampler, or each from a random moment of its own game."""
        if self.sampler:
            return self.sampler(count, self.rng)
        games = self._games(count)
        games.follow(self.actor, self.rng.integers(int(self._game_length), size=count))
        return games.states

    def _regress(self) -> None:
        if self.options.states == "games":
            self._regress_on_games()
        else:
            self._regress_on_samples()

    def _regress_on_games(self) -> None:
        steps = self.options.value_steps
        games = self._games(game_count(steps, self._limit))
        experience = gather(self.simulator, games, self.actor, steps, self.rng)
        self._game_length = experience.mean_length
        for refit in range(_REFITS):
            leaning = as_value(self.value) if refit else None
            seen, returns = experience.returns(leaning, self.gamma, self.options.trace or 0.0)
            self._fit_value(seen, returns, 1 / _REFITS)

    def _regress_on_samples(self) -> None:
        repeats = self.options.value_rollouts
        end = self.simulator.steps + self.options.value_steps
        horizon = horizon_of(self.gamma)
        most = max(_MOST_ROLLOUTS // repeats, _FEWEST_SAMPLES)
        seen = []
        means = []
        while self.simulator.steps < end:
            affordable = (end - self.simulator.steps) // (repeats * horizon)
            states = self._sample(int(np.clip(affordable, _FEWEST_SAMPLES, most)))
            seen.append(self.simulator.observe(states))
            returns = self._roll_out(states.repeat(repeats, axis=0), horizon, None)
            means.append(returns.reshape(-1, repeats).mean(axis=1))
        self._fit_value(np.concatenate(seen), np.concatenate(means), 1)

    def _roll_out(self, states: Array, steps: int, value: Value | None) -> Array:
        return roll_out(self.simulator, states, self.actor, steps, self.gamma, value, self.rng)

    def _fit_value(self, seen: Array, targets: Array, share: float) -> None:
        self.value, self.losses["value_loss"] = self._fitter.regress(
            self.value, seen, targets, share
        )

    def _classify(self, targets: Targets) -> None:
        self.policy, self.losses["policy_loss"] = self._fitter.classify(self.policy, targets)

    def _targets(self, teach: Callable[[Array], tuple[Array, Array]], count: int) -> Targets:
        """Ask a teacher about `count` states: samples, or the states of games that it plays.

        Those games pass to π_k between its turns, for long enough that each runs its course.
        """
        turns = -(-count // _ROOTS_AT_ONCE)
        size = -(-count // turns)
        parts = []
        games = self._games(size) if self.options.states == "games" else None
        for turn in range(turns):
            if games:
                longest = max(int(self._game_length * min(2 / turns, 1)), 1)
                games.follow(self.actor, self.rng.integers(longest, size=size))
            states = games.states.copy() if games else self._sample(size)
            masks = self.simulator.full_masks(states)
            seen = self.simulator.observe(states)
            action_values, values = teach(states)
            parts.append(Targets(seen, masks, action_values, values))
            if games:
                games.step(np.arange(size), action_values.argmax(axis=1), masks)
            self.progress((turn + 1) / turns)
        return Targets.join(parts)

    def _action_values(self, states: Array, repeats: int, horizon: int) -> Array:
        """[n, actions]: the mean of reward + γ × (`horizon` steps of π_k, then any value)."""
        masks = self.simulator.full_masks(states)
        value = as_value(self.value)
        rows, actions = np.nonzero(masks)
        values = np.where(masks, 0.0, -np.inf)
        for _ in range(repeats):
            after = self.simulator.step(states.take(rows, axis=0), actions.copy(), self.rng)
            later = np.zeros(len(rows))
            for is_cut, steps in ((False, horizon), (True, 0)):
                live = np.flatnonzero(~after.terminated & (after.truncated == is_cut))
                later[live] = self._roll_out(after.states[live], steps, value)
            values[rows, actions] += (after.rewards + self.gamma * later) / repeats
        return values


class _Backups:
    """Sampled transitions for every legal action of some states, kept for many backups."""

    MOST_STEPS = 4_000_000

    def __init__(
        self, simulator: ValidatedSimulator, repeats: int, gamma: float, rng: Generator
    ) -> None:
        self._simulator = simulator
        self.repeats = repeats
        self._gamma = gamma
        self._rng = rng
        self._parts: list[Callable[[Value | None], Array]] = []

    def add(self, states: Array) -> Callable[[Value | None], Array]:
        """Returns the function from a value to these states' Q̂."""
        masks = self._simulator.full_masks(states)
        rows, actions = (each.repeat(self.repeats) for each in np.nonzero(masks))
        after = self._simulator.step(states.take(rows, axis=0), actions, self._rng)
        rewards = after.rewards
        live = np.flatnonzero(~after.terminated)
        seen = self._simulator.observe(after.states.take(live, axis=0)) if len(live) else None

        def back_up(value: Value | None) -> Array:
            values = np.full(masks.shape, -np.inf)
            sampled = rewards.copy()
            if value and seen is not None:
                sampled[live] += self._gamma * value(seen)
            values[masks] = sampled.reshape(-1, self.repeats).mean(axis=1)
            return values

        self._parts.append(back_up)
        return back_up

    def all(self, value: Value | None) -> Array:
        return np.concatenate([part(value) for part in self._parts])
