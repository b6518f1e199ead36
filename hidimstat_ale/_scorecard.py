"""A small table that stands in for a model."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._data.columns import UNKNOWN, read_column
from hidimstat_ale._data.features import read_saved_features, suggest
from hidimstat_ale._display import ALEDisplay
from hidimstat_ale._model.links import invert_link
from hidimstat_ale._panels import Panel, View, scorecard_panel
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._scoring.banding import Ranges
from hidimstat_ale._scoring.locating import as_values_of, warn_of_unknown
from hidimstat_ale._scoring.terms import ScorecardData, ScorecardTerm
from hidimstat_ale._types import Array, warn

_FEATURES_DRAWN = 30


class Scorecard:
    """A rating table or credit scorecard, from :meth:`ALE.distill`.

    Its effects were fitted together to the model's predictions, so they are not ALE values. It
    holds neither the model nor the data.
    """

    def __init__(self, _data: ScorecardData, /) -> None:
        self._data = _data

    def __repr__(self) -> str:
        terms = self._data.terms
        n_pairs = sum(len(term.axes) == 2 for term in terms)
        return (
            f"Scorecard({len(terms) - n_pairs} features, {n_pairs} pairs, "
            f"{1 + sum(len(term.effects) for term in terms)} rows, "
            f"held-out R² {self._data.fidelity['r2']:.3f})"
        )

    @property
    def fidelity(self) -> pd.Series:
        """How close the table is to the model, on a fifth of the rows that was held out.

        ``r2`` is on the link's scale. ``within_5_percent`` and ``within_10_percent`` are the shares
        of the weight whose prediction is that close to the model's, on the response's scale.
        ``largest_band_gap`` is the furthest that a level or a stretch of a curve lies from its
        band's mean, on the link's scale: ``min_share`` may join rare values with unlike effects.
        """
        return pd.Series(self._data.fidelity, name="fidelity")

    @property
    def skipped(self) -> dict[str, str]:
        """The columns that are not in the table, each with its reason."""
        return dict(self._data.skipped)

    def to_frame(self) -> pd.DataFrame:
        """Give the table: first the base, and then a row for each band.

        A row's prediction is the base plus the ``effect`` of its band in each term. With
        ``link="log"`` that is the product of the ``factor`` values, and with "logit" that product
        is the odds.

        Returns
        -------
        pandas.DataFrame
            ``term``, ``band``, ``weight``, ``effect`` and, with a link, ``factor``.
        """
        data = self._data
        rows = [("base", "all rows", data.weight, data.base)]
        for term in data.terms:
            names = [term.name] * len(term.effects)
            rows += zip(names, term.band_names, term.weights, term.effects, strict=True)
        frame = pd.DataFrame(rows, columns=["term", "band", "weight", "effect"])
        return frame if data.link is None else frame.assign(factor=np.exp(frame["effect"]))

    def predict(self, X: Any) -> Array:
        """Look the rows up in the table.

        Parameters
        ----------
        X : array or data frame
            Rows in memory, with the columns that the table names.

        Returns
        -------
        ndarray of shape (n_rows,)
            Predictions on the response's scale. A row with a level that was not among the
            distilled rows, or a missing value where there was none, gets NaN, with a warning.
        """
        data = self._data
        names = list(dict.fromkeys(axis.feature for term in data.terms for axis in term.axes))
        columns = dict(zip(names, read_saved_features(data.layout, X, names), strict=True))
        total = np.full(np.shape(X)[0], data.base)
        unknown = {}
        for term in data.terms:
            places = [axis.locate(columns[axis.feature]) for axis in term.axes]
            total += term.effects.reshape([axis.size for axis in term.axes])[tuple(places)]
            for axis, own in zip(term.axes, places, strict=True):
                total[own == UNKNOWN] = np.nan
                unknown[axis.feature] = columns[axis.feature].take(own == UNKNOWN)
        warn_of_unknown(unknown)
        predictions = invert_link(data.link, total)
        n_impossible = np.count_nonzero((predictions < 0) | (predictions > 1))
        if data.is_probability and n_impossible:
            warn(f"{n_impossible:,} probabilities lie outside [0, 1]. Distil with link='logit'.")
        return predictions

    def plot(self, features: Any = None, **kwargs: Any) -> ALEDisplay:
        """Draw each feature's steps over its curve, which is shifted to their level.

        Parameters
        ----------
        features : list of str, optional
            By default the features that have bands of their own, up to the top 30.
        **kwargs
            Passed to :meth:`ALEDisplay.plot`.

        Returns
        -------
        ALEDisplay
            The display of the curves, with the steps drawn over it.
        """
        alone = {term.name: term for term in self._data.terms if len(term.axes) == 1}
        names = list(alone)[:_FEATURES_DRAWN] if features is None else features
        names = [names] if isinstance(names, str) else names
        for name in names:
            if not isinstance(name, str):
                raise TypeError(f"Only single features are drawn, got {name!r}. See to_frame().")
            if name not in alone:
                raise KeyError(f"{name!r} has no bands. {suggest(str(name), list(alone))}")
        if not names:
            raise ValueError("There is no feature with bands of its own to draw.")
        curves = {name: self._data.curves[name] for name in names}
        panels = {name: partial(_panel, alone[name], curves[name]) for name in names}
        return ALEDisplay._of(curves.values(), panels=panels).plot(**kwargs)


def _panel(term: ScorecardTerm, curve: Curve, view: View) -> Panel:
    """Read the table's steps over the curve's grid."""
    (bands,) = term.axes
    points = read_column(curve.grid)
    if_missing = term.effects[-1] if bands.has_missing else None
    if curve.kind == "categorical" or not isinstance(bands.present, Ranges):
        heights = term.effects[bands.locate(points)]
        return scorecard_panel(curve, curve.grid, heights, if_missing, view)
    # Each band is a level line, from its lower to its upper edge within the window.
    first, last = bands.locate(points.take(np.array([0, -1])))
    edges = as_values_of(bands.feature, points, bands.present.edges[first:last])
    ends = points.decode(np.concatenate([points.values[:1], edges.repeat(2), points.values[-1:]]))
    return scorecard_panel(curve, ends, term.effects[first : last + 1].repeat(2), if_missing, view)
