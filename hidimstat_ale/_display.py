"""A grid of effects, following scikit-learn's Display conventions."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace
from functools import cached_property
from inspect import getfullargspec
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from hidimstat_ale._data.features import suggest
from hidimstat_ale._data.options import Options, check_choice, check_integer, is_sequence
from hidimstat_ale._effects.earlier_grids import EarlierGrids
from hidimstat_ale._opening import compute_effects
from hidimstat_ale._panels import Panel, View, choose_baseline
from hidimstat_ale._results.effects import Curve, Surface

_KINDS = ("average", "individual", "both")
_ICE_LINES = 1_000  # as in scikit-learn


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
        self._note = ""
        self._panels: Mapping[str, Callable[[View], Panel]] = {}

    @classmethod
    def _of(
        cls,
        effects: Iterable[Curve],
        note: str = "",
        panels: Mapping[str, Callable[[View], Panel]] | None = None,
    ) -> Self:
        """Make a display with a note under it. ``panels``, by feature, replace the curves' own."""
        display = cls(effects)
        display._note, display._panels = note, panels or {}
        return display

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
        pdp: bool | str = False,
        n_cols: int = 3,
        ax: Any = None,
        label: str | None = None,
        line_kw: Mapping[str, Any] | None = None,
        mesh_kw: Mapping[str, Any] | None = None,
        sharey: bool = True,
        kind: Any = "average",
        custom_values: Mapping[Any, Any] | None = None,
        centered: bool = False,
        prediction_level: bool | None = None,
        ice_lines_kw: Mapping[str, Any] | None = None,
        pd_line_kw: Mapping[str, Any] | None = None,
        contour_kw: Mapping[str, Any] | None = None,
        verbose: int = 0,
        figsize: tuple[float, float] | None = None,
        letters: bool = False,
        p_values: bool = False,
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
        centered, prediction_level, ice_lines_kw, pd_line_kw, figsize, letters, p_values
            As for :meth:`plot`.
        kind : {"average", "individual", "both"} or a list of them, default="average"
            For all features, or for each. "individual" draws ICE lines behind the curve, and
            "both" their PDP too. As in scikit-learn, ``subsample`` is only the number of lines
            (1,000 by default), their share of the rows, or None for all. Curves rest on all rows.
        contour_kw : dict, optional
            scikit-learn's name for ``mesh_kw``.
        verbose : int, default=0
            Above 0, as ``progress=True``.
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
        known += [each.name for each in fields(Options) if each.name not in [*known, "n_ice_lines"]]
        for name in options.keys() - set(known):
            raise TypeError(f"from_estimator() has no option {name!r}. {suggest(name, known)}")
        if len(wanted := features if is_sequence(features) else [features]) == 0:
            raise ValueError("features is empty: list the features, or pairs of them, to draw.")
        drawing: dict[str, Any] = {
            "ax": ax,
            "n_cols": n_cols,
            "line_kw": line_kw,
            "mesh_kw": {**(contour_kw or {}), **(mesh_kw or {})},
            "ice_lines_kw": ice_lines_kw,
            "pd_line_kw": pd_line_kw,
            "figsize": figsize,
            "sharey": sharey,
            "centered": centered,
            "prediction_level": prediction_level,
            "letters": letters,
            "p_values": p_values,
        }
        _check_drawing(drawing)
        if p_values and options.get("uncertainty") != "refit":
            raise ValueError("p_values=True needs uncertainty='refit'.")
        kinds = _kinds(kind, wanted)
        has_ice = set(kinds) != {"average"}
        subsample = options.pop("subsample", _ICE_LINES if has_ice else Options.n_ice_lines)
        if has_ice or pdp == "ice":
            options["n_ice_lines"] = _count_lines(subsample, X)
        if verbose:
            options.setdefault("progress", True)
        if custom_values is not None:
            if "grid_points" in options:
                raise ValueError("Pass custom_values or grid_points, not both.")
            options["grid_points"] = custom_values
        if review := getattr(options.get("grid_points"), "_review", None):  # of an Explanation
            options["grid_points"] = EarlierGrids.of(review)
        if categorical_features is not None:
            if "feature_type" in options:
                raise ValueError("Pass categorical_features or feature_type, not both.")
            options["feature_type"] = dict.fromkeys(_chosen(categorical_features), "categorical")
        options["method"] = _method(options.get("method", "auto"), response_method)
        options |= {"feature_names": feature_names, "one_hot": one_hot}
        asked = "ice" if has_ice else pdp
        settings = Options(target=target, sample_weight=sample_weight, pdp=asked, **options)
        effects = compute_effects(estimator, X, wanted, settings, are_drawn=True)
        if has_ice:
            effects = [_of_kind(*each, pdp=pdp) for each in zip(effects, kinds, strict=True)]
        return cls(effects).plot(label=label, **drawing)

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
        centered: bool = False,
        prediction_level: bool | None = None,
        ice_lines_kw: Mapping[str, Any] | None = None,
        pd_line_kw: Mapping[str, Any] | None = None,
        figsize: tuple[float, float] | None = None,
        letters: bool = False,
        p_values: bool = False,
        folds: bool = False,
        pdp_lim: Mapping[int, tuple[float, float]] | None = None,
        contour_kw: Mapping[str, Any] | None = None,
        heatmap_kw: Mapping[str, Any] | None = None,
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
            Passed to :meth:`matplotlib.axes.Axes.pcolormesh`. ``levels`` is a number of colours,
            which is raised to an odd one.
        sharey : bool, default=True
            Give all curves one range, and all surfaces one scale of colours, so that their sizes
            compare. With False, each fills its panel.
        regions, observed : bool, default=True
            Draw the regions, and observed against predicted means, where they were computed.
            The means go in an Axes of their own, below or beside the curve's.
        centered : bool, default=False
            Start every line from zero at the first grid point, as scikit-learn does.
        prediction_level : bool, optional
            Draw curves at the level of the predictions, not as changes. By default that is done
            with ICE lines, unless there is a link or a reference. A panel that holds a curve
            already keeps its level.
        ice_lines_kw, pd_line_kw : dict, optional
            Properties of the ICE lines, and of the PDP's line.
        figsize : (float, float), optional
            The figure's exact size in inches. A narrow one has fewer panels in a row.
        letters : bool, default=False
            Head the panels a, b, c.
        p_values : bool, default=False
            Write each curve's p-value above it. They need ``uncertainty="refit"``.
        folds : bool, default=False
            Draw :attr:`Curve.folds` as thin lines, in place of any ICE lines. ``ice_lines_kw``
            styles them.
        pdp_lim : dict, optional
            ``{1: (low, high)}``, the limits of the curves' values. As in scikit-learn they are of
            predictions, so without a link or ``centered``, ``prediction_level`` is then True by
            default.
        contour_kw, heatmap_kw : dict, optional
            scikit-learn's names for ``mesh_kw``.

        Returns
        -------
        ALEDisplay
            This display.
        """
        mesh_kw = {**(heatmap_kw or {}), **(contour_kw or {}), **(mesh_kw or {})}
        _check_drawing(locals())
        from hidimstat_ale._plot import arguments, grid

        line_kw = dict(line_kw or {})
        curves = [each for each in self.effects if isinstance(each, Curve)]
        arguments.check_folds(folds, has_folds=any(curve.folds for curve in curves))
        if pdp_lim and prediction_level is None:
            prediction_level = all(curve.details.context.link is None for curve in curves)
        baseline = choose_baseline(curves, prediction_level, centered=centered)
        options = grid.Options(
            n_cols=n_cols,
            figsize=figsize,
            label=line_kw.pop("label", label),
            styles={"effect": line_kw, "PDP": pd_line_kw or {}, "thin": ice_lines_kw or {}},
            mesh_kw=mesh_kw,
            sharey=sharey,
            limits=pdp_lim[1] if pdp_lim else None,
            letters=letters,
            note=self._note,
        )
        if self._panels:
            items = [grid.Item(tabulate, feature) for feature, tabulate in self._panels.items()]
        else:
            items = grid.items_of(self.effects, observed=observed, p_values=p_values)
        view = View(regions=regions, folds=folds, baseline=baseline)
        self.axes_, self.lines_ = grid.plot_grid(items, ax, view, options)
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


def _check_drawing(given: Mapping[str, Any]) -> None:
    """Check the arguments of ``plot``."""
    from hidimstat_ale._plot import arguments

    check_integer("n_cols", given["n_cols"], 1)
    for name in ("sharey", "regions", "observed", "centered", "letters", "p_values"):
        check_choice(name, given.get(name, True), (True, False))
    check_choice("prediction_level", given["prediction_level"], (True, False, None))
    if given["centered"] and given["prediction_level"]:
        raise ValueError("Pass centered=True or prediction_level=True, not both.")
    arguments.check_figsize(given["ax"], given["figsize"])
    arguments.check_limits(given.get("pdp_lim"))
    arguments.check_mesh_style(given["mesh_kw"] or {})
    for name in ("line_kw", "ice_lines_kw", "pd_line_kw"):
        arguments.check_line_style(given[name] or {})


def _kinds(kind: Any, features: Any) -> list[str]:
    """Give each feature its kind. A pair has no ICE lines."""
    kinds = list(kind) if is_sequence(kind) else [kind] * len(features)
    for each in kinds:
        check_choice("kind", each, _KINDS)
    if set(kinds) == {"average"}:
        return ["average"] * len(features)
    if len(kinds) != len(features):
        raise ValueError(f"kind lists {len(kinds)} kinds for {len(features)} features.")
    are_pairs = [is_sequence(feature) and len(feature) == 2 for feature in features]
    return ["average" if is_pair else each for each, is_pair in zip(kinds, are_pairs, strict=True)]


def _of_kind(effect: Curve | Surface, kind: str, *, pdp: bool | str) -> Curve | Surface:
    """Drop the PDP and the ICE lines where neither ``kind`` nor ``pdp`` asks for them."""
    if isinstance(effect, Surface) or pdp == "ice":
        return effect
    if kind == "average":
        effect = replace(effect, details=replace(effect.details, ice=None))
    return effect if pdp or kind == "both" else replace(effect, pdp=None)


def _count_lines(subsample: Any, X: Any) -> int:
    if subsample is None:
        return X.shape[0] if issparse(X) else len(X)
    if isinstance(subsample, Integral) and int(subsample) > 0:
        return int(subsample)
    if isinstance(subsample, Real) and 0 < float(subsample) < 1:
        return math.ceil(float(subsample) * _count_lines(None, X))
    raise ValueError(
        f"subsample must be a number of ICE lines, or a share between 0 and 1, got {subsample!r}."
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
