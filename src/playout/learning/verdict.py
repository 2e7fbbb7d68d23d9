"""Whether training has got anywhere, and if not, the likely cause."""

from typing import NamedTuple

from playout.runtime.memory import Array
from playout.runtime.statistics import mean_interval

_LONG_HORIZONS = 5  # episodes that last this many times 1 / (1 - γ) are beyond the value's sight


class NotLearningWarning(UserWarning):
    """Training ended with a policy that is not clearly better than the one that it started from.

    The message gives the likely cause. The result's `advice` has the same text, and the policy is
    returned and saved as usual.
    """


class Evidence(NamedTuple):
    first: Array  # the merits of the starting policy's episodes
    kept: Array  # those of the kept round's, which start with the same episodes
    has_own_start: bool
    has_signal: bool  # rewards have varied, or episodes have ended
    observations_vary: bool
    episode_length: float
    gamma: float


def advice_on(evidence: Evidence) -> str | None:
    """None if the kept policy is clearly better than the starting one."""
    count = min(len(evidence.first), len(evidence.kept))
    gains = evidence.kept[:count] - evidence.first[:count]
    low, high = mean_interval(gains)
    if low > 0:
        return None
    return (
        "the trained policy is not clearly better than the starting one: it gains "
        f"{gains.mean():.3g} ({low:.3g} to {high:.3g}) over {count:,} episodes. {_cause(evidence)}"
    )


def _cause(evidence: Evidence) -> str:
    if not evidence.has_signal:
        return (
            "Its games hardly ever met a reward that differs from the rest. Reward progress, or "
            "give sample_states near the goal, or an initial_policy that sometimes gets there"
        )
    if not evidence.observations_vary:
        return "Its observations were all alike. Let observe show what the best action depends on"
    if evidence.has_own_start:
        return "The starting policy may be near the best already. If not, allow more minutes"
    if evidence.episode_length * (1 - evidence.gamma) > _LONG_HORIZONS:
        return (
            f"Episodes last {evidence.episode_length:.0f} steps, and gamma={evidence.gamma} looks "
            f"only about {1 / (1 - evidence.gamma):.0f} ahead. If actions pay off later than that, "
            "raise gamma. Otherwise allow more minutes"
        )
    return (
        "Allow more minutes, or more episodes to show a small gain. If that does not help, check "
        "that actions change the rewards, and that observations show what the best one depends on"
    )
