"""Measuring policies, on common random numbers so that small differences show."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from playout.arena.scores import Tally
from playout.formats.policies import load_checkpoint, load_player
from playout.formats.simulators import load_simulator
from playout.mdp.acting import Actor, as_actor, choose
from playout.mdp.adapt import discount_of
from playout.mdp.checked import Checked
from playout.runtime.errors import InputError, whole_number
from playout.runtime.files import as_path
from playout.runtime.memory import Array
from playout.runtime.rng import check_seed
from playout.runtime.statistics import CONFIDENCE

MAX_EPISODES = 10**6
_BATCH = 1024
_SIMULATOR_STREAM, _POLICY_STREAM = 0, 1


class Estimate(NamedTuple):
    """A mean, with its 95% interval."""

    mean: float
    low: float
    high: float


def estimate(values: Array) -> Estimate:
    """Student's interval, with its quantile from Fisher's expansion."""
    z, freedom = NormalDist().inv_cdf((1 + CONFIDENCE) / 2), max(len(values) - 1, 1)
    quantile = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    mean, margin = float(values.mean()), float(quantile * values.std(ddof=1) / len(values) ** 0.5)
    return Estimate(mean, mean - margin, mean + margin)


def score_estimate(scores: Array) -> Estimate:
    """Wilson's interval for wins, draws and losses, which stays wide when all are alike."""
    counts = [int((scores == each).sum()) for each in (1, 0.5, 0)]
    if sum(counts) < len(scores):
        return estimate(scores)
    return Estimate(float(scores.mean()), *Tally(*counts).interval())


@dataclass(frozen=True, eq=False)
class Episodes:
    """One row for each. An episode ends by itself, or is cut at `Checked.episode_limit`."""

    returns: Array  # the sum of rewards
    discounted: Array
    lengths: Array
    is_cut: Array
    scores: Array | None  # if the simulator gives them

    def summary(self) -> dict[str, Estimate]:
        found = {"return": self.returns, "discounted": self.discounted, "length": self.lengths}
        scores = {} if self.scores is None else {"score": score_estimate(self.scores)}
        return {name: estimate(values) for name, values in found.items()} | scores


@dataclass(frozen=True, eq=False)
class Evaluation:
    episodes: Episodes
    others: dict[str, Episodes]  # of the policies that it was compared with

    @property
    def mean_return(self) -> Estimate:
        return estimate(self.episodes.returns)

    def lead_over(self, name: str) -> Estimate:
        """The difference in return, episode by episode."""
        return estimate(self.episodes.returns - self.others[name].returns)


def evaluate(
    policy: Any,
    simulator: Any = None,
    episodes: int = 100,
    *,
    compare: Any = None,
    gamma: float | None = None,
    seed: int = 0,
) -> Evaluation:
    """Play episodes with a policy, or a training folder's, and with each policy in `compare`.

    `compare` is one policy, or a dict of them by name. Every policy gets the same first states and
    the same random numbers in each step.
    """
    about = (
        load_checkpoint(policy).about
        if isinstance(policy, str | os.PathLike) and as_path(policy).exists()
        else {}
    )
    load_player(policy)  # so that a missing file is named before a missing game
    gamma = about.get("settings", {}).get("gamma") if gamma is None else gamma
    checked = Checked(load_simulator(_named_game(about) if simulator is None else simulator))
    count, seed = (
        whole_number("the number of episodes", episodes, 2, MAX_EPISODES),
        check_seed(seed),
    )
    others = (
        compare if isinstance(compare, Mapping) else {} if compare is None else {"other": compare}
    )

    actors = [
        as_actor(load_player(each), checked.action_count) for each in (policy, *others.values())
    ]
    own, *theirs = (
        play_episodes(checked, actor, count, discount_of(checked, gamma), [seed])
        for actor in actors
    )
    return Evaluation(own, dict(zip(others, theirs, strict=True)))


def _named_game(about: dict[str, Any]) -> str:
    """A file may name its game, but never a module to import: loading one runs no code."""
    game = about.get("game")
    if not isinstance(game, str):
        raise InputError("say which game to play: this policy does not name one")
    if not re.fullmatch(r"(?i)moba(:\w+)?|gym:[\w/.-]+|.*\.npz", game):
        raise InputError(f"it was trained on your own code, so name that again: --game {game}")
    return game


def play_episodes(
    simulator: Checked, actor: Actor, count: int, gamma: float, seed: list[int]
) -> Episodes:
    size = 1 if getattr(simulator.inner, "steps_one_by_one", False) else _BATCH
    parts = [
        _play_batch(simulator, actor, min(size, count - first), gamma, [*seed, first])
        for first in range(0, count, size)
    ]
    returns, discounted, lengths, is_cut, ends = map(np.concatenate, zip(*parts, strict=True))
    return Episodes(returns, discounted, lengths, is_cut, simulator.scores(ends))


def _play_batch(
    simulator: Checked, actor: Actor, count: int, gamma: float, seed: list[int]
) -> tuple[Array, ...]:
    """An ended episode's row goes on with a stand-in, so that the others keep their luck."""
    luck, whim = (
        np.random.default_rng([*seed, stream]) for stream in (_SIMULATOR_STREAM, _POLICY_STREAM)
    )
    first = simulator.reset(count, luck)
    states, ends, is_live = first.copy(), first.copy(), np.ones(count, bool)
    returns, discounted, lengths = np.zeros(count), np.zeros(count), np.zeros(count, int)
    origin = luck.bit_generator.state
    for step in range(simulator.episode_limit(gamma)):
        luck.bit_generator.state = origin
        luck.bit_generator.advance((step + 1) << 64)  # type: ignore[attr-defined]
        after = simulator.step(states, choose(simulator, actor, states, whim), luck)
        returns += after.rewards * is_live
        discounted += gamma**step * after.rewards * is_live
        lengths += is_live
        states, has_ended = after.states, after.terminated | after.truncated
        if has_ended.any():
            ends[has_ended & is_live], states[has_ended] = (
                states[has_ended & is_live],
                first[has_ended],
            )
            is_live &= ~has_ended
            if not is_live.any():
                break
    ends[is_live] = states[is_live]
    return returns, discounted, lengths, is_live, ends
