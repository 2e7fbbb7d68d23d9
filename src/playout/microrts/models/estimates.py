"""Laplace estimates from a dataset, and the likelihood that they give to instances at every κ.

Counts are kept by fold. *Variant* f is the model of all folds but f, and variant `folds` is the
model of all the data, so one pass over the instances serves every variant and every κ.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from playout.microrts.engine.actions import KINDS, action_list
from playout.microrts.models.aim import MAX_PARAMETERS, TypeModel, calibration
from playout.microrts.models.dataset import Dataset
from playout.microrts.models.inference import kind_sets
from playout.runtime.errors import whole_number
from playout.runtime.memory import Array

MAX_ESTIMATES = 2**26
KAPPAS = np.arange(21) / 20
_BLOCK_SCORES = 2**13  # with every κ, a block stays in the processor's cache


class Estimates:
    """The probabilities of one unit type's model. Each table's last axis is the variant."""

    def __init__(self, data: Dataset, fold_of: Array, folds: int, sizes: Sequence[int]) -> None:
        self.data = data
        self.fold_of = fold_of
        self.folds = folds
        actions = action_list(len(data.table.types), data.table.longest_range)
        parameters = sum(sizes) * len(actions)
        whole_number("the number of parameters", parameters, 0, MAX_PARAMETERS)
        whole_number("the number of parameters times folds", parameters * folds, 0, MAX_ESTIMATES)
        self._kinds = np.array([action.kind for action in actions])
        chosen = data.instances["action"].astype(np.int64)

        by_set = self._count(data.instances["kinds"], 2**KINDS, chosen)  # [set, action, variant]
        times = by_set.sum(axis=0)
        self.training_size = times.sum(axis=0)
        self.prior = (times + 1) / (self.training_size + len(actions))

        is_kind = (self._kinds == np.arange(KINDS)[:, None]).astype(np.int64)
        both = np.einsum("ka,sl,sav->klv", is_kind, kind_sets(), by_set, optimize=True)
        self.legal_given = (both + 1) / ((is_kind @ times)[:, None] + 2)

        self.likelihoods = [
            ((self._count(column, size, chosen) + 1) / (times + size)).astype(np.float32)
            for column, size in zip(data.values.T, sizes, strict=True)
        ]
        self._log_likelihoods = [np.log(table) for table in self.likelihoods]
        legal_logs = np.einsum("sl,alv->sav", kind_sets(), np.log(self.legal_given)[self._kinds])
        self._log_priors = (np.log(self.prior) + legal_logs).astype(np.float32)

    def _count(self, values: Array, size: int, chosen: Array) -> Array:
        """[value, action, variant]: how many training instances have both."""
        shape = (size, len(self._kinds), self.folds + 1)
        cells = np.ravel_multi_index((values, chosen, self.fold_of), shape)
        by_fold = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        return by_fold.sum(axis=2, keepdims=True) - by_fold

    def model(self, columns: Sequence[int], kappa: float) -> TypeModel:
        """The model of all the data, with some of its features."""
        tables = {
            self.data.features[each]: self.likelihoods[each][..., -1].copy() for each in columns
        }
        return TypeModel(self.prior[:, -1].copy(), tables, self.legal_given[..., -1].copy(), kappa)

    def log_likelihoods(self, blocks: Blocks, columns: Sequence[int], variants: Array) -> Array:
        """[κ, fold, v]: the sum over a fold's instances, under variant `variants[fold, v]`."""
        totals = np.zeros((len(KAPPAS), *variants.shape))
        width = len(self._kinds)
        for fold, chosen in enumerate(variants):
            priors = self._log_priors[..., chosen].reshape(-1, len(chosen))
            tables = [self._log_likelihoods[each][..., chosen] for each in columns]
            for kinds, legal, action, values in blocks.of_fold(fold, len(chosen)):
                scores = priors.take(kinds * width + legal, axis=0)  # [legal, instance, v]
                for table, column in zip(tables, columns, strict=True):
                    cells = values[:, column] * width + legal
                    scores += table.reshape(-1, len(chosen)).take(cells, axis=0)
                exponents = calibration(KAPPAS, len(columns) + kinds.bit_count())
                totals[:, fold] += _softmax_sums(scores, legal == action, exponents)
        return totals


def _softmax_sums(scores: Array, is_chosen: Array, exponents: Array) -> Array:
    """[exponent, v]: the chosen actions' log-probabilities, summed over the instances."""
    scores -= scores.max(axis=0)
    weights = np.multiply.outer(exponents.astype(np.float32), scores)
    norms = np.log(np.exp(weights, out=weights).sum(axis=1)).sum(axis=1, dtype=float)
    return np.outer(exponents, scores[is_chosen].sum(axis=0, dtype=float)) - norms


class Blocks:
    """Instances sorted into runs with the same fold, legal kinds and number of legal actions."""

    def __init__(self, data: Dataset, fold_of: Array, folds: int) -> None:
        keys = np.ravel_multi_index(
            (fold_of, data.instances["kinds"], data.instances["legal_count"]), (folds, 2**8, 2**16)
        )
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1)).tolist()
        self._data = data.subset(order)
        self._runs: list[list[tuple[int, int]]] = [[] for _ in range(folds)]
        for first, end in pairwise([*starts, len(order)]):
            self._runs[fold_of[order[first]]].append((first, end))

    def of_fold(self, fold: int, variants: int) -> Iterator[tuple[int, Array, Array, Array]]:
        """Legal kinds, legal actions [count, n], chosen actions [n] and values [n, features]."""
        data = self._data
        for first, end in self._runs[fold]:
            kinds, count = (int(data.instances[first][key]) for key in ("kinds", "legal_count"))
            step = max(1, _BLOCK_SCORES // (count * variants))
            for start in range(first, end, step):
                rows = slice(start, min(start + step, end))
                legal = data.legal[data.instances["legal_start"][rows] + np.arange(count)[:, None]]
                values = data.values[rows].astype(np.int64)
                yield kinds, legal.astype(np.int64), data.instances["action"][rows], values
