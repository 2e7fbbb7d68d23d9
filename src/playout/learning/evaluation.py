"""Measuring a policy, and comparing others with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from playout.learning.episodes import Episodes, Player, acting, play_episodes, searching
from playout.learning.guiding import search_problem
from playout.learning.policy import Policy
from playout.runtime.blas import one_blas_thread
from playout.runtime.errors import choose_name, whole_number
from playout.runtime.estimates import Estimate, difference_estimate, exact
from playout.runtime.rng import check_seed
from playout.simulators.acting import PolicyLike, as_actor
from playout.simulators.adapt import discount_of
from playout.simulators.validation import ValidatedSimulator

MAX_EPISODES = 10**6


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` gives.

    Attributes:
        episodes: The policy's own.
        others: By name, those of the policies that it was compared with.
    """

    episodes: Episodes
    others: dict[str, Episodes]

    @property
    def mean_return(self) -> Estimate:
        """The mean sum of an episode's rewards."""
        return self.episodes.summary()["return"]

    def lead_over(self, name: str) -> Estimate:
        """The policy's return less that of the one in `others`, episode by episode.

        Raises:
            InputError: No compared policy has that name.
        """
        own = self.episodes
        other = self.others[name if name in self.others else self._spelling(name)]
        lead = difference_estimate(own.returns, other.returns)
        return exact(lead.mean) if other is own or (own.is_exact and other.is_exact) else lead

    def _spelling(self, name: str) -> str:
        return choose_name("compared policy", name, map(str, self.others))


def evaluate_policies(
    simulator: ValidatedSimulator,
    policy: PolicyLike | None,
    others: Mapping[str, PolicyLike | None],
    *,
    episodes: int,
    gamma: float | None,
    seed: int,
    search_options: Mapping[str, Any],
) -> Evaluation:
    """None is the uniform policy. With any `search_options`, the first policy guides a search."""
    count = whole_number("the number of episodes", episodes, 2, MAX_EPISODES)
    if gamma is None and isinstance(policy, Policy):
        gamma = policy.gamma
    discount = discount_of(simulator, gamma)
    seeds = [check_seed(seed)]
    first_key = None if search_options else id(policy)  # a policy that is given twice plays once
    players: dict[int | None, Player] = {
        id(each): acting(simulator, as_actor(each, simulator.action_count))
        for each in ([] if search_options else [policy]) + list(others.values())
    }
    if search_options:
        players[None] = searching(search_problem(simulator, policy, None, gamma, search_options))
    with one_blas_thread():
        played = {
            key: play_episodes(simulator, player, count, discount, seeds)
            for key, player in players.items()
        }
    return Evaluation(played[first_key], {name: played[id(each)] for name, each in others.items()})
