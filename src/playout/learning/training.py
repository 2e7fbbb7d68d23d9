"""Training on a simulator, from a user's options to the policy that is kept."""

import math
import warnings
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from playout.learning.budget import Budget
from playout.learning.lookahead_run import LookaheadRun
from playout.learning.loop import Destination, Progress, train_in_rounds
from playout.learning.options import LOOKAHEAD, options_for
from playout.learning.paper_run import PaperRun
from playout.learning.policy import Policy
from playout.learning.policy_files import policy_in
from playout.learning.run_folder import Metrics
from playout.learning.simulator_run import Task
from playout.learning.verdict import NotLearningWarning, advice_on
from playout.runtime.blas import one_blas_thread
from playout.runtime.errors import InputError

type Callback = Callable[[dict[str, Any]], object]  # of a round's metrics; True ends the run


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
    kind = LookaheadRun if options.algorithm == LOOKAHEAD else PaperRun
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
