"""Explanations beside one another: two models, or one model in two periods."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from hidimstat_ale._comparing.shared_features import ComparisonData, compare_reviews
from hidimstat_ale._data.features import suggest
from hidimstat_ale._display import ALEDisplay
from hidimstat_ale._explanation import Explanation, check_text
from hidimstat_ale._files import return_or_write
from hidimstat_ale._panels import compared_panel
from hidimstat_ale._types import warn

_FEATURES_DRAWN = 12


def compare(explanations: Mapping[str, Explanation]) -> "Comparison":
    """Compare models on one data set, or one model on several. It needs no model and no data.

    Parameters
    ----------
    explanations : dict of Explanation
        Two or more, fresh or loaded, each under the name that tables and figures give it. The first
        is the baseline. They must have the same response, classes and link.

    Returns
    -------
    Comparison
        Curves are measured from the baseline's reference, if it has one. Otherwise the others are
        shifted to the baseline's level, over the range that they share.

    Examples
    --------
    >>> from hidimstat_ale import ALE, compare
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> old = ALE(lambda X: 2 * X[:, 0] + X[:, 1]).explain(X)
    >>> new = ALE(lambda X: 5 * X[:, 0] + X[:, 1]).explain(X)
    >>> compare({"old": old, "new": new}).differences()
      model feature  effect_gap  data_shift
    0   new      X0         1.5         0.0
    1   new      X1         0.0         0.0
    """
    example = "such as {'champion': a, 'challenger': b}"
    if not isinstance(explanations, Mapping):
        raise TypeError(
            f"compare takes a dict of explanations by name, {example}, got {explanations!r:.60}."
        )
    for name, explanation in explanations.items():
        if not isinstance(explanation, Explanation):
            raise TypeError(
                f"{name!r} must be an Explanation, from ALE.explain or Explanation.from_json, "
                f"got {explanation!r:.60}."
            )
    if len(explanations) < 2:
        raise ValueError(
            f"compare needs two or more explanations, {example}, got {len(explanations)}."
        )
    reviews = {name: each._review for name, each in explanations.items()}
    return Comparison(compare_reviews(reviews))


class Comparison:
    """How explanations differ from a baseline, from :func:`compare`.

    It shows as a report in a notebook.
    """

    def __init__(self, _lineup: ComparisonData, /) -> None:
        self._data = _lineup

    def __repr__(self) -> str:
        baseline, *others = map(repr, self._data.reviews)
        n_features = len(self._data.features)
        return f"Comparison({', '.join(others)} against {baseline}: {n_features} features)"

    def differences(self) -> pd.DataFrame:
        """Measure how far each feature's effect and data are from the baseline's.

        Returns
        -------
        pandas.DataFrame
            A row for each other ``model`` and each ``feature`` that it shares with the baseline,
            largest gap first; :meth:`unmatched` has the rest. ``effect_gap`` is the root mean
            square gap between the two curves, over the baseline's rows in the range that they
            share, or NaN if there is no such range. It is on the scale of importance.
            ``data_shift``, from 0 to 1, is the largest gap between the feature's two distribution
            functions or, for levels, their total variation distance.
        """
        rows = [
            (model, feature.name, difference.effect_gap, difference.data_shift)
            for feature in self._data.features
            for model, difference in feature.differences.items()
        ]
        frame = pd.DataFrame(rows, columns=["model", "feature", "effect_gap", "data_shift"])
        return frame.sort_values("effect_gap", ascending=False, kind="stable", ignore_index=True)

    def unmatched(self) -> pd.DataFrame:
        """List the features and levels that only one of a model and the baseline has.

        Returns
        -------
        pandas.DataFrame
            ``model``, ``feature``, ``levels`` and ``only_in``, which is that model or the baseline.
            ``levels`` is a tuple: empty for a whole feature, with None for a missing value.
        """
        columns = ["model", "feature", "levels", "only_in"]
        return pd.DataFrame(self._data.unmatched, columns=columns)

    def plot(
        self, features: Any = None, *, ax: Any = None, n_cols: int = 3, sharey: bool = True
    ) -> ALEDisplay:
        """Lay the models' curves over each other, on the baseline's level.

        Parameters
        ----------
        features : list of str, optional
            The features to draw. By default up to 12, the largest gap first.
        ax, n_cols, sharey
            As for :meth:`ALEDisplay.plot`.

        Returns
        -------
        ALEDisplay
            The display. Its ``effects`` and ``lines_`` are the baseline's.
        """
        shared = {feature.name: feature for feature in self._data.features}
        names = list(shared)[:_FEATURES_DRAWN]
        if features is not None:
            names = list(dict.fromkeys([features] if isinstance(features, str) else features))
        if not names:
            raise ValueError("features is empty: list the features to draw.")
        for name in names:
            if name not in shared:
                raise KeyError(f"{name!r} is no shared feature. {suggest(str(name), list(shared))}")

        if tied := [name for name in names if shared[name].is_tied]:
            warn(
                f"The tied columns {tied} were moved alone, so their curves are not changes in "
                'real predictions. Explain with tied="auto", the default.'
            )

        panels = {name: partial(compared_panel, *self._data.drawn(shared[name])) for name in names}
        baseline = [shared[name].curves[self._data.baseline] for name in names]
        is_cut = features is None and len(names) < len(shared)
        note = f"The {len(names)} largest gaps of {len(shared):,}" if is_cut else ""
        display = ALEDisplay._of(baseline, note, panels)
        return display.plot(ax=ax, n_cols=n_cols, sharey=sharey)

    def to_html(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        title: str | None = None,
        notes: str | None = None,
    ) -> str | None:
        """Make a report: one HTML page that needs no network and no JavaScript.

        Parameters
        ----------
        path, title, notes
            As for :meth:`Explanation.to_html`.

        Returns
        -------
        str or None
            The page, if there is no ``path``.
        """
        from hidimstat_ale._report.comparison_page import render_comparison

        check_text("title", title)
        check_text("notes", notes)
        return return_or_write(render_comparison(self._data, title, notes, as_page=True), path)

    def _repr_html_(self) -> str:
        from hidimstat_ale._report.comparison_page import render_comparison

        return render_comparison(self._data, as_page=False)
