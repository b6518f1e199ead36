"""The fitted models of a cross-validation, and the rows that each learnt from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from hidimstat_ale._data.features import excerpt
from hidimstat_ale._model import fitted_schema, wrappers
from hidimstat_ale._types import Array, Rows

_CHANCE = 1e-5  # that shuffled splits are taken for uneven ones
_WHAT_TO_PASS = (
    "Pass the result of cross_validate(..., return_estimator=True, return_indices=True), or a list "
    "of fitted models and a list of (train, test) row positions."
)


@dataclass(frozen=True, eq=False)
class Splits:
    """Which rows of ``X`` each model was fitted and tested on."""

    is_train: Array  # (folds, rows)
    is_test: Array  # likewise
    why_no_band: str | None = None  # a clause, if they can give none

    @classmethod
    def read(cls, splits: Any, n_models: int) -> Self:
        if not isinstance(splits, Iterable):
            raise TypeError(
                f"splits must list (train, test) row positions, got {splits!r:.60}. For a "
                "splitter, pass the list(cv.split(X, y)) that the models were fitted on."
            )
        pairs = [_read_split(split) for split in splits]
        if len(pairs) != n_models:
            raise ValueError(f"There are {n_models} models but {len(pairs)} splits. Pass one each.")
        n_rows = 1 + max(max(train.max(), test.max()) for train, test in pairs)
        is_train, is_test = np.zeros((2, n_models, n_rows), dtype=bool)
        for fold, (train, test) in enumerate(pairs):
            is_train[fold, train] = True
            is_test[fold, test] = True
        if (is_train & is_test).any():
            fold, row = np.argwhere(is_train & is_test)[0]
            raise ValueError(f"Split {fold} has row {row} in both its train and its test rows.")
        if n_models > 2 and is_train.sum(axis=0).max() == 1 and is_test.mean() > 0.5:
            raise ValueError(
                "No two splits share a training row, and each tests on most rows, so they look "
                "like (test, train). Pass them as (train, test), or leave them out to do without "
                "a band."
            )
        if is_train.sum() < sum(len(train) for train, _ in pairs):
            return cls(is_train, is_test, "the splits repeat training rows, as a bootstrap does")
        return cls(is_train, is_test)

    def for_table(self, n_rows: int) -> Self:
        """Check the length of ``X``. Only splits that skip rows may also skip its last few."""
        n_known = self.is_train.shape[1]
        skipped_share = 1 - (self.is_train | self.is_test).any(axis=0).mean()
        if n_rows < n_known or skipped_share ** (n_rows - n_known) < 1e-6:
            raise ValueError(
                f"X has {n_rows:,} rows, but the splits are of {n_known:,}. Pass the X that was "
                "cross-validated. For other rows, leave out the splits: ALE.from_folds(models)."
            )
        more = [(0, 0), (0, n_rows - n_known)]
        splits = type(self)(np.pad(self.is_train, more), np.pad(self.is_test, more))
        return replace(splits, why_no_band=self.why_no_band or splits._why_no_jackknife())

    def among(self, rows: Rows, clusters: Array | None) -> Self:
        """Keep the rows in use, which belong to these clusters, (rows,)."""
        is_train, is_test = self.is_train[:, rows], self.is_test[:, rows]
        if not (is_train.any(axis=1).all() and is_test.any()):
            raise ValueError("subsample and sample_weight leave a fold no rows. Keep more rows.")
        why_no_band = self.why_no_band
        if clusters is not None and any(
            np.isin(clusters[test], clusters[train]).any()
            for train, test in zip(is_train, is_test, strict=True)
        ):
            why_no_band = why_no_band or "the folds split the clusters, as GroupKFold would not"
        return type(self)(is_train, is_test, why_no_band)

    def _why_no_jackknife(self) -> str | None:
        """Say so if some rows had a better chance than others to be left out of a training."""
        is_left_out = ~self.is_train
        times_left_out = is_left_out.sum(axis=0)  # (rows,)
        if np.ptp(times_left_out) == 0:  # K-fold, also repeated
            return None
        last_trained = [np.flatnonzero(rows)[-1] for rows in self.is_train]
        first_tested = self.is_test.argmax(axis=1)
        if (last_trained < first_tested).all():
            return "each model learnt only from rows before its test rows, as in a time series"

        # Shuffled splits leave out sets of about one size, which overlap as chance has it.
        shares = is_left_out.mean(axis=1)  # (folds,)
        are_distinct = len(np.unique(is_left_out, axis=0)) > len(shares) / 2
        overlap = times_left_out.max() > 1
        # Rows of a group are left out together, and the variance among few groups is unsteady.
        _, n_alike = np.unique(np.packbits(is_left_out, axis=0), axis=1, return_counts=True)
        n_groups = n_alike.sum() / n_alike.min()  # at most
        allowance = max(2, special.chdtri(n_groups, _CHANCE) / n_groups)
        as_by_chance = times_left_out.var() < allowance * np.sum(shares * (1 - shares))
        if are_distinct and overlap and as_by_chance:
            return None
        return "the splits leave some rows out of training more often than others"


def _read_split(split: Any) -> tuple[Array, Array]:
    try:
        train, test = map(_positions, split)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Each split must be a pair (train, test) of row positions, got {split!r:.60}."
        ) from error
    return train, test


def _positions(rows: Any) -> Array:
    rows = np.asarray(rows)
    if rows.dtype == bool:
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0:
        raise ValueError("these are not positions")
    return rows


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """What ``ALE.from_folds`` holds in place of one estimator."""

    models: tuple[Any, ...]
    splits: Splits | None

    @classmethod
    def read(cls, models: Any, splits: Any) -> Self:
        if isinstance(models, Mapping):
            models, splits = _from_results(models, splits)
        if not isinstance(models, Iterable) or hasattr(models, "fit"):
            raise TypeError(f"from_folds needs several models, got {models!r:.60}. {_WHAT_TO_PASS}")
        models = tuple(models)
        if len(models) < 2:
            raise ValueError(f"from_folds needs at least 2 models, got {len(models)}.")
        if len(set(map(id, models))) < len(models):
            raise ValueError(
                "The same model is listed twice, so it holds only its last fit. Fit a "
                "sklearn.base.clone of it for each fold."
            )
        return cls(models, None if splits is None else Splits.read(splits, len(models)))

    def __repr__(self) -> str:
        return f"the mean of {len(self.models)} folds of {wrappers.describe(self.models[0])}"


def _from_results(results: Mapping[str, Any], splits: Any) -> tuple[Any, Any]:
    if "estimator" not in results:
        raise ValueError(f"These results hold no fitted estimators. {_WHAT_TO_PASS}")
    if splits is not None:
        return results["estimator"], splits
    if "indices" not in results:
        raise ValueError(
            f"These results hold no indices. {_WHAT_TO_PASS} To do without a band, pass "
            "results['estimator'] alone."
        )
    indices = results["indices"]
    return results["estimator"], zip(indices["train"], indices["test"], strict=True)


def check_alike(models: list[Any]) -> None:
    """Refuse models whose outputs or inputs do not correspond."""
    remedies = {
        "classes": "Split so that every fold sees every class, as StratifiedKFold does.",
        "columns": "Pass Pipelines that all take the same X, and choose their columns inside.",
    }
    for what, read in (("classes", _classes), ("columns", _columns)):
        first, *others = map(read, models)
        for fold, own in enumerate(others, start=1):
            if own != first:
                raise ValueError(
                    f"The folds have different {what}: {excerpt(first)} in fold 0, but "
                    f"{excerpt(own)} in fold {fold}. {remedies[what]}"
                )


def _classes(model: Any) -> list[Any]:
    return [label for labels in wrappers.classes(model) or () for label in labels]


def _columns(model: Any) -> list[Any]:
    return fitted_schema.fitted_names(model) or list(range(fitted_schema.fitted_width(model) or 0))
