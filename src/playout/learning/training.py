"""Training on a simulator: its set-up, and the measurement of each round."""

import math
import time
import timeit
import warnings
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import Any

import msgspec
import numpy as np
from numpy.random import Generator

from playout.learning.budget import Budget, last_round_seconds
from playout.learning.checkpoints import Checkpoint
from playout.learning.demonstrations import Recorder, read_demonstrations
from playout.learning.episodes import EPISODES_AT_ONCE, Episodes, acting, play_episodes
from playout.learning.games import Sampler, Standing
from playout.learning.iteration import History, Iteration, first_policy, round_weight
from playout.learning.loop import Destination, Progress, Report, RoundResult, train_in_rounds
from playout.learning.networks import LookupTable, Network
from playout.learning.options import LOOKAHEAD, TrainOptions, options_for
from playout.learning.policy import Policy
from playout.learning.policy_files import PolicySource, load_player, policy_checkpoint, policy_in
from playout.learning.replay import Replay
from playout.learning.rounds import Round
from playout.learning.run_folder import Metrics
from playout.learning.stage import Stage, digest_of
from playout.learning.team import Team
from playout.learning.verdict import Evidence, NotLearningWarning, advice_on
from playout.runtime.blas import one_blas_thread
from playout.runtime.errors import InputError
from playout.runtime.files import validate
from playout.runtime.memory import Array
from playout.runtime.settings import ADVICE, check_settings, first_changed
from playout.simulators.acting import Actor, Demonstrations, as_actor, random_actions
from playout.simulators.adapt import discount_of
from playout.simulators.definition import Definition, definition_of, unchanged
from playout.simulators.validation import ValidatedSimulator

type StateSampler = Callable[[int, Generator], Any]  # a user's: that many states to learn from
type Callback = Callable[[dict[str, Any]], object]  # of a round's metrics; True ends the run

_ROUND_STREAM = 1
_EVALUATION_STREAM = 2
_PROBE_STREAM = 3
_PROBE_STATES = 64
_SLOW_STEP = 1e-5  # seconds for each state
_ROUNDING = 1e-6  # by which another machine's mean return may differ
_PAPER_GAMMA = 0.9999  # the highest; the paper's algorithms size their rollouts by it
_LARGEST_SHARED_TABLE = 10**6  # entries; a larger one costs more to send than to learn from
_FEWEST_SIGNALS = 20
_TRAINED_TURNS = 500  # what a trained starting policy counts as, so that it is changed gently
_MOST_BYTES = 2**36
_BYTES_PER_STEP = 48  # roughly, that a round keeps beside observations
_BYTES_PER_ACTION = 32
_OTHER_BEHAVIOUR = "a simulator, sampler or starting policy of other behaviour"
# For a fast simulator and a slow one: about the steps, and the fewest episodes, of a measurement.
_MEASUREMENTS = (400_000, 128), (10_000, 32)
_MOST_EPISODES = 4096


@dataclass(frozen=True, eq=False)
class TrainedPolicy(Policy):
    """What `train` gives for a simulator: a `Policy`, with the record of its run.

    Attributes:
        round: The round that it is from.
        metrics: A row for each round, as in `metrics.csv`. Round 0 is the starting policy.
        advice: If it is not clearly better than the starting policy, the likely cause.
    """

    round: int
    metrics: Metrics
    advice: str | None = None


@dataclass(frozen=True, kw_only=True)
class Task:
    """What there is to learn, and to learn from."""

    simulator: ValidatedSimulator
    name: str | None = None  # by which `evaluate` can find the simulator again
    initial_policy: PolicySource | None = None
    sample_states: StateSampler | None = None
    network: object = None  # the user's Flax module
    demonstrations: object = None  # the user's (observations, actions)
    recorder: Recorder | None = None  # in their place


def train_policy(
    task: Task,
    given: Mapping[str, Any],
    destination: Destination,
    progress: Progress | None,
    callback: Callback | None,
) -> TrainedPolicy:
    """`given` has options of `TrainOptions`."""
    if callback is not None and not callable(callback):
        raise InputError("callback must be a function of a round's metrics")
    destination.check()
    options = options_for(task.simulator.inner, given, destination.earlier_setting("algorithm"))
    kind = _LookaheadRun if options.algorithm == LOOKAHEAD else _PaperRun
    # BLAS rounds differently with each count of threads, and a run may resume with another.
    with one_blas_thread(), closing(kind(task, options, destination.path is not None)) as run:

        def is_over(metrics: Metrics) -> bool:
            is_new = metrics[-1]["round"] > run.earlier_rounds
            answer = callback(dict(metrics[-1])) if is_new and callback is not None else None
            return answer is True or answer is np.True_ or run.is_out_of_time(metrics)

        shown = _by_time(progress, run.budget) if progress and options.minutes else progress
        kept, metrics = train_in_rounds(run, options.rounds, destination, shown, is_over)
        advice = advice_on(run.evidence(kept))
    if advice:
        warnings.warn(advice, NotLearningWarning, stacklevel=3)
    policy = policy_in(kept, task.network)
    return TrainedPolicy(**vars(policy), round=kept.about["round"], metrics=metrics, advice=advice)


def _by_time(progress: Progress, budget: Budget) -> Progress:
    total = math.ceil(budget.seconds)
    return lambda done, of: progress(min(int(max(budget.used, total * done / of)), total), total)


class _Run:
    """What all algorithms share."""

    def __init__(self, task: Task, options: TrainOptions, is_saved: bool) -> None:
        self.budget = Budget(options.minutes)
        self.task = task
        self.game = task.name
        self.simulator = simulator = task.simulator
        self.options = options
        self.earlier_rounds = 0
        self.gamma = discount_of(simulator, options.gamma)
        self.initial_policy = load_player(self._given_or_own("initial_policy"))
        self.stage = Stage(
            simulator=simulator,
            sampler=_validated(self._given_or_own("sample_states"), simulator),
            first_actor=as_actor(self.initial_policy, simulator.action_count),
            gamma=self.gamma,
        )
        self.definition = self._definition() if is_saved else {}
        self.settings = self._settings()
        _check_memory(simulator, options)
        if not simulator.observation_count:
            import_module("playout.learning.optimiser")  # to name a missing extra before any work
        if options.algorithm != "sl" and task.demonstrations is not None:
            raise InputError(f"demonstrations are for the algorithm sl, not {options.algorithm}")
        if task.network is not None and (
            options.algorithm != LOOKAHEAD or simulator.observation_count
        ):
            raise InputError("network is for the algorithm lookahead, on other than indices")

    def close(self) -> None:
        pass

    def _given_or_own(self, name: str) -> Any:
        given = getattr(self.task, name)
        return getattr(self.simulator.inner, name, None) if given is None else given

    def _settings(self) -> dict[str, Any]:
        simulator = self.simulator
        return self.options.settings() | {
            "gamma": self.gamma,
            "simulator": f"{simulator.name} {getattr(simulator.inner, 'fingerprint', '')}".strip(),
            "action_count": simulator.action_count,
            "observation_count": simulator.observation_count,
            "time_limit": simulator.time_limit,
            "behaviour": self.stage.behaviour(),
        }

    def _definition(self) -> Definition:
        parts = self.simulator.definition()
        if self.task.sample_states is not None:
            parts |= definition_of(self.task.sample_states, "sample_states")
        if self.task.initial_policy is not None and not isinstance(self.initial_policy, Policy):
            parts |= definition_of(self.initial_policy, "initial_policy")
        return parts

    def resume(self, last: Checkpoint) -> None:
        """The definition shows changes that seldom matter, and whole episodes those in files."""
        stored = last.about.get("settings", {})
        differences = {"behaviour": _OTHER_BEHAVIOUR}
        check_settings(stored, self.settings, made="trained", differences=differences)
        definition = last.about.get("definition", self.definition)  # version 0.1 kept none
        if part := first_changed(definition, self.definition):
            raise InputError(f"{part} has changed since it was trained; {ADVICE}")
        self.definition = unchanged(definition, self.definition)
        metrics = last.about["metrics"]
        for name, (mean, _, _) in self._first_episodes.summary().items():
            if not math.isclose(mean, metrics[0].get(name, math.nan), rel_tol=_ROUNDING):
                raise InputError(f"it was trained with {_OTHER_BEHAVIOUR}; {ADVICE}")
        self.earlier_rounds = last.about["round"]
        self.budget.count_earlier(metrics)

    @cached_property
    def _first_episodes(self) -> Episodes:
        return self._measure(self.stage.first_actor, None)

    def first_figures(self) -> dict[str, float]:
        return _figures(self._first_episodes)

    def next_round(self, rounds: list[Checkpoint], report: Report) -> RoundResult:
        rng = np.random.default_rng([self.options.seed, _ROUND_STREAM, len(rounds) + 1])
        self.simulator.steps = 0
        policy, losses, about = self._learn(rounds, rng, report)
        steps = self.simulator.steps
        last_row = rounds[-1].about["metrics"][-1] if rounds else self.first_figures()
        episodes = self._measure(policy.actor(), last_row["length"])
        if self.definition:
            self.definition = unchanged(self.definition, self._definition())
        policy = replace(policy, parts=self.simulator.parts)
        checkpoint = policy_checkpoint(policy, self._merit(episodes))
        checkpoint = replace(
            checkpoint, about=checkpoint.about | about | {"definition": self.definition}
        )
        return RoundResult(checkpoint, _figures(episodes) | losses, steps)

    def _learn(
        self, rounds: list[Checkpoint], rng: Generator, report: Report
    ) -> tuple[Policy, dict[str, float], dict[str, Any]]:
        """The next policy, its losses, and what else its checkpoint is to keep."""
        raise NotImplementedError

    def _play(self, actor: Actor, seed: list[int], last_length: float | None) -> Episodes:
        raise NotImplementedError

    def is_out_of_time(self, metrics: Metrics) -> bool:
        raise NotImplementedError

    def _measure(self, actor: Actor, last_length: float | None) -> Episodes:
        started = time.monotonic()
        episodes = self._play(actor, [self.options.seed, _EVALUATION_STREAM], last_length)
        self.budget.measuring = time.monotonic() - started
        return episodes

    def _merit(self, episodes: Episodes) -> Array:
        """What rounds are compared by: scores, or else returns, discounted if nothing ends them."""
        if episodes.scores is not None:
            return episodes.scores
        is_table = self.simulator.observation_count
        return episodes.returns if self._is_episodic() and not is_table else episodes.discounted

    def _is_episodic(self) -> bool:
        return bool(self.simulator.time_limit)

    def evidence(self, kept: Checkpoint) -> Evidence:
        first = self._first_episodes
        signals = kept.about.get("history", {}).get("signals", _FEWEST_SIGNALS)
        rng = np.random.default_rng(_PROBE_STREAM)
        states = self.simulator.reset(_PROBE_STATES, rng)
        seen = self.simulator.observe(states)
        after = self.simulator.step(states, _any_actions(self.simulator, states, rng), rng)
        if not after.terminated.all():
            seen = np.concatenate([seen, self.simulator.observe(after.states[~after.terminated])])
        return Evidence(
            first=self._merit(first),
            kept=kept.returns,
            has_own_start=self.task.initial_policy is not None,
            has_signal=signals >= _FEWEST_SIGNALS,
            observations_vary=bool(np.ptp(seen, axis=0).any()),
            episode_length=float(first.lengths.mean()),
            gamma=self.gamma,
        )


class _PaperRun(_Run):
    """FBTS, or one of its baselines."""

    def __init__(self, task: Task, options: TrainOptions, is_saved: bool) -> None:
        super().__init__(task, options, is_saved)
        if self.gamma > _PAPER_GAMMA:
            raise InputError(
                f"{options.algorithm} needs a gamma of at most {_PAPER_GAMMA}; lookahead takes 1"
            )
        if options.algorithm == "sl":
            self._demonstrations = self._recorded()
            self.settings["demonstrations"] = digest_of(self._demonstrations[:3])

    def _recorded(self) -> Demonstrations:
        if self.task.recorder:
            return self.task.recorder(self.options.seed)
        return read_demonstrations(self.task.demonstrations, self.simulator)

    def is_out_of_time(self, metrics: Metrics) -> bool:
        return self.budget.is_spent(last_round_seconds(metrics))

    def _learn(
        self, rounds: list[Checkpoint], rng: Generator, report: Report
    ) -> tuple[Policy, dict[str, float], dict[str, Any]]:
        last = policy_in(rounds[-1]) if rounds else None
        work = Round(
            simulator=self.simulator,
            options=self.options,
            gamma=self.gamma,
            actor=last.actor(self.options.play_temperature) if last else self.stage.first_actor,
            sampler=self.stage.sampler,
            policy=last.function if last else None,
            value=last.value_function if last else None,
            rng=rng,
            progress=report,
        )
        if self.options.algorithm == "sl":
            self.simulator.steps = 0 if rounds else self._demonstrations.steps
            work.sl(self._demonstrations)
        else:
            getattr(work, self.options.algorithm)()
        assert work.policy is not None
        return Policy(work.policy, value_function=work.value), work.losses, {}

    def _play(self, actor: Actor, seed: list[int], last_length: float | None) -> Episodes:
        """A resumed run must meet the episodes that it first met, whichever version played them."""
        assert self.options.episodes
        player = acting(self.simulator, actor)
        at_once = 1 if self.simulator.is_unbatched else EPISODES_AT_ONCE
        return play_episodes(
            self.simulator, player, self.options.episodes, self.gamma, seed, at_once
        )


class _LookaheadRun(_Run):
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


def _validated(sampler: Any, simulator: ValidatedSimulator) -> Sampler | None:
    if sampler is not None and not callable(sampler):
        raise InputError("sample_states must be a function of a count and a generator")

    def sample(count: int, rng: Generator) -> Array:
        states = simulator.adopt(sampler(count, rng), rng, "the sampled states")
        return simulator.states("sample_states", states, count)

    return sample if sampler else None


def _any_actions(simulator: ValidatedSimulator, states: Array, rng: Generator) -> Array:
    return random_actions(simulator.masks(states), len(states), simulator.action_count, rng)


def _is_slow(simulator: ValidatedSimulator) -> bool:
    """By the quickest of a few steps, since the first may compile."""
    rng = np.random.default_rng(_PROBE_STREAM)
    first = simulator.reset(_PROBE_STATES, rng)
    actions = _any_actions(simulator, first, rng)
    seconds = timeit.repeat(lambda: simulator.step(first.copy(), actions.copy(), rng), number=1)
    return min(seconds) / _PROBE_STATES > _SLOW_STEP


def _check_memory(simulator: ValidatedSimulator, options: TrainOptions) -> None:
    """A round holds all its observations at once, and twice while it joins them."""
    seen = 2 * simulator.observe(simulator.reset(1, np.random.default_rng(_PROBE_STREAM))).nbytes
    row = simulator.action_count * _BYTES_PER_ACTION
    needs = {"observation_count": (simulator.observation_count or 0) * row}
    if options.algorithm in ("fbts", "nr", "dpi"):
        needs["roots"] = options.roots * (seen + row)
    if options.algorithm in ("fbts", "nr") and options.states == "games":
        needs["value_steps"] = options.value_steps * (seen + _BYTES_PER_STEP)
    for name, size in needs.items():
        if size > _MOST_BYTES:
            raise InputError(f"a round would take about {size >> 30:,} GiB of memory; lower {name}")


def _figures(episodes: Episodes) -> dict[str, float]:
    return {
        name + suffix: value
        for name, numbers in episodes.summary().items()
        for suffix, value in zip(("", "_low", "_high"), numbers, strict=True)
    }
