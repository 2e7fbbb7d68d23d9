"""What every algorithm's run on a simulator shares: its set-up, resuming and measurements."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
from numpy.random import Generator

from playout.learning.budget import Budget
from playout.learning.checkpoints import Checkpoint
from playout.learning.demonstrations import Recorder
from playout.learning.episodes import Episodes
from playout.learning.games import Sampler
from playout.learning.loop import Report, RoundResult
from playout.learning.options import LOOKAHEAD, TrainOptions
from playout.learning.policy import Policy
from playout.learning.policy_files import PolicySource, load_player, policy_checkpoint
from playout.learning.run_folder import Metrics
from playout.learning.stage import Stage
from playout.learning.verdict import Evidence
from playout.runtime.errors import InputError
from playout.runtime.memory import Array
from playout.runtime.settings import ADVICE, check_settings, first_changed
from playout.simulators.acting import Actor, as_actor, random_actions
from playout.simulators.adapt import discount_of
from playout.simulators.definition import Definition, definition_of, unchanged
from playout.simulators.validation import ValidatedSimulator

type StateSampler = Callable[[int, Generator], Any]  # a user's: that many states to learn from

_ROUND_STREAM = 1
_EVALUATION_STREAM = 2
PROBE_STREAM = 3
PROBE_STATES = 64
_ROUNDING = 1e-6  # by which another machine's mean return may differ
_FEWEST_SIGNALS = 20
_MOST_BYTES = 2**36
_BYTES_PER_STEP = 48  # roughly, that a round keeps beside observations
_BYTES_PER_ACTION = 32
_OTHER_BEHAVIOUR = "a simulator, sampler or starting policy of other behaviour"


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


class SimulatorRun:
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
        rng = np.random.default_rng(PROBE_STREAM)
        states = self.simulator.reset(PROBE_STATES, rng)
        seen = self.simulator.observe(states)
        after = self.simulator.step(states, any_actions(self.simulator, states, rng), rng)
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


def _validated(sampler: Any, simulator: ValidatedSimulator) -> Sampler | None:
    if sampler is not None and not callable(sampler):
        raise InputError("sample_states must be a function of a count and a generator")

    def sample(count: int, rng: Generator) -> Array:
        states = simulator.adopt(sampler(count, rng), rng, "the sampled states")
        return simulator.states("sample_states", states, count)

    return sample if sampler else None


def any_actions(simulator: ValidatedSimulator, states: Array, rng: Generator) -> Array:
    return random_actions(simulator.masks(states), len(states), simulator.action_count, rng)


def _check_memory(simulator: ValidatedSimulator, options: TrainOptions) -> None:
    """A round holds all its observations at once, and twice while it joins them."""
    seen = 2 * simulator.observe(simulator.reset(1, np.random.default_rng(PROBE_STREAM))).nbytes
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
