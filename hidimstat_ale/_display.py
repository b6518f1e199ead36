"""A grid of effects, following scikit-learn's Display conventions."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from inspect import getfullargspec
from typing import Any, Self

import numpy as np

from hidimstat_ale._analysis.job import Job
from hidimstat_ale._analysis.requests import compute_effects
from hidimstat_ale._inputs.features import suggest
from hidimstat_ale._inputs.options import Options, check_integer, is_sequence
from hidimstat_ale._results.effects import Curve, Surface


class ALEDisplay:
    """A grid of ALE curves and surfaces.

    It can stand where :class:`sklearn.inspection.PartialDependenceDisplay` does. Make one with
    :meth:`from_estimator`, with :meth:`Explanation.plot`, or from results you already have.

    Parameters
    ----------
    effects : list of Curve or Surface
        A curve takes one panel, and a surface one for each output.

    Attributes
    ----------
    figure_ : matplotlib.figure.Figure
        The figure that was drawn on.
    axes_ : ndarray of matplotlib.axes.Axes
        The panels: of shape (n_rows, n_cols) with None in unused places, or shaped like an array
        given as ``ax``.
    lines_ : ndarray of matplotlib.lines.Line2D
        Shaped like ``axes_``: each panel's first line, or None for a surface.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from hidimstat_ale import ALEDisplay
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> display = ALEDisplay.from_estimator(Ridge().fit(X, y), X, ["bmi", "bp"], label="ridge")
    >>> weak = Ridge(alpha=10).fit(X, y)
    >>> _ = ALEDisplay.from_estimator(weak, X, ["bmi", "bp"], ax=display.axes_, label="weak")
    >>> display.axes_.shape
    (1, 2)
    """

    def __init__(self, effects: Iterable[Curve | Surface] | Curve | Surface) -> None:
        self.effects = list(effects) if isinstance(effects, Iterable) else [effects]
        if not (self.effects and all(isinstance(each, Curve | Surface) for each in self.effects)):
            raise TypeError(
                f"effects must be a list of results of ALE.compute, got {effects!r:.60}. "
                "For a model, use ALEDisplay.from_estimator()."
            )

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        features: Any,
        *,
        response_method: str = "auto",
        feature_names: Any = None,
        categorical_features: Any = None,
        one_hot: Mapping[str, Any] | None = None,
        target: Any = None,
        sample_weight: Any = None,
        pdp: bool = False,
        n_cols: int = 3,
        ax: Any = None,
        label: str | None = None,
        line_kw: Mapping[str, Any] | None = None,
        mesh_kw: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Self:
        """Compute effects and draw them.

        Parameters
        ----------
        estimator, feature_names, one_hot
            As for :class:`ALE`.
        X, target, sample_weight, pdp
            As for :meth:`ALE.compute`.
        features : list
            A name or position gives a curve, and a pair of them a surface.
        response_method : str, default="auto"
            The ``method`` of :meth:`ALE.compute`.
        categorical_features : list of names, positions or booleans, optional
            Features to treat as categorical. The kind of the others is detected.
        n_cols, ax, label, line_kw, mesh_kw
            As for :meth:`plot`.
        **options
            Any other option of :meth:`ALE.compute`.

        Returns
        -------
        ALEDisplay
            The display, drawn.
        """
        known = getfullargspec(cls.from_estimator).kwonlyargs
        known += [field.name for field in fields(Options) if field.name not in known]
        for name in options.keys() - set(known):
            raise TypeError(f"from_estimator() has no option {name!r}. {suggest(name, known)}")
        if len(wanted := features if is_sequence(features) else [features]) == 0:
            raise ValueError("features is empty: list the features, or pairs of them, to draw.")
        check_integer("n_cols", n_cols, 1)
        if categorical_features is not None:
            if "feature_type" in options:
                raise ValueError("Pass categorical_features or feature_type, not both.")
            options["feature_type"] = dict.fromkeys(_chosen(categorical_features), "categorical")
        options = {"method": response_method, **options}
        settings = Options(target=target, sample_weight=sample_weight, pdp=pdp, **options)
        display = cls(
            compute_effects(Job.of(estimator, X, settings, feature_names, one_hot), wanted)
        )
        return display.plot(ax=ax, n_cols=n_cols, label=label, line_kw=line_kw, mesh_kw=mesh_kw)

    def plot(
        self,
        *,
        ax: Any = None,
        n_cols: int = 3,
        label: str | None = None,
        line_kw: Mapping[str, Any] | None = None,
        mesh_kw: Mapping[str, Any] | None = None,
    ) -> Self:
        """Draw the effects, without the model. Curves share their range.

        Parameters
        ----------
        ax : Axes or array of Axes, optional
            One Axes is divided into the grid. An array is drawn on: a curve goes to the panel
            that already shows its feature, else to the next free one.
        n_cols : int, default=3
            The most panels in a row.
        label : str, optional
            This model's name in the legend.
        line_kw : dict, optional
            Passed to :func:`seaborn.lineplot`.
        mesh_kw : dict, optional
            Passed to :meth:`matplotlib.axes.Axes.pcolormesh`.

        Returns
        -------
        ALEDisplay
            This display.
        """
        from hidimstat_ale._plot.grid import Style, plot_grid

        check_integer("n_cols", n_cols, 1)
        line_kw = dict(line_kw or {})
        style = Style(line_kw.pop("label", label), line_kw, mesh_kw or {})
        self.axes_, self.lines_ = plot_grid(self.effects, ax, n_cols, style)
        self.figure_ = next(each.figure for each in self.axes_.flat if each is not None)
        return self


def _chosen(features: Any) -> list[Any]:
    """Turn a mask into positions; leave names and positions as they are."""
    keys = list(features) if is_sequence(features) else [features]
    if np.asarray(keys).dtype == bool:
        return list(np.flatnonzero(keys))
    return keys
