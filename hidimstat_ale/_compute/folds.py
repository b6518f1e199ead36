"""Explain the mean of a cross-validation's models.

The effects of the mean are the means of the folds' effects, so each model is asked once. Summed
over its own training rows, each fold is also a replicate of a grouped jackknife.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hidimstat_ale._compute.job import Block, Effects, Fold
from hidimstat_ale._compute.planning import Plan
from hidimstat_ale._engines.evaluator import Evaluator
from hidimstat_ale._engines.protocol import AtPoints
from hidimstat_ale._estimate.bands import BandRule
from hidimstat_ale._estimate.levels import FEW_VALUES, MAX_LEVELS
from hidimstat_ale._estimate.local import LocalEffects
from hidimstat_ale._estimate.observed import Outcomes
from hidimstat_ale._estimate.sums import ratio
from hidimstat_ale._inputs.features import excerpt
from hidimstat_ale._inputs.options import Options
from hidimstat_ale._models.cross_validation import CrossValidation, Splits, check_alike
from hidimstat_ale._models.response import Response
from hidimstat_ale._results.metadata import FoldFacts
from hidimstat_ale._types import Advance, Array, UnexplainableError, portion, warn


@dataclass(frozen=True, eq=False, kw_only=True)
class FoldBlock(Block):
    """Rows in memory, and the mean of several models. Its ``response`` is that of the first."""

    models: tuple[Any, ...]
    splits: Splits | None  # of the rows in use
    why_no_band: str | None

    @classmethod
    def of(cls, validation: CrossValidation, X: Any, options: Options) -> "FoldBlock":
        if options.uncertainty == "refit":
            raise ValueError(
                "The folds' band already includes the error of learning. Leave out uncertainty=."
            )
        responses = [Response(model, options.method, options.target) for model in validation.models]
        models = [response.model for response in responses]
        check_alike(models)
        first = Block.read(validation.models[0], X, options)

        splits = None
        why_no_band: str | None = "the models came without their splits"
        if validation.splits is not None:
            data = first.data
            given = validation.splits.for_table(data.n_rows + data.n_left_out)
            in_use = [data.per_row("splits", rows.T).T for rows in (given.is_train, given.is_test)]
            splits, why_no_band = Splits(*in_use), given.why_no_jackknife
        block = cls(**vars(first), models=tuple(models), splits=splits, why_no_band=why_no_band)
        block._check_splits()
        return block

    def _check_splits(self) -> None:
        if self.splits is None:
            return
        is_train, is_test = self.splits.is_train, self.splits.is_test
        if not (is_train.any(axis=1).all() and is_test.any()):
            raise ValueError("subsample and sample_weight leave a fold no rows. Keep more rows.")
        if self.clusters is not None and self._n_straddling:
            band = "" if self.why_no_band else ", and the band is too narrow"
            warn(
                f"{self._n_straddling:,} of {len(self.clusters.labels):,} clusters "
                f"({self.clusters.name!r}) straddle the folds: a model was tested on a cluster "
                f"that it had learnt from. The predictions then look too good{band}. Split by "
                "cluster, as GroupKFold does."
            )

    @cached_property
    def _n_straddling(self) -> int | None:
        """Count the clusters that some model was both fitted and tested on."""
        if self.splits is None or self.clusters is None:
            return None
        codes = self.clusters.codes
        straddling = set()
        for train, test in zip(self.splits.is_train, self.splits.is_test, strict=True):
            straddling |= set(np.intersect1d(codes[train], codes[test]))
        return len(straddling)

    @cached_property
    def folds(self) -> tuple[Fold, ...]:
        weights = np.ones(self.data.n_rows) if self.data.weights is None else self.data.weights
        shared = {name: getattr(self, name) for name in Block.__dataclass_fields__}
        folds = []
        for at, model in enumerate(self.models):
            shared["response"] = self.response.of_another(model) if at else self.response
            block = Block(**shared)
            vars(block)["placements"] = self.placements  # the rows are placed once for all
            is_train = True if self.splits is None else self.splits.is_train[at]
            folds.append(Fold(block, weights * is_train))
        return tuple(folds)

    @property
    def fold_facts(self) -> FoldFacts:
        return FoldFacts(
            n_folds=len(self.models),
            why_no_band=self.why_no_band,
            is_out_of_fold=self.splits is not None,
            unseen_levels=self._unseen_levels,
            n_straddling=self._n_straddling,
        )

    @property
    def band_rule(self) -> BandRule | None:
        """The variance is (training rows / left-out rows) x the mean squared deviation."""
        if self.splits is None or self.why_no_band or not self.options.confidence_level:
            return None
        n_folds = n_independent = len(self.models)
        n_clusters = None
        if self.clusters is not None:
            n_independent = min(n_folds, len(self.clusters.labels))
            if (~self.splits.is_train).sum(axis=0).max() > 1:  # repeated or shuffled
                n_clusters = len(self.clusters.labels)
        trained = self.splits.is_train.mean()
        return BandRule(
            level=self.options.confidence_level,
            is_simultaneous=self.options.band == "simultaneous",
            degrees_of_freedom=n_independent - 1,
            scale=trained / (1 - trained) * (n_folds - 1) / n_folds,
            n_clusters=n_clusters,
        )

    @cached_property
    def evaluator(self) -> Evaluator:
        """That of the first fold, which speaks for all of their outputs and their precision."""
        with self._naming_unseen_levels():
            evaluator = self.folds[0].block.evaluator
            evaluator.n_outputs  # noqa: B018  # its first call, which may fail on such a level
        return evaluator

    @property
    def plain(self) -> Array:
        return _mean([fold.block.plain for fold in self.folds])

    def responses_at(self, rows: Array, points: AtPoints) -> Array:
        return _mean([fold.block.responses_at(rows, points) for fold in self.folds])

    def measure(self, wanted: Sequence[tuple[Plan, ...]], advance: Advance) -> list[Effects]:
        advance = portion(advance, 1 / len(self.folds))
        with self._naming_unseen_levels():
            by_fold = [fold.block.effects(wanted, advance) for fold in self.folds]
        return [_mean_effects(effects) for effects in zip(*by_fold, strict=True)]

    @cached_property
    def outcomes(self) -> Outcomes:
        """Give each row the prediction of the folds that tested it. A row with none is left out."""
        with self._naming_unseen_levels():
            by_fold = [fold.block.outcomes for fold in self.folds]
        residuals = np.array([outcomes.residuals for outcomes in by_fold])  # (folds, rows, outputs)
        is_test = np.ones(residuals.shape[:2]) if self.splits is None else self.splits.is_test
        n_tests = is_test.sum(axis=0)
        mean = ratio((residuals * is_test[..., None]).sum(axis=0), n_tests[:, None])
        return by_fold[0]._replace(residuals=mean, weights=by_fold[0].weights * (n_tests > 0))

    @cached_property
    def _unseen_levels(self) -> dict[str, tuple[Any, ...]]:
        """List, by feature, the levels that some fold had no training row of."""
        unseen = {}
        for feature in self.data.used_features if self.splits else ():
            try:
                column = self.data.column(feature)
            except UnexplainableError:
                continue
            values, codes = np.unique(column.values[~column.missing], return_inverse=True)
            if len(values) > (MAX_LEVELS if column.is_category else FEW_VALUES - 1):
                continue
            weights = [fold.training_weights[~column.missing] for fold in self.folds]
            seen = np.array([np.bincount(codes, own, len(values)) for own in weights]) > 0
            if not seen.all():
                unseen[feature.name] = tuple(column.decode(values[~seen.all(axis=0)]).tolist())
        return unseen

    @contextmanager
    def _naming_unseen_levels(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            for name, levels in self._unseen_levels.items():
                error.add_note(
                    f"Some fold never saw {excerpt(levels)} of {name!r}, and every fold is asked "
                    "about every row. Pool rare levels, or let the encoder take unknown ones, as "
                    "with handle_unknown='ignore'."
                )
            raise


def _mean(arrays: Sequence[Array]) -> Array:
    return sum(arrays[1:], arrays[0]) / len(arrays)


def _mean_effects(folds: tuple[Any, ...]) -> Effects:
    """Average the folds' effects. The result holds them, so that they are not measured again."""
    first = folds[0]
    if isinstance(first, LocalEffects):
        down, up = _mean([each.down for each in folds]), _mean([each.up for each in folds])
        return replace(first, down=down, up=up, folds=folds)
    changes = {at: _mean([each.changes[at] for each in folds]) for at in first.changes}
    return replace(first, changes=changes, folds=folds)
