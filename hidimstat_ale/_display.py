"""A grid of effects, following scikit-learn's Display conventions."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import cached_property
from inspect import getfullargspec
from typing import Any, Self

import numpy as np

from hidimstat_ale._compute.pipeline import compute_effects
from hidimstat_ale._inputs.features import suggest
from hidimstat_ale._inputs.options import Options, check_choice, check_integer, is_sequence
from hidimstat_ale._opening import open_job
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
        sharey: bool = True,
        kind: Any = "average",
        custom_values: Mapping[Any, Any] | None = None,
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
        n_cols, ax, label, line_kw, mesh_kw, sharey
            As for :meth:`plot`.
        kind : "average", default="average"
            As in scikit-learn. In place of its curves for single rows, use ``regions`` or ``by``.
        custom_values : dict, optional
            scikit-learn's name for ``grid_points``.
        **options
            Any other option of :meth:`ALE.compute`, such as ``link``, ``regions`` or ``observed``.
            ``method`` may also be scikit-learn's "brute" or "auto", which change nothing.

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
        check_choice("sharey", sharey, (True, False))
        _check_kind(kind)
        if custom_values is not None:
            if "grid_points" in options:
                raise ValueError("Pass custom_values or grid_points, not both.")
            options["grid_points"] = custom_values
        if categorical_features is not None:
            if "feature_type" in options:
                raise ValueError("Pass categorical_features or feature_type, not both.")
            options["feature_type"] = dict.fromkeys(_chosen(categorical_features), "categorical")
        options["method"] = _method(options.get("method", "auto"), response_method)
        options |= {"feature_names": feature_names, "one_hot": one_hot}
        settings = Options(target=target, sample_weight=sample_weight, pdp=pdp, **options)
        display = cls(compute_effects(open_job(estimator, X, settings), wanted))
        return display.plot(
            ax=ax, n_cols=n_cols, label=label, line_kw=line_kw, mesh_kw=mesh_kw, sharey=sharey
        )

    def plot(
        self,
        *,
        ax: Any = None,
        n_cols: int = 3,
        label: str | None = None,
        line_kw: Mapping[str, Any] | None = None,
        mesh_kw: Mapping[str, Any] | None = None,
        sharey: bool = True,
        regions: bool = True,
        observed: bool = True,
    ) -> Self:
        """Draw the effects, without the model.

        Parameters
        ----------
        ax : Axes or array of Axes, optional
            One Axes is divided into the grid. An array is drawn on: a curve goes to the panel
            that already shows its feature, else to the next free one. Where only one of the two
            calls had the features' names, panels are matched by position.
        n_cols : int, default=3
            The most panels in a row.
        label : str, optional
            This model's name in the legend.
        line_kw : dict, optional
            Passed to :func:`seaborn.lineplot`.
        mesh_kw : dict, optional
            Passed to :meth:`matplotlib.axes.Axes.pcolormesh`.
        sharey : bool, default=True
            Give all curves one range, so that their sizes compare. With False, each fills its
            panel.
        regions, observed : bool, default=True
            Draw the regions, and observed against predicted means, where they were computed.
            The means go in an Axes of their own, below or beside the curve's.

        Returns
        -------
        ALEDisplay
            This display.
        """
        from hidimstat_ale._plot.overview import OverviewOptions, plot_overview

        check_integer("n_cols", n_cols, 1)
        switches = {"sharey": sharey, "regions": regions, "observed": observed}
        for name, value in switches.items():
            check_choice(name, value, (True, False))
        line_kw = dict(line_kw or {})
        label = line_kw.pop("label", label)
        options = OverviewOptions(label=label, line_kw=line_kw, mesh_kw=mesh_kw or {}, **switches)
        self.axes_, self.lines_ = plot_overview(self.effects, ax, n_cols, options)
        self._given_ax = ax
        vars(self).pop("bounding_ax_", None)
        self.figure_ = next(each.figure for each in self.axes_.flat if each is not None)
        return self

    @cached_property
    def bounding_ax_(self) -> Any:
        """The Axes around the whole grid: ``ax`` if that was one Axes, and None if an array."""
        from hidimstat_ale._plot.layout import bounding_axes

        # Made on demand, so that the figure otherwise holds only Axes that show something.
        return bounding_axes(self._given_ax, self.axes_)


def _check_kind(kind: Any) -> None:
    if any(each != "average" for each in (kind if is_sequence(kind) else [kind])):
        raise ValueError(
            f"kind must be 'average', got {kind!r}: ALE has no curves for single rows. To see how "
            "an effect varies, pass regions=True, or by= for a curve in each group."
        )


def _method(method: Any, response_method: str) -> Any:
    """Read ``method`` as our name for the response, or as scikit-learn's for its algorithm."""
    if method == "recursion":
        raise ValueError(
            "method='recursion' is scikit-learn's shortcut for partial dependence. Leave it out: "
            "tree models take a shortcut of ours by default, see engine=."
        )
    return response_method if method in ("auto", "brute") else method


def _chosen(features: Any) -> list[Any]:
    """Turn a mask into positions; leave names and positions as they are."""
    keys = list(features) if is_sequence(features) else [features]
    if np.asarray(keys).dtype == bool:
        return list(np.flatnonzero(keys))
    return keys
