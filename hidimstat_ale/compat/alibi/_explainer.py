"""alibi's interface and grid rules, over our own engine and accumulation."""

import logging
from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from hidimstat_ale._compute import estimate_curves, start
from hidimstat_ale._data.distribution import distribution
from hidimstat_ale._data.features import Feature
from hidimstat_ale._data.options import Options, check_integer, is_sequence
from hidimstat_ale._data.tables import as_table
from hidimstat_ale._dataset import Data, read_data
from hidimstat_ale._effects.axis import Axis, axis_of_edges, check_finite, repaired_edges
from hidimstat_ale._model.model import Model
from hidimstat_ale._types import Array, UnexplainableError, progress_bar
from hidimstat_ale._version import __version__
from hidimstat_ale.compat.alibi._edges import adaptive_edges, interpolated_quantiles
from hidimstat_ale.compat.alibi._explanation import Explanation

logger = logging.getLogger(__package__)
_PARAMETERS = (
    "check_feature_resolution",
    "low_resolution_threshold",
    "extrapolate_constant",
    "extrapolate_constant_perc",
    "extrapolate_constant_min",
)


class ALE:
    """Accumulated local effects of a prediction function, with alibi's interface.

    Parameters
    ----------
    predictor : callable
        Maps rows of ``X`` to an array of shape (n,) or (n, n_targets).
    feature_names, target_names : list of str, optional
        By default ``f_0, ...`` (or a frame's columns) and ``c_0, ...``.
    check_feature_resolution : bool, default=True
        Use a feature's distinct values as its edges if there are few.
    low_resolution_threshold : int, default=10
        The most distinct values that count as few.
    extrapolate_constant : bool, default=True
        Move a constant feature to either side of its value. Otherwise its effect is zero.
    extrapolate_constant_perc : float, default=10.0
        How far to move it, in percent of the value.
    extrapolate_constant_min : float, default=0.1
        The least distance to move it.

    Examples
    --------
    >>> from hidimstat_ale.compat.alibi import ALE
    >>> exp = ALE(lambda X: 2 * X[:, 0]).explain([[0], [1], [2]])
    >>> exp.feature_values[0], exp.ale_values[0][:, 0].round(2)
    (array([0., 1., 2.]), array([-1.67,  0.33,  2.33]))
    """

    def __init__(
        self,
        predictor: Any,
        feature_names: Any = None,
        target_names: Any = None,
        check_feature_resolution: bool = True,
        low_resolution_threshold: int = 10,
        extrapolate_constant: bool = True,
        extrapolate_constant_perc: float = 10.0,
        extrapolate_constant_min: float = 0.1,
    ) -> None:
        self.predictor = predictor
        self.feature_names = feature_names
        self.target_names = target_names
        self.check_feature_resolution = check_feature_resolution
        self.low_resolution_threshold = low_resolution_threshold
        self.extrapolate_constant = extrapolate_constant
        self.extrapolate_constant_perc = extrapolate_constant_perc
        self.extrapolate_constant_min = extrapolate_constant_min
        check_integer("low_resolution_threshold", low_resolution_threshold, 0)
        for name in ("extrapolate_constant_perc", "extrapolate_constant_min"):
            if not (isinstance(value := getattr(self, name), Real) and 0 <= float(value) < np.inf):
                raise ValueError(f"{name} must be a finite number of at least 0, got {value!r}.")

    def reset_predictor(self, predictor: Any) -> None:
        """Explain another function from now on.

        Parameters
        ----------
        predictor : callable
            The new prediction function.
        """
        self.predictor = predictor

    def explain(
        self,
        X: Any,
        features: Any = None,
        min_bin_points: int = 4,
        grid_points: Mapping[int, Any] | None = None,
    ) -> Explanation:
        """Compute the effects of numeric features on all targets.

        Parameters
        ----------
        X : array or data frame of shape (n, n_features)
            The rows to average over.
        features : list of int, optional
            Positions of the features. By default all.
        min_bin_points : int, default=4
            The automatic grid leaves more rows than this in every bin.
        grid_points : dict, optional
            Edges by feature position. They are repaired to fit the data, with a logged warning.

        Returns
        -------
        Explanation
            One entry in each of its lists for each feature.
        """
        check_integer("min_bin_points", min_bin_points, 0)
        if not isinstance(grid_points, Mapping | None):
            raise TypeError(f"grid_points must be a dict of position: edges, got {grid_points!r}.")
        model, rows = self._read(X, grid_points)
        chosen = _chosen_features(rows, features)
        planned = [self._grid(rows, feature, min_bin_points) for feature in chosen]
        axes = [axis for _, _, axis in planned if axis is not None]
        predictors = start([model], rows, axes, 0)
        with progress_bar("ALE curves", len(axes), None) as advance:
            curves = [each.estimate for each in estimate_curves(predictors, axes, None, advance)]
        means = predictors[0].plain.mean(axis=0)
        values = [
            np.zeros((1, len(means))) if axis is None else curves.pop(0).values[0, :-1]
            for _, _, axis in planned
        ]
        parameters = {name: getattr(self, name) for name in _PARAMETERS}
        meta = {
            "name": "ALE",
            "type": ["blackbox"],
            "explanations": ["global"],
            "params": parameters | {"min_bin_points": min_bin_points},
            "version": __version__,
        }
        data = {
            "ale_values": values,
            "constant_value": float(means.mean()),
            "ale0": [-each[0] for each in values],
            "feature_values": [edges for edges, _, _ in planned],
            "feature_names": np.array([feature.name for feature in chosen]),
            "target_names": self._target_names(len(means)),
            "feature_deciles": [deciles for _, deciles, _ in planned],
        }
        return Explanation(meta, data)

    def _read(self, X: Any, grid_points: Any) -> tuple[Model, Data]:
        table, names = as_table(X), self.feature_names
        if names is None and table.labels is None:
            names = [f"f_{at}" for at in range(table.n_columns)]
        if table.n_rows == 1:  # two are needed, and a row taken twice has the same effects
            X = table.batch(np.zeros(2, dtype=int), {})
        options = Options(
            feature_names=names,
            centering="midpoint",
            confidence_level=0,
            grid_points=grid_points,
            tied="ignore",
        )
        if not callable(self.predictor):
            raise TypeError(
                "predictor must be a function, such as model.predict or model.predict_proba, "
                f"got {type(self.predictor).__name__}."
            )
        # partial() hides a method's owner, whose classes would change what the outputs are.
        model = Model.of(partial(self.predictor), options)
        return model, read_data(X, model, options)

    def _grid(
        self, data: Data, feature: Feature, min_bin_points: int
    ) -> tuple[Array, Array, Axis | None]:
        """Give a feature's edges and deciles, and its axis if it has a bin."""
        column = data.column(feature)
        check_finite(feature, column)
        if column.nature != "number":
            reason = "it is not numeric; leave it out of features, or use hidimstat_ale.ALE"
            raise UnexplainableError(feature.name, reason)
        values = distribution(column, None)
        ordered = np.repeat(values.values.astype(float), values.masses.astype(int))
        given = data.setting("grid_points", feature, [feature])
        if given is None:
            edges = self._automatic_edges(ordered, values.values, min_bin_points)
        else:
            edges, repairs = repaired_edges(feature, column, values, given)
            for repair in repairs:
                logger.warning("In the grid_points of %r, %s.", feature.name, repair)
        if len(edges) == 1 and self.extrapolate_constant:
            edges = self._either_side(edges)
        edges, axis = np.unique(column.encode_edges(edges)), None
        if len(edges) > 1:
            axis = axis_of_edges(data, feature, column, values, edges, slice(0, len(edges)))
        return edges.astype(float), interpolated_quantiles(ordered, 11), axis

    def _automatic_edges(self, ordered: Array, distinct: Array, min_bin_points: int) -> Array:
        has_few_values = len(distinct) <= self.low_resolution_threshold
        if self.check_feature_resolution and has_few_values:
            return distinct.astype(float)
        return adaptive_edges(ordered, min_bin_points)

    def _either_side(self, constant: Array) -> Array:
        """Give a constant feature, (1,), the two edges of one bin around it."""
        by_share = float(constant[0]) * self.extrapolate_constant_perc / 100
        distance = max(by_share, self.extrapolate_constant_min)
        return constant + np.array([-distance, distance])

    def _target_names(self, count: int) -> Array:
        names = self.target_names
        if names is None:
            return np.array([f"c_{at}" for at in range(count)])
        if not is_sequence(names) or len(names) != count:
            raise ValueError(
                f"target_names must list the predictor's {count} output(s), got {names!r}."
            )
        return np.array(list(names))


def _chosen_features(data: Data, features: Any) -> list[Feature]:
    """Find the listed features. An empty list also means all."""
    index = data.index
    if features is None:
        return index.features
    keys = features if is_sequence(features) else [features]
    return [index.find(key) for key in keys] or index.features
