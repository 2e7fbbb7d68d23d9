"""A run of the default algorithm: what it carries from round to round."""

import timeit
from typing import Any

import msgspec
import numpy as np
from numpy.random import Generator

from playout.learning.budget import last_round_seconds
from playout.learning.checkpoints import Checkpoint
from playout.learning.episodes import Episodes, acting, play_episodes
from playout.learning.games import Standing
from playout.learning.iteration import History, Iteration, first_policy, round_weight
from playout.learning.loop import Report
from playout.learning.networks import LookupTable, Network
from playout.learning.options import TrainOptions
from playout.learning.policy import Policy
from playout.learning.policy_files import policy_in
from playout.learning.replay import Replay
from playout.learning.run_folder import Metrics
from playout.learning.simulator_run import (
    PROBE_STATES,
    PROBE_STREAM,
    SimulatorRun,
    Task,
    any_actions,
)
from playout.learning.team import Team
from playout.runtime.files import validate
from playout.simulators.acting import Actor
from playout.simulators.validation import ValidatedSimulator

_SLOW_STEP = 1e-5  # seconds for each state
_LARGEST_SHARED_TABLE = 10**6  # entries; a larger one costs more to send than to learn from
_TRAINED_TURNS = 500  # what a trained starting policy counts as, so that it is changed gently
# For a fast simulator and a slow one: about the steps, and the fewest episodes, of a measurement.
_MEASUREMENTS = (400_000, 128), (10_000, 32)
_MOST_EPISODES = 4096


class LookaheadRun(SimulatorRun):
    def __init__(self, task: Task, options: TrainOptions, is_saved: bool) -> None:
        super().__init__(task, options, is_saved)
        simulator = self.simulator
        self._is_slow = simulator.is_unbatched or bool(options.minutes and _is_slow(simulator))
        self._last: Policy | None = None
        self._standings: list[Standing | None] = []
        entries = (simulator.observation_count or 0) * simulator.action_count
        workers = 1 if entries > _LARGEST_SHARED_TABLE else options.workers
        self._team = Team(self.stage, workers, options.scheduler)

    def close(self) -> None:
        self._team.close()

    def resume(self, last: Checkpoint) -> None:
        self._is_slow = getattr(self._history(last), "is_slow", self._is_slow)
        super().resume(last)
        self._last = policy_in(last, self.task.network)

    def _is_episodic(self) -> bool:
        return super()._is_episodic() or not self._first_episodes.is_cut.any()

    def _history(self, last: Checkpoint) -> History | None:
        return validate(last.about.get("history"), History | None)  # type: ignore[arg-type]

    def is_out_of_time(self, metrics: Metrics) -> bool:
        return self.budget.is_spent()

    def _learn(
        self, rounds: list[Checkpoint], rng: Generator, report: Report
    ) -> tuple[Policy, dict[str, float], dict[str, Any]]:
        """A run by rounds must be the same if it is resumed, so it keeps nothing between them."""
        if not (self._standings and self.options.minutes):
            self._replay = Replay()
            self._standings = [None] * self._team.shares
        start = self._last or self._trained_start()
        work = Iteration(
            stage=self.stage,
            team=self._team,
            options=self.options,
            history=(self._history(rounds[-1]) if rounds else None) or self._first_history(start),
            number=len(rounds) + 1,
            imitates=start is None and self.initial_policy is not None,
            seconds=self.budget.for_learning,
            fills_the_time=bool(rounds) and self._is_last(rounds[-1].about["metrics"]),
            replay=self._replay,
            standings=self._standings,
            rng=rng,
            progress=report,
        )
        start = start or first_policy(self.stage, self.options, self.task.network, rng)
        self._last, losses = work.run(start)
        return self._last, losses, {"history": msgspec.to_builtins(work.history)}

    def _trained_start(self) -> Policy | None:
        """The starting policy, if this algorithm can go on from its very networks."""
        start = self.initial_policy
        if not isinstance(start, Policy) or start.gamma != self.gamma or not start.value_function:
            return None
        is_built_in = type(start.function) is Network and start.function.activation == "relu"
        is_table = isinstance(start.function, LookupTable)
        start.guide(self.simulator)  # which checks that it fits
        return start if (is_built_in or is_table) and self.task.network is None else None

    def _first_history(self, start: Policy | None) -> History:
        return History(self._is_slow, turns=_TRAINED_TURNS if start else 0)

    def _is_last(self, metrics: Metrics) -> bool:
        done = metrics[-1]["round"]
        if done + 1 >= self.options.rounds:
            return False
        unit = last_round_seconds(metrics) / round_weight(done)
        return done > 1 and self.budget.is_last_round(
            unit * round_weight(done + 1), unit * round_weight(done + 2)
        )

    def _play(self, actor: Actor, seed: list[int], last_length: float | None) -> Episodes:
        """Short episodes are many, as each tells little."""
        steps, fewest = _MEASUREMENTS[self._is_slow]
        player = acting(self.simulator, actor)
        count = self.options.episodes
        if count is None:
            if last_length is None:
                trial = play_episodes(self.simulator, player, fewest, self.gamma, seed)
                last_length = trial.lengths.mean()
            count = int(
                np.clip(2 ** np.floor(np.log2(steps / last_length)), fewest, _MOST_EPISODES)
            )
        return play_episodes(self.simulator, player, count, self.gamma, seed)


def _is_slow(simulator: ValidatedSimulator) -> bool:
    """By the quickest of a few steps, since the first may compile."""
    rng = np.random.default_rng(PROBE_STREAM)
    first = simulator.reset(PROBE_STATES, rng)
    actions = any_actions(simulator, first, rng)
    seconds = timeit.repeat(lambda: simulator.step(first.copy(), actions.copy(), rng), number=1)
    return min(seconds) / PROBE_STATES > _SLOW_STEP
