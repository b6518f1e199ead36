"""The review of a whole model: its tables, figures, report and saved form."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, overload

import pandas as pd

from hidimstat_ale._data.features import suggest
from hidimstat_ale._data.options import check_integer
from hidimstat_ale._display import ALEDisplay
from hidimstat_ale._files import return_or_write
from hidimstat_ale._findings import directions, find
from hidimstat_ale._findings.methods import methods
from hidimstat_ale._findings.sentence_frame import SentenceFrame
from hidimstat_ale._panels.bars import MOST_FEATURES, importance_bars, row_bars
from hidimstat_ale._reading import summary
from hidimstat_ale._reading.shape import shape
from hidimstat_ale._report import own_words
from hidimstat_ale._results import saving
from hidimstat_ale._results.effects import Curve, Surface, overall, transposed, with_band_note
from hidimstat_ale._results.explanation_data import ExplanationData, relabelled
from hidimstat_ale._scorecard import Scorecard
from hidimstat_ale._scoring.contributions import contributions, row_terms
from hidimstat_ale._types import Array, warn


class Explanation:
    """Every effect of a model, from :meth:`ALE.explain` or :meth:`from_json`.

    ``explanation["age"]`` is a :class:`Curve`, and ``explanation["age", "income"]`` a
    :class:`Surface`. Iterating gives the features' names, most important first. It holds neither
    the model nor the data, and shows as a report in a notebook.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from hidimstat_ale import ALE, Explanation
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> explanation = ALE(LinearRegression().fit(X, y)).explain(X)
    >>> explanation.importance().head(2).round(1)
      feature  importance
    0      s1        37.7
    1      s5        35.7
    >>> Explanation.from_json(explanation.to_json()).r2_main.round(6)
    array([1.])
    """

    def __init__(self, _review: ExplanationData, /) -> None:
        self._review = _review

    @property
    def skipped(self) -> dict[str, str]:
        """The columns that are not listed, each with its reason. A tied one still has a curve."""
        return dict(self._review.skipped)

    @property
    def r2_main(self) -> Array:
        """Per output, the share of the response's variance that the curves account for."""
        return self._review.r2_main.copy()

    @property
    def r2_pairs(self) -> Array:
        """Per output, that share for the curves and the computed surfaces together."""
        return self._review.r2_pairs.copy()

    @property
    def engine(self) -> str:
        """How the model was evaluated: "predict", "trees", or "trees and predict"."""
        return self._review.engine

    @overload
    def __getitem__(self, key: str) -> Curve: ...
    @overload
    def __getitem__(self, key: tuple[str, str]) -> Surface: ...
    def __getitem__(self, key: Any) -> Curve | Surface:
        if isinstance(key, tuple | list):
            pair = tuple(self._review.aliases.get(name, name) for name in key)
            for surface in self._review.surfaces:
                if pair in (surface.features, surface.features[::-1]):
                    return surface if pair == surface.features else transposed(surface)
            raise KeyError(f"No surface for {key!r}: list the pair in explain(interactions=...).")
        if curve := self._review.curve_of(key):
            return curve
        if key in self._review.skipped:
            raise KeyError(f"{key!r} was skipped: {self._review.skipped[key]}.")
        raise KeyError(f"No curve for {key!r}. {suggest(str(key), list(self))}")

    def __iter__(self) -> Iterator[str]:
        return (curve.feature for curve in self._review.curves)

    def __contains__(self, key: Any) -> bool:
        try:
            self[key]
        except KeyError:
            return False
        return True

    def __repr__(self) -> str:
        review = self._review
        facts = (
            f"{review.model}: {len(review.curves)} curves, "
            f"{len(review.surfaces)} surfaces, {len(review.skipped)} skipped"
        )
        return f"Explanation({with_band_note(facts, review.context)})"

    def importance(self) -> pd.DataFrame:
        """Rank the features by the standard deviation of their effect over the rows.

        Returns
        -------
        pandas.DataFrame
            ``feature``, ``importance`` and, with ``pdp=True``, ``pdp_gap``. With several outputs,
            each number is the root mean square over them; see :attr:`Curve.importance` for each.
        """
        curves = self._review.curves
        frame = pd.DataFrame({"feature": list(self)})
        frame["importance"] = [overall(curve.importance) for curve in curves]
        gaps = [curve.details.pdp_gap for curve in curves if curve.details.pdp_gap is not None]
        if gaps:
            frame["pdp_gap"] = [overall(gap) for gap in gaps]
        return frame

    def summary(self) -> pd.DataFrame:
        """Describe each feature in one row, most important first.

        Returns
        -------
        pandas.DataFrame
            ``feature``; ``importance``; ``total_importance``, the standard deviation over the rows
            of its curve plus all of its computed surfaces; ``shape``, which is "increasing",
            "decreasing", "mixed", "flat", or "none" for levels without an order; and
            ``n_regions``, which is missing where none were looked for. With refits there is also
            ``p_value``: that of :attr:`Curve.p_value`, or with several outputs the same test on
            their root mean square. With folds there are also ``importance_min`` and
            ``importance_max``, over :attr:`Curve.folds`. That range is no confidence interval.
        """
        review = self._review
        n_regions = [
            len(curve.regions or ()) if _was_searched(review, curve) else None
            for curve in review.curves
        ]
        frame = self.importance()[["feature", "importance"]].assign(
            total_importance=[summary.total_importance(review, curve) for curve in review.curves],
            shape=[shape(curve) for curve in review.curves],
            n_regions=pd.Series(n_regions, dtype="Int64" if None in n_regions else int),
        )
        if review.context.folds is not None:
            ranges = [summary.importance_range(curve) for curve in review.curves]
            frame[["importance_min", "importance_max"]] = ranges
        p_values = [curve.details.overall_p_value for curve in review.curves]
        return frame if p_values[0] is None else frame.assign(p_value=p_values)

    def findings(self) -> pd.DataFrame:
        """List what a careful analyst would point out, most important first.

        Returns
        -------
        pandas.DataFrame
            ``kind``, ``features`` (a tuple of names) and ``message`` (one sentence). The kinds are
            "tied", "unexplained", "effect", "interaction", "misfit", "unstable", "offsetting",
            "coarse", "pdp", "unused" and "skipped". Printed, or shown in a notebook, it gives every
            sentence whole.
        """
        rows = [(each.kind, each.features, each.message) for each in find(self._review)]
        return SentenceFrame(rows, columns=["kind", "features", "message"])

    def contributions(self, X: Any, predictions: Any = None, *, target: Any = None) -> pd.DataFrame:
        """Read every curve and surface at each row. It needs no model.

        Values beyond the explained range are held flat, and missing ones get their own effect. A
        level that was not explained, or a missing value where there was none, gives NaN and a
        warning.

        Parameters
        ----------
        X : array or data frame
            Any rows in memory, with the explained columns.
        predictions : array of shape (n_rows,) or (n_rows, n_outputs), optional
            What the explained method returns for ``X``, before the link.
        target : label or int, optional
            The output to take apart, if several were explained.

        Returns
        -------
        pandas.DataFrame
            For any ``X``: its rows, with a column for each curve, one such as ``"a × b"`` for each
            surface, and ``baseline``, all on the link's scale. With ``predictions`` there is also
            ``remainder``, and each row sums to the link of its prediction.
        """
        return contributions(self._review, X, predictions, target)

    def plot_contributions(
        self,
        X: Any,
        predictions: Any = None,
        *,
        row: int = 0,
        n_terms: int = 10,
        target: Any = None,
        ax: Any = None,
    ) -> Any:
        """Draw one row's largest terms, the sum of the others, and the remainder, as bars.

        Parameters
        ----------
        X, predictions, target
            As for :meth:`contributions`. Without ``predictions``, the remainder is marked unknown.
        row : int, default=0
            The row's position in ``X``.
        n_terms : int, default=10
            The most terms to draw by themselves.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The Axes that was drawn on.
        """
        from hidimstat_ale._plot.bars import plot_bars

        check_integer("n_terms", n_terms, 1)
        terms = row_terms(self._review, X, predictions, row, target)
        return plot_bars(row_bars(terms, n_terms), ax)

    def directions(self, expected: Mapping[str, str | Mapping[Any, str]]) -> pd.DataFrame:
        """Check that the response moves one way with each feature: in every row, over all values.

        Parameters
        ----------
        expected : dict
            "increasing" or "decreasing" by feature. A flat stretch meets both. With several
            outputs, a dict of them by output: ``{"income": {"high": "increasing"}}``.

        Returns
        -------
        pandas.DataFrame
            A row for each feature, or with several outputs for each ``output`` of it.
            ``verdict`` is "holds", "fails" or "unknown", and ``holds`` is True only for the first.
            ``share_against`` is the weighted share of the rows that moved the other way. The
            average curve's worst reversal runs from ``reversal_from`` to ``reversal_to``, and
            ``reversal_size`` is on the link's scale. ``note`` says what else a reader must know.

        Warns
        -----
        UserWarning
            If a verdict is unknown: for a tied column that was moved alone, or an older file.
        """
        checks = directions.direction_checks(expected, self._review)
        unknown = {each.curve.feature: each.note for each in checks if each.verdict == "unknown"}
        if unknown:
            reasons = " ".join(f"{name!r}: {note}" for name, note in unknown.items())
            warn(f"Some directions cannot be checked, so holds is False for them. {reasons}")
        return directions.to_frame(checks)

    def methods(self) -> str:
        """Write a paragraph for a paper, from the settings that were used.

        Returns
        -------
        str
            The estimator and its source, the rows, bins, ties and link, what the bands and
            p-values mean, and the version. It uses the words of :meth:`relabel`.
        """
        return methods(self._review)

    def interactions(self) -> pd.DataFrame:
        """Rank the computed pairs by the standard deviation of their interaction over the rows.

        Returns
        -------
        pandas.DataFrame
            ``feature_1``, ``feature_2`` and ``strength``, which is on the scale of importance.
        """
        rows = [(*surface.features, overall(surface.strength)) for surface in self._review.surfaces]
        return pd.DataFrame(rows, columns=["feature_1", "feature_2", "strength"])

    def to_frame(self) -> pd.DataFrame:
        """Stack the tables of all curves.

        Returns
        -------
        pandas.DataFrame
            The columns of :meth:`Curve.to_frame`. Each ``value`` keeps its own type.
        """
        frames = [curve.to_frame().astype({"value": object}) for curve in self._review.curves]
        return pd.concat(frames, ignore_index=True)

    def relabel(
        self,
        model: str | None = None,
        response: str | None = None,
        features: Mapping[str, str] | None = None,
        levels: Mapping[str, Mapping[Any, str]] | None = None,
    ) -> Self:
        """Give a copy whose figures, findings and report use your words. They are saved with it.

        Keys and the ``feature`` columns of tables stay the columns' names. Words that an earlier
        call gave are kept, unless they are given anew.

        Parameters
        ----------
        model : str, optional
            What to call the model, such as ``"Pricing model 2.1"``.
        response : str, optional
            What it predicts, with the unit, such as ``"price (USD)"``.
        features : dict, optional
            Words by column name, such as ``{"carat": "Weight (carats)"}``.
        levels : dict, optional
            Words by column name and level, such as ``{"smoker": {0: "No", 1: "Yes"}}``.

        Returns
        -------
        Explanation
            The same numbers. This explanation is not changed.
        """
        review, earlier = self._review, self._review.context.words
        check_text("model", model)
        check_text("response", response)
        words = replace(
            earlier,
            model=model or earlier.model,
            response=response or earlier.response,
            features=own_words.feature_words(features, review),
            levels=own_words.level_words(levels, review),
        )
        return type(self)(relabelled(review, words))

    def plot(self, features: Any = None, *, regions: bool = False, **kwargs: Any) -> ALEDisplay:
        """Draw an overview, most important feature first.

        Parameters
        ----------
        features : list, optional
            Names, and pairs of names, to draw. By default the curves, up to the top 30.
        regions : bool, default=False
            Whether to draw the regions of the curves that have them.
        **kwargs
            Passed to :meth:`ALEDisplay.plot`. With ``sharey=False``, each curve has its own scale.

        Returns
        -------
        ALEDisplay
            The display, drawn.
        """
        if features is not None:
            keys = [features] if isinstance(features, str) else features
            return ALEDisplay([self[key] for key in keys]).plot(regions=regions, **kwargs)
        curves = self._review.curves
        note = f"Top {MOST_FEATURES} of {len(curves):,} features" * (len(curves) > MOST_FEATURES)
        return ALEDisplay._of(curves[:MOST_FEATURES], note).plot(regions=regions, **kwargs)

    def plot_importance(self, *, ax: Any = None) -> Any:
        """Draw the importances, up to the top 30, as bars.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The Axes that was drawn on.
        """
        from hidimstat_ale._plot.bars import plot_bars

        return plot_bars(importance_bars(self._review.curves), ax)

    def to_html(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        title: str | None = None,
        notes: str | None = None,
        expected: Mapping[str, str | Mapping[Any, str]] | None = None,
        scorecard: Scorecard | None = None,
    ) -> str | None:
        """Make a report: one HTML page that needs no network and no JavaScript.

        Parameters
        ----------
        path : str or Path, optional
            Where to write it. If writing fails, a file that was there stays whole.
        title : str, optional
            The page's heading. By default it names the model.
        notes : str, optional
            Plain text to put under the heading. Its line breaks are kept.
        expected : dict, optional
            As for :meth:`directions`. The table and its verdict then come before the findings.
        scorecard : Scorecard, optional
            From :meth:`ALE.distill` of the same model. Its rating table and fidelity are added.

        Returns
        -------
        str or None
            The page, if there is no ``path``.
        """
        from hidimstat_ale._report.explanation_page import render_review

        check_text("title", title)
        check_text("notes", notes)
        if not isinstance(scorecard, Scorecard | None):
            raise TypeError(f"scorecard must be the result of ALE.distill, got {scorecard!r:.60}.")
        checks = [] if expected is None else directions.direction_checks(expected, self._review)
        page = render_review(self._review, title, notes, checks, scorecard, as_page=True)
        return return_or_write(page, path)

    def _repr_html_(self) -> str:
        from hidimstat_ale._report.explanation_page import render_review

        return render_review(self._review, as_page=False)

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """Save everything as strict JSON, which every later release will open.

        Parameters
        ----------
        path : str or Path, optional
            Where to write it. If writing fails, a file that was there stays whole.

        Returns
        -------
        str or None
            The JSON text, if there is no ``path``.
        """
        return return_or_write(saving.to_json(self._review), path)

    @classmethod
    def from_json(cls, source: str | bytes | os.PathLike[str]) -> Self:
        """Load what :meth:`to_json` saved. No code is run, and no model is needed.

        Parameters
        ----------
        source : str or Path
            JSON text, or a file: a Path, or a string that ends in ``.json`` in any case.

        Returns
        -------
        Explanation
            It gives the same tables, figures and report as the one that was saved.
        """
        if isinstance(source, str) and source.lower().endswith(".json"):
            source = Path(source)
        if isinstance(source, os.PathLike):
            source = Path(source).expanduser().read_bytes()
        return cls(saving.from_json(source))


def check_text(name: str, text: Any) -> None:
    if not isinstance(text, str | None):
        raise TypeError(f"{name} must be a string, got {text!r:.60}.")


def _was_searched(review: ExplanationData, curve: Curve) -> bool:
    """Whether regions were looked for. Older files say so only of the review as a whole."""
    return review.settings.has_regions and curve.details.regions_were_searched is not False
