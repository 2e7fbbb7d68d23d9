"""What self-play gives. Unlike self-play itself, it needs no JAX."""

from dataclasses import dataclass

from playout.learning.run_folder import Metrics
from playout.microrts.models.unit_network import NeuralModel


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedModel(NeuralModel):
    """What `train("rts")` gives: a `NeuralModel` for bots, with the record of its run.

    Attributes:
        round: The round that its networks are from.
        metrics: A row for each round, as in `metrics.csv`. Round 0 is what it started from.
    """

    round: int
    metrics: Metrics
