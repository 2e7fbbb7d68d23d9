"""Training on a simulator: its set-up, and the measurement of each round."""

import hashlib
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import msgspec
import numpy as np
from numpy.random import Generator

from playout.learning.checkpoints import Checkpoint
from playout.learning.demonstrations import Recorder, read_demonstrations
from playout.learning.episodes import Episodes, play_episodes
from playout.learning.games import Sampler
from playout.learning.loop import Destination, Progress, Report, RoundResult, train_in_rounds
from playout.learning.options import TrainOptions
from playout.learning.policy import Policy
from playout.learning.policy_files import (
    PolicySource,
    load_player,
    policy_checkpoint,
    policy_in,
    value_in,
)
from playout.learning.rounds import Round
from playout.learning.run_folder import Metrics
from playout.runtime.blas import one_blas_thread
from playout.runtime.errors import InputError
from playout.runtime.memory import Array
from playout.runtime.options import read_options
from playout.runtime.settings import ADVICE, check_settings, first_changed
from playout.simulators.acting import Actor, Demonstrations, as_actor, choose
from playout.simulators.adapt import discount_of
from playout.simulators.definition import Definition, definition_of, unchanged
from playout.simulators.validation import ValidatedSimulator

type StateSampler = Callable[[int, Generator], Any]  # a user's: that many states to learn from

_BASELINE_ROUNDS = {"avi": 10, "dpi": 10, "sl": 1}  # the paper's
_ROUND_STREAM = 1
_EVALUATION_STREAM = 2
_PROBE_STREAM = 3
_PROBE_STATES = 8
_PROBE_STEPS = 8
_ROUNDING = 1e-6  # by which another machine's mean return may differ
_MOST_BYTES = 2**36
_BYTES_PER_STEP = 48  # roughly, that a round keeps beside observations
_BYTES_PER_ACTION = 32
_OTHER_BEHAVIOUR = "a simulator, sampler or starting policy of other behaviour"


@dataclass(frozen=True, eq=False)
class TrainedPolicy(Policy):
    """What `train` gives for a simulator: a `Policy`, with the record of its run.

    Attributes:
        round: The round that it is from.
        metrics: A row for each round, as in `metrics.csv`. Round 0 is the starting policy.
    """

    round: int
    metrics: Metrics


@dataclass(frozen=True, kw_only=True)
class Task:
    """What there is to learn, and to learn from."""

    simulator: ValidatedSimulator
    name: str | None = None  # by which `evaluate` can find the simulator again
    initial_policy: PolicySource | None = None
    sample_states: StateSampler | None = None
    demonstrations: object = None  # the user's (observations, actions)
    recorder: Recorder | None = None  # in their place


def train_policy(
    task: Task, given: Mapping[str, Any], destination: Destination, progress: Progress | None
) -> TrainedPolicy:
    """`given` has options of `TrainOptions`."""
    options = options_for(task.simulator.inner, given)
    destination.check()
    # BLAS rounds differently with each count of threads, and a run may resume with another.
    with one_blas_thread():
        run = _Run(task, options, is_saved=destination.path is not None)
        kept, metrics = train_in_rounds(run, options.rounds, destination, progress)
    return TrainedPolicy(policy_in(kept), kept.about["round"], metrics)


def options_for(simulator: Any, given: Mapping[str, Any]) -> TrainOptions:
    """What was given, over the algorithm's and the simulator's defaults."""
    given = {
        key.replace("-", "_").lower(): value for key, value in given.items() if value is not None
    }
    defaults = dict(getattr(simulator, "defaults", {}))
    if (algorithm := str(given.get("algorithm")).lower()) in _BASELINE_ROUNDS:
        defaults["rounds"] = _BASELINE_ROUNDS[algorithm]
    return read_options(TrainOptions, defaults | given)


class _Run:
    def __init__(self, task: Task, options: TrainOptions, is_saved: bool) -> None:
        self.task = task
        self.game = task.name
        self.simulator = simulator = task.simulator
        self.options = options
        self.gamma = discount_of(simulator, options.gamma)
        self.initial_policy = load_player(self._given_or_own("initial_policy"))
        self.first_actor = as_actor(self.initial_policy, simulator.action_count)
        self.sampler = self._validated(self._given_or_own("sample_states"))
        self.definition = self._definition() if is_saved else {}
        self.settings = self._settings()
        simulator.steps = 0
        _check_memory(simulator, options)
        if not simulator.observation_count:
            import_module("playout.learning.optimiser")  # to name a missing extra before any work
        if options.algorithm == "sl":
            self.demonstrations = self._demonstrations()
            seen, masks, actions, simulator.steps = self.demonstrations
            self.settings["demonstrations"] = _digest([seen, masks, actions])
        elif task.demonstrations is not None:
            raise InputError(f"demonstrations are for the algorithm sl, not {options.algorithm}")

    def _given_or_own(self, name: str) -> Any:
        given = getattr(self.task, name)
        return getattr(self.simulator.inner, name, None) if given is None else given

    def _validated(self, sampler: Any) -> Sampler | None:
        if sampler is not None and not callable(sampler):
            raise InputError("sample_states must be a function of a count and a generator")

        def sample(count: int, rng: Generator) -> Array:
            states = self.simulator.adopt(sampler(count, rng), rng, "the sampled states")
            return self.simulator.states("sample_states", states, count)

        return sample if sampler else None

    def _demonstrations(self) -> Demonstrations:
        if self.task.recorder:
            return self.task.recorder(self.options.seed)
        return read_demonstrations(self.task.demonstrations, self.simulator)

    def _settings(self) -> dict[str, Any]:
        simulator = self.simulator
        settings = msgspec.structs.asdict(self.options)
        del settings["rounds"]
        return settings | {
            "gamma": self.gamma,
            "simulator": f"{simulator.name} {getattr(simulator.inner, 'fingerprint', '')}".strip(),
            "action_count": simulator.action_count,
            "observation_count": simulator.observation_count,
            "time_limit": simulator.time_limit,
            "behaviour": self._probe(),
        }

    def _definition(self) -> Definition:
        parts = self.simulator.definition()
        if self.task.sample_states is not None:
            parts |= definition_of(self.task.sample_states, "sample_states")
        if self.task.initial_policy is not None and not isinstance(self.initial_policy, Policy):
            parts |= definition_of(self.initial_policy, "initial_policy")
        return parts

    def _probe(self) -> str:
        """A hash of a few steps, which changes with the simulator, sampler or starting policy."""
        simulator = self.simulator
        rng = np.random.default_rng(_PROBE_STREAM)
        states = (self.sampler or simulator.reset)(_PROBE_STATES, rng)
        seen = []
        for _ in range(_PROBE_STEPS):
            if len(states):
                actions = choose(simulator, self.first_actor, states, rng)
                seen += [simulator.observe(states), actions]
                after = simulator.step(states, actions, rng)
                seen.append(after.rewards)
                states = after.states[~(after.terminated | after.truncated)]
        return _digest([each.astype(np.float32) for each in seen])

    def resume(self, last: Checkpoint) -> None:
        """The definition shows changes that seldom matter, and whole episodes those in files."""
        stored = last.about.get("settings", {})
        differences = {"behaviour": _OTHER_BEHAVIOUR}
        check_settings(stored, self.settings, made="trained", differences=differences)
        definition = last.about.get("definition", self.definition)  # version 0.1 kept none
        if part := first_changed(definition, self.definition):
            raise InputError(f"{part} has changed since it was trained; {ADVICE}")
        self.definition = unchanged(definition, self.definition)
        first_row = last.about["metrics"][0]
        for name, (mean, _, _) in self._measure(self.first_actor).summary().items():
            if not math.isclose(mean, first_row.get(name, math.nan), rel_tol=_ROUNDING):
                raise InputError(f"it was trained with {_OTHER_BEHAVIOUR}; {ADVICE}")

    def first_figures(self) -> dict[str, float]:
        return _figures(self._measure(self.first_actor))

    def next_round(self, rounds: list[Checkpoint], report: Report) -> RoundResult:
        policy = policy_in(rounds[-1]) if rounds else None
        work = Round(
            simulator=self.simulator,
            options=self.options,
            gamma=self.gamma,
            actor=Policy(policy).actor(self.options.play_temperature)
            if policy
            else self.first_actor,
            sampler=self.sampler,
            policy=policy,
            value=value_in(rounds[-1]) if rounds else None,
            rng=np.random.default_rng([self.options.seed, _ROUND_STREAM, len(rounds) + 1]),
            progress=report,
        )
        if self.options.algorithm == "sl":
            work.sl(self.demonstrations)
        else:
            getattr(work, self.options.algorithm)()
        assert work.policy is not None
        episodes = self._measure(Policy(work.policy).actor())
        steps = self.simulator.steps
        self.simulator.steps = 0
        if self.definition:
            self.definition = unchanged(self.definition, self._definition())
        checkpoint = policy_checkpoint(work.policy, work.value, self._merit(episodes))
        checkpoint = replace(checkpoint, about={"definition": self.definition})
        return RoundResult(checkpoint, _figures(episodes) | work.losses, steps)

    def _measure(self, actor: Actor) -> Episodes:
        """These steps do not count as training's."""
        steps = self.simulator.steps
        seed = [self.options.seed, _EVALUATION_STREAM]
        episodes = play_episodes(self.simulator, actor, self.options.episodes, self.gamma, seed)
        self.simulator.steps = steps
        return episodes

    def _merit(self, episodes: Episodes) -> Array:
        """What rounds are compared by: scores, or else returns, discounted if nothing cuts them."""
        if episodes.scores is not None:
            return episodes.scores
        is_episodic = self.simulator.time_limit and not self.simulator.observation_count
        return episodes.returns if is_episodic else episodes.discounted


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


def _digest(arrays: Iterable[Array]) -> str:
    return hashlib.sha256(b"".join(each.tobytes() for each in arrays)).hexdigest()[:16]
