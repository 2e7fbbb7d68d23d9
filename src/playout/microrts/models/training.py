"""Fitting an action model: κ by grid search, feature selection and cross-validation."""

from dataclasses import dataclass

import numpy as np

from playout.microrts.models.aim import ActionModel, TypeModel
from playout.microrts.models.dataset import NEURAL, Dataset
from playout.microrts.models.estimates import KAPPAS, Blocks, Estimates
from playout.microrts.models.features import feature_size
from playout.microrts.models.unit_network import Model, NeuralModel, UnitNetwork
from playout.runtime.errors import InputError, whole_number
from playout.runtime.memory import Array
from playout.runtime.rng import check_seed

MAX_FOLDS = 100


@dataclass(frozen=True)
class Training:
    """A model, and how well models made in the same way predict games that they have not seen.

    Log-likelihoods are natural, and means over orders. With one fold there is no held-out figure.
    """

    model: Model
    games: int
    orders: int
    folds: int
    log_likelihood: float | None
    standard_error: float | None  # of that, from the spread between folds
    uniform_log_likelihood: float  # of a uniform choice among the legal actions
    orders_by_type: dict[str, int]


def learn(data: Dataset, *, folds: int = 10, select: bool = False, seed: int = 0) -> Training:
    """Fit a model for each unit type in the data, and one from all of it for the other types.

    A dataset with the features "neural" gives a network instead, trained anew for each fold.

    Args:
        data: What `load_dataset` gives.
        folds: Games are dealt at random into so many folds, or one each if there are fewer. Each
            fold is predicted with counts and κ from the others.
        select: Choose each type's features greedily, by held-out likelihood on those same folds,
            which flatters the figure a little.
        seed: It deals the games, and starts a network.

    Returns:
        The `model`, with its held-out `log_likelihood` for an order and the `standard_error` of
            that. With one fold, both are None.

    Raises:
        InputError: The data has no order, or `select` is given with one fold or a network.
    """
    if not isinstance(data, Dataset):
        raise InputError(f"learn takes what load_dataset returns, not a {type(data).__name__}")
    if not len(data):
        raise InputError("there is no order to learn from")
    games, game_of = np.unique(data.instances["game"], return_inverse=True)
    folds = min(whole_number("the number of folds", folds, 1, MAX_FOLDS), len(games))
    if select and folds < 2:
        raise InputError("selecting features needs two games and two folds, or more")
    fold_of = (np.random.default_rng(check_seed(seed)).permutation(len(games)) % folds)[game_of]
    if data.features != (NEURAL,):
        model, held_out = _learn_counts(data, fold_of, folds, select)
    elif select:
        raise InputError("a network has no features to select")
    else:
        model, held_out = _learn_network(data, fold_of, folds, seed)
    uniform = -float(np.log(data.instances["legal_count"], dtype=float).mean())
    mean, error = _pooled(held_out, np.bincount(fold_of)) if folds > 1 else (None, None)
    counts = zip(data.table.names, np.bincount(data.instances["type"]).tolist(), strict=False)
    by_type = {name: count for name, count in counts if count}
    return Training(model, len(games), len(data), folds, mean, error, uniform, by_type)


def _learn_network(data: Dataset, fold_of: Array, folds: int, seed: int) -> tuple[Model, Array]:
    from playout.microrts.models.network_fitting import fit_policy, log_likelihood, new_network

    def fit(rows: Dataset) -> UnitNetwork:
        rng = np.random.default_rng(seed)
        return fit_policy(new_network(data.table, False, rng), rows, rng)[0]

    held_out = [
        log_likelihood(fit(data.subset(fold_of != fold)), data.subset(fold_of == fold))
        for fold in range(folds if folds > 1 else 0)
    ]
    return NeuralModel(fit(data)), np.array(held_out)


def _learn_counts(data: Dataset, fold_of: Array, folds: int, select: bool) -> tuple[Model, Array]:
    """The model, and each fold's summed log-likelihood."""
    sizes = [
        feature_size(name, len(data.table.types), int(column.max()))
        for name, column in zip(data.features, data.values.T, strict=True)
    ]

    whole = _Fit(Estimates(data, fold_of, folds, sizes), select)
    by_type = {}
    held_out = np.zeros(folds)
    for type_id in np.unique(data.instances["type"]):
        name = data.table.names[type_id]
        rows = data.instances["type"] == type_id
        fit = _Fit(Estimates(data.subset(rows), fold_of[rows], folds, sizes), select)
        by_type[name] = fit.model()
        if folds > 1:
            is_in_one_fold = not fit.estimates.training_size.all()
            held_out += (whole if is_in_one_fold else fit).held_out(fit.blocks)

    return ActionModel(data.table.names, data.table.longest_range, by_type, whole.model()), held_out


def _pooled(sums: Array, sizes: Array) -> tuple[float, float]:
    """The mean over all folds' instances, and its standard error."""
    mean = sums.sum() / sizes.sum()
    return float(mean), float((sums - mean * sizes).std(ddof=1) * len(sums) ** 0.5 / sizes.sum())


class _Fit:
    """One type's estimates, with its features chosen."""

    def __init__(self, estimates: Estimates, select: bool) -> None:
        self.estimates = estimates
        self.folds = estimates.folds
        self.blocks = Blocks(estimates.data, estimates.fold_of, self.folds)
        self.columns = self._select() if select else list(range(len(estimates.likelihoods)))

    def _totals(self, variants: Array) -> Array:
        """[κ, fold, v], with the same variants for every fold."""
        tiled = np.tile(variants, (self.folds, 1))
        return self.estimates.log_likelihoods(self.blocks, self.columns, tiled)

    def _held_out_by_kappa(self, blocks: Blocks, columns: list[int]) -> Array:
        """[κ, fold]: each fold under the variant that has not seen it."""
        own = np.arange(self.folds)[:, None]
        return self.estimates.log_likelihoods(blocks, columns, own)[..., 0]

    def _select(self) -> list[int]:
        def score(columns: list[int]) -> float:
            return self._held_out_by_kappa(self.blocks, columns).sum(axis=1).max()

        chosen: list[int] = []
        best = score(chosen)
        while left := [
            each for each in range(len(self.estimates.likelihoods)) if each not in chosen
        ]:
            scores = [score([*chosen, column]) for column in left]
            if max(scores) <= best:
                break
            best = max(scores)
            chosen.append(left[scores.index(best)])
        return sorted(chosen)

    def model(self) -> TypeModel:
        by_kappa = self._totals(np.array([self.folds])).sum(axis=(1, 2))
        return self.estimates.model(self.columns, float(KAPPAS[by_kappa.argmax()]))

    def held_out(self, blocks: Blocks) -> Array:
        """[fold]: the summed log-likelihood of some instances, with κ from the other folds."""
        folds = np.arange(self.folds)
        totals = self._totals(folds)
        kappas = (totals.sum(axis=1) - totals[:, folds, folds]).argmax(axis=0)
        return self._held_out_by_kappa(blocks, self.columns)[kappas, folds]
