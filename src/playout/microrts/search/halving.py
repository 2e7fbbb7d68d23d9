"""The cut that ends each stage of successive halving (Karnin, Koren and Somekh 2013)."""

import numpy as np

from playout.runtime.memory import Array


def halve(merits: Array, fewest: int = 0) -> tuple[Array, int]:
    """The entrants from best to worst, equal ones in their present order, and how many go on."""
    return np.argsort(-merits, kind="stable"), max(len(merits) // 2, fewest)
