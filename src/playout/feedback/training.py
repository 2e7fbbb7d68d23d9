"""Training on a simulator: its set-up, and the measurement of each round."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from playout.feedback.demonstrations import load_demonstrations
from playout.feedback.evaluation import Episodes, play_episodes
from playout.feedback.games import Sampler
from playout.feedback.loop import run_rounds
from playout.feedback.options import TrainOptions
from playout.feedback.rounds import Round
from playout.formats.policies import Checkpoint, load_player
from playout.formats.simulators import load_simulator
from playout.mdp.acting import Actor, Rng, as_actor, choose
from playout.mdp.adapt import discount_of
from playout.mdp.checked import Checked
from playout.models.policy import Policy
from playout.runtime import VERSION
from playout.runtime.errors import InputError
from playout.runtime.files import PathLike, as_path
from playout.runtime.options import read_options

_BASELINE_ROUNDS = {"avi": 10, "dpi": 10, "sl": 1}  # the paper's
_ROUND_STREAM, _EVALUATION_STREAM, _PROBE_STREAM = 1, 2, 3
_PROBE_STATES, _PROBE_STEPS = 8, 8
_MOST_BYTES = 2**36
_BYTES_PER_STEP, _BYTES_PER_ACTION = 48, 32  # roughly, that a round keeps beside observations


@dataclass(frozen=True, eq=False)
class TrainedPolicy(Policy):
    """The policy of `round`, and `metrics` for each round; round 0 is the starting policy."""

    round: int
    metrics: list[dict[str, Any]]


def train(
    simulator: Any,
    out: PathLike | None = None,
    *,
    initial_policy: Any = None,
    sample_states: Callable[[int, Rng], Any] | None = None,
    demonstrations: Any = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Any:
    """Train a policy on a simulator, a Gymnasium environment, or a name for `load_simulator`.

    `options` are those of `TrainOptions`. `sample_states(count, rng)` gives states to learn from.
    With `out`, each round is saved, and a second call goes on from the last one.
    NumPy's BLAS is held to one thread meanwhile.

    The result is the last round's policy, unless it measured clearly worse than an earlier one.

    "rts" trains microRTS's networks by self-play instead. It takes `SelfPlayOptions`, `workers` and
    `scheduler`, and its result is a model for bots.
    """
    if isinstance(simulator, str) and simulator.lower() == "rts":
        from playout.feedback.self_play import train_rts  # it needs JAX at once

        if sample_states is not None or demonstrations is not None:
            raise InputError("self-play takes no sampled states or demonstrations")
        return train_rts(out, initial_policy, progress, **options)
    checked = Checked(load_simulator(simulator))
    game = os.fspath(simulator) if isinstance(simulator, str | os.PathLike) else None
    if game and game.lower().endswith(".npz"):
        game = str(as_path(game).resolve())
    chosen = options_for(checked.inner, options)
    # BLAS rounds differently with each count of threads, and a run may resume with another.
    with threadpool_limits(1, user_api="blas"):
        run = _Run(checked, chosen, initial_policy, sample_states, demonstrations)
        kept, metrics = run_rounds(run, chosen.rounds, out, game, progress)
    return TrainedPolicy(kept.policy, kept.about["round"], metrics)


def options_for(simulator: Any, given: dict[str, Any]) -> TrainOptions:
    """What was given, over the algorithm's and the simulator's defaults."""
    given = {
        key.replace("-", "_").lower(): value for key, value in given.items() if value is not None
    }
    defaults = dict(getattr(simulator, "defaults", {}))
    if (algorithm := str(given.get("algorithm")).lower()) in _BASELINE_ROUNDS:
        defaults["rounds"] = _BASELINE_ROUNDS[algorithm]
    return read_options(TrainOptions, defaults | given)


class _Run:
    def __init__(
        self,
        simulator: Checked,
        options: TrainOptions,
        initial: Any,
        sampler: Any,
        demonstrations: Any,
    ) -> None:
        self.simulator, self.options = simulator, options
        self.gamma = discount_of(simulator, options.gamma)
        if initial is None:
            initial = getattr(simulator.inner, "initial_policy", None)
        self.first_actor = as_actor(load_player(initial), simulator.action_count)
        self.sampler = self._checked(
            getattr(simulator.inner, "sample_states", None) if sampler is None else sampler
        )
        self.settings = msgspec.structs.asdict(options) | {"gamma": self.gamma, "playout": VERSION}
        del self.settings["rounds"]
        self.settings["simulator"] = (
            f"{simulator.name} {getattr(simulator.inner, 'fingerprint', '')}".strip()
        )
        for name in ("action_count", "observation_count", "time_limit"):
            self.settings[name] = getattr(simulator, name)
        self.settings["behaviour"] = self._probe()
        simulator.steps = 0
        _check_memory(simulator, options)
        if not simulator.observation_count:
            import_module("playout.models.descent")  # to name a missing extra before any work
        if options.algorithm == "sl":
            self.demonstrations = load_demonstrations(demonstrations, simulator, options.seed)
            self.settings["demonstrations"] = _digest(self.demonstrations)
        elif demonstrations is not None:
            raise InputError(f"demonstrations are for the algorithm sl, not {options.algorithm}")

    def _checked(self, sampler: Any) -> Sampler | None:
        if sampler is not None and not callable(sampler):
            raise InputError("sample_states must be a function of a count and a generator")

        def sample(count: int, rng: Rng) -> Any:
            states = self.simulator.adopt(sampler(count, rng), rng, "the sampled states")
            return self.simulator.states("sample_states", states, count)

        return sample if sampler else None

    def _probe(self) -> str:
        """A hash of a few steps, which changes with the simulator, sampler or starting policy."""
        simulator, rng = self.simulator, np.random.default_rng(_PROBE_STREAM)
        states, seen = (self.sampler or simulator.reset)(_PROBE_STATES, rng), []
        for _ in range(_PROBE_STEPS):
            if len(states):
                actions = choose(simulator, self.first_actor, states, rng)
                seen += [simulator.observe(states), actions]
                after = simulator.step(states, actions, rng)
                seen.append(after.rewards)
                states = after.states[~(after.terminated | after.truncated)]
        return _digest([each.astype(np.float32) for each in seen])

    def first_figures(self) -> dict[str, float]:
        return _figures(self._measure(self.first_actor))

    def next_round(
        self, rounds: list[Checkpoint], report: Callable[[float], None]
    ) -> tuple[Checkpoint, int]:
        number, last = len(rounds) + 1, rounds[-1] if rounds else None
        work = Round(
            *(self.simulator, self.options, self.gamma),
            actor=Policy(last.policy).actor(self.options.play_temperature)
            if last
            else self.first_actor,
            sampler=self.sampler,
            policy=last.policy if last else None,
            value=last.value if last else None,
            rng=np.random.default_rng([self.options.seed, _ROUND_STREAM, number]),
            progress=report,
        )
        if self.options.algorithm == "sl":
            work.sl(self.demonstrations)
        else:
            getattr(work, self.options.algorithm)()
        assert work.policy is not None
        episodes = self._measure(Policy(work.policy).actor())
        steps, self.simulator.steps = self.simulator.steps, 0
        figures = _figures(episodes) | work.losses
        return Checkpoint(work.policy, work.value, self._merit(episodes), figures), steps

    def _measure(self, actor: Actor) -> Episodes:
        """These steps do not count as training's."""
        steps, seed = self.simulator.steps, [self.options.seed, _EVALUATION_STREAM]
        episodes = play_episodes(self.simulator, actor, self.options.episodes, self.gamma, seed)
        self.simulator.steps = steps
        return episodes

    def _merit(self, episodes: Episodes) -> Any:
        """What rounds are compared by: scores, or else returns, discounted if nothing cuts them."""
        if episodes.scores is not None:
            return episodes.scores
        is_episodic = self.simulator.time_limit and not self.simulator.observation_count
        return episodes.returns if is_episodic else episodes.discounted


def _check_memory(simulator: Checked, options: TrainOptions) -> None:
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


def _digest(arrays: Any) -> str:
    return hashlib.sha256(b"".join(each.tobytes() for each in arrays)).hexdigest()[:16]
