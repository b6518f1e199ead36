"""Curves and surfaces. They hold numbers only: neither the model nor the data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._results.codecs import NotSaved
from hidimstat_ale._results.metadata import (
    Context,
    Deviations,
    FullRange,
    IceLines,
    Margin,
    ObservedMeans,
    Partner,
    RowSteps,
    Rule,
)
from hidimstat_ale._types import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Tail:
    """A large part of an effect that lies beyond the window."""

    share: float  # of the effect's variance, lost by holding the curve flat beyond the window
    sides: tuple[str, ...]  # where it lies: "lower", "upper" or both
    whole: "Curve"  # over the whole range, with its groups and regions but no PDP


@dataclass(frozen=True, eq=False, kw_only=True)
class CurveDetails:
    """The details of a curve, or of one of its groups or regions."""

    context: NotSaved[Context]  # a file holds it once, for all effects
    margin: Margin  # of all rows, also in a group or region
    missing_bounds: Array | None = None  # (2, outputs)
    pdp_gap: Array | None = None  # (outputs,)
    by: str | None = None  # the name of what ``groups`` go by
    rules: tuple[Rule, ...] = ()  # of ``regions``, in their order
    reference: int | None = None  # the position in the grid at which the effect is zero
    mean_effect: Array | None = None  # (outputs,), over the rows; only with a reference is it not 0
    tail: Tail | None = None
    observed: ObservedMeans | None = None
    overall_p_value: float | None = None  # of all outputs at once
    heterogeneity: float | None = None  # how far local effects vary, on the scale of importance
    weight: float | None = None  # of all its rows, also beyond the window; None before version 3
    deviations: Deviations | None = None  # with a band from refits or folds
    is_chain: bool = True  # whether steps join only neighbours on the grid, and not all levels
    # Groups, regions and files before version 3 lack all of these.
    full_range: FullRange | None = None
    steps: RowSteps | None = None
    roughness: Array | None = None  # (outputs,), how far rows lie off the line across their bin
    ice: IceLines | None = None
    partner: Partner | None = None
    regions_were_searched: bool | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class SurfaceDetails:
    """The details of a surface."""

    context: NotSaved[Context]  # a file holds it once, for all effects
    margins: tuple[Margin, Margin]
    full_range: FullRange | None = None  # files before version 3 lack it


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Effect:
    """What curves and surfaces have in common. Their arrays are read-only."""

    values: Array
    lower: Array | None = None
    upper: Array | None = None
    counts: Array
    outputs: tuple[Any, ...]
    mean_prediction: Array
    engine: str

    def __post_init__(self) -> None:
        for value in vars(self).values():
            for array in value if isinstance(value, tuple) else [value]:
                if isinstance(array, np.ndarray):
                    array.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def _numbers(self) -> dict[str, Array]:
        """Give a table's columns for the effect and its band."""
        bounds = {"lower": self.lower, "upper": self.upper}
        band = {name: bound.ravel() for name, bound in bounds.items() if bound is not None}
        return {"effect": self.values.ravel(), **band}

    def _output_column(self, n_points: int) -> Array:
        return np.tile(pd.Series(self.outputs).to_numpy(), n_points)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Curve(_Effect):
    """The accumulated local effect of one feature, as returned by :meth:`ALE.compute`.

    Attributes
    ----------
    feature : str
        The feature's name.
    kind : {"continuous", "categorical"}
        How the feature was treated.
    grid : ndarray of shape (m,)
        Bin edges, or levels: in their own order if they have one, else as declared or sorted.
    values : ndarray of shape (m, n_outputs)
        The effect at each grid point. Its mean over the rows is zero, or with a ``reference`` it
        is zero there. With a ``link``, this and all statistics are on the link's scale.
    lower, upper : ndarray of shape (m, n_outputs) or None
        The band; None if ``confidence_level`` was 0, or if the splits of folds can give none.
    counts : ndarray of shape (m - 1,) or (m,)
        The weighted number of rows in each bin, or at each level.
    outputs : tuple
        Class labels, or output positions.
    mean_prediction : ndarray of shape (n_outputs,)
        The mean response over the rows.
    n_missing : int or float
        The weighted number of rows where the feature is missing.
    missing_effect : ndarray of shape (n_outputs,) or None
        The effect of a missing value, on the curve's level; None if there is none.
    importance : ndarray of shape (n_outputs,)
        The standard deviation of the effect over the rows.
    pdp : ndarray of shape (m, n_outputs) or None
        Partial dependence on the same grid and level, with ``pdp=True``.
    groups : dict or None
        With ``by``, a curve for each group, centred on the group's own rows.
        The key of the rows without a group is None.
    regions : dict or None
        With ``regions=True``, a curve for each region of the other features in which the effect
        differs, by a rule such as ``"workingday = 1 and temp > 0.46"``. Each is centred on its own
        rows. None if there are none.
    p_value : ndarray of shape (n_outputs,) or None
        With refits, the evidence against a flat curve. It is at least ``1 / (1 + n_bootstraps)``,
        and is not adjusted for the number of features.
    folds : tuple of Curve or None
        With :meth:`ALE.from_folds`, each model's curve on the same grid, over the rows that it
        was fitted on, or without splits over all rows.
    engine : {"predict", "trees"}
        How the model was evaluated.

    Examples
    --------
    >>> from hidimstat_ale import ALE
    >>> curve = ALE(lambda X: 3 * X[:, 0]).compute([[0], [0], [0], [0], [1]], 0)
    >>> curve
    Curve('X0', categorical, 2 points, outputs=(0,))
    >>> curve.values.round(6).tolist()
    [[-0.6], [2.4]]
    """

    feature: str
    kind: str
    grid: Array
    n_missing: float
    missing_effect: Array | None
    importance: Array
    p_value: Array | None = None
    pdp: Array | None = None
    groups: "dict[Any, Curve] | None" = None
    regions: "dict[str, Curve] | None" = None
    folds: "tuple[Curve, ...] | None" = None
    details: CurveDetails  # for this package's own use

    def __repr__(self) -> str:
        facts = f"{self.feature!r}, {self.kind}, {len(self.grid)} points, outputs={self.outputs}"
        if self.folds:
            facts += f", {len(self.folds)} folds"
        return f"Curve({with_band_note(facts, self.details.context)})"

    @property
    def observed(self) -> pd.DataFrame | None:
        """The data beside the model along this feature, with ``observed=True``; otherwise None.

        There is a row for each output and each level, or each of at most 20 bins of the whole
        range. ``value`` is the level or the feature's mean in the bin, and is missing for the
        rows that miss the feature. ``observed`` and ``predicted`` are weighted means on the
        response's own scale, ``lower`` and ``upper`` bound the observed mean, and ``weight``
        counts the rows. These means are not effects: other features vary along this one. With
        the splits of :meth:`ALE.from_folds`, the predictions are out-of-fold.
        """
        means = self.details.observed
        if means is None:
            return None
        n_outputs = len(self.outputs)
        values = pd.Series(means.values).reindex(range(len(means.weight)))
        numbers = ("observed", "predicted", "lower", "upper")
        return pd.DataFrame(
            {
                "value": values.repeat(n_outputs).reset_index(drop=True),
                "output": self._output_column(len(means.weight)),
                "weight": np.repeat(means.weight, n_outputs),
                **{name: getattr(means, name).ravel() for name in numbers},
            }
        )

    def plot(
        self,
        *,
        ax: Any = None,
        figsize: tuple[float, float] | None = None,
        prediction_level: bool | None = None,
        folds: bool = False,
        p_values: bool = False,
        **kwargs: Any,
    ) -> Array:
        """Draw the curve, without the model.

        Parameters
        ----------
        ax, figsize, prediction_level, folds, **kwargs
            As for :meth:`ALE.plot`.
        p_values : bool, default=False
            Write the curve's p-value above it. It needs ``uncertainty="refit"``.

        Returns
        -------
        ndarray of matplotlib.axes.Axes
            As from :meth:`ALE.plot`.
        """
        from hidimstat_ale._plot import plot_curve

        return plot_curve(self, ax, kwargs, figsize, prediction_level, folds, p_values)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each grid point and output.

        Returns
        -------
        pandas.DataFrame
            The columns are ``feature``, ``value``, ``output``, ``effect`` and ``count`` (the rows
            at the level, or in the bin that ends there), and where they were computed ``lower``,
            ``upper`` and ``pdp``. A link adds their exponentials: ``ratio`` (of the odds, for
            "logit"), ``ratio_lower`` and ``ratio_upper``. With ``by``, the groups take the place of
            the curve of all rows, named in ``group``. The effect of a missing value is in
            ``missing_effect`` only.
        """
        if self.groups:
            frame = pd.concat([each.to_frame() for each in self.groups.values()], ignore_index=True)
            keys = np.repeat(np.fromiter(self.groups, dtype=object), self.values.size)
            return frame.assign(group=pd.Series(keys, dtype=object))
        n_outputs = len(self.outputs)
        frame = pd.DataFrame(
            {
                "feature": self.feature,
                "value": np.repeat(self.grid, n_outputs),
                "output": self._output_column(len(self.grid)),
                **self._numbers(),
                **({} if self.pdp is None else {"pdp": self.pdp.ravel()}),
                "count": np.repeat(_per_point(self.counts, self.grid.shape), n_outputs),
            }
        )
        return _with_ratios(frame, self.details.context)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Surface(_Effect):
    """The interaction of two features: their joint effect, less both main effects.

    Attributes
    ----------
    features : tuple of two str
        The features' names.
    kinds : tuple of two str
        How each was treated: "continuous" or "categorical".
    grids : tuple of two ndarray
        Bin edges or levels, of shapes (m1,) and (m2,).
    values : ndarray of shape (m1, m2, n_outputs)
        The interaction at each pair of grid points.
    lower, upper : ndarray of shape (m1, m2, n_outputs) or None
        The band; None if ``confidence_level`` was 0.
    counts : ndarray
        The weighted number of rows in each cell. A continuous feature has m - 1 bins along its
        axis, and a categorical one m levels.
    outputs : tuple
        Class labels, or output positions.
    mean_prediction : ndarray of shape (n_outputs,)
        The mean response over the rows.
    strength : ndarray of shape (n_outputs,)
        The standard deviation of the interaction over the rows that have both features.
    engine : {"predict", "trees"}
        How the model was evaluated.

    Examples
    --------
    >>> from hidimstat_ale import ALE
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> ALE(lambda X: 4 * X[:, 0] * X[:, 1]).compute(X, [0, 1]).values[..., 0].tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """

    features: tuple[str, str]
    kinds: tuple[str, str]
    grids: tuple[Array, Array]
    strength: Array
    details: SurfaceDetails  # for this package's own use

    @property
    def empty(self) -> Array:
        """The cells without rows, shaped like ``counts``. Values there rest on no data."""
        return self.counts == 0

    def __repr__(self) -> str:
        size = " x ".join(str(len(grid)) for grid in self.grids)
        facts = f"{self.features}, {size} points, outputs={self.outputs}"
        return f"Surface({with_band_note(facts, self.details.context)})"

    def plot(
        self, *, ax: Any = None, figsize: tuple[float, float] | None = None, **kwargs: Any
    ) -> Array:
        """Draw the surface, without the model.

        Parameters
        ----------
        ax, figsize, **kwargs
            As for :meth:`ALE.plot`. By default ``cmap`` is white where there is no interaction.

        Returns
        -------
        ndarray of matplotlib.axes.Axes
            As from :meth:`ALE.plot`.
        """
        from hidimstat_ale._plot import plot_surface

        return plot_surface(self, ax, kwargs, figsize)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each pair of grid points and output.

        Returns
        -------
        pandas.DataFrame
            The columns are ``feature_1``, ``value_1``, ``feature_2``, ``value_2``, ``output``,
            ``effect`` and ``count`` (the rows in the cell that ends there), with the band and the
            ratios as in :meth:`Curve.to_frame`.
        """
        first, second, _ = np.indices(self.values.shape).reshape(3, -1)
        frame = pd.DataFrame(
            {
                "feature_1": self.features[0],
                "value_1": self.grids[0][first],
                "feature_2": self.features[1],
                "value_2": self.grids[1][second],
                "output": self._output_column(len(first) // len(self.outputs)),
                **self._numbers(),
                "count": _per_point(self.counts, self.values.shape[:2])[first, second],
            }
        )
        return _with_ratios(frame, self.details.context)


def _with_ratios(frame: pd.DataFrame, context: Context) -> pd.DataFrame:
    if context.link is None:
        return frame
    names = {"effect": "ratio", "lower": "ratio_lower", "upper": "ratio_upper"}
    return frame.assign(**{new: np.exp(frame[old]) for old, new in names.items() if old in frame})


def transposed(surface: Surface) -> Surface:
    """Swap the two features."""
    full = surface.details.full_range
    if full is not None:
        values = full.values.swapaxes(0, 1)
        full = FullRange(grids=full.grids[::-1], values=values, counts=full.counts.T)
    return replace(
        surface,
        features=surface.features[::-1],
        kinds=surface.kinds[::-1],
        grids=surface.grids[::-1],
        values=surface.values.swapaxes(0, 1),
        lower=None if surface.lower is None else surface.lower.swapaxes(0, 1),
        upper=None if surface.upper is None else surface.upper.swapaxes(0, 1),
        counts=surface.counts.T,
        details=replace(surface.details, margins=surface.details.margins[::-1], full_range=full),
    )


def as_drawn(curve: Curve) -> Curve:
    """Give a curve over its full range if the window hides much of it, as a card draws it."""
    tail = curve.details.tail
    return curve if tail is None else tail.whole


def with_band_note(facts: str, context: Context) -> str:
    """End a repr with the reason why folds gave no band."""
    return "; ".join(filter(None, [facts, context.no_band_note]))


def overall(per_output: Array) -> float:
    """Reduce a statistic to one number: its root mean square over the outputs."""
    return float(np.sqrt(np.mean(np.square(per_output))))


def beyond_rounding(per_output: Array, effect: Curve | Surface) -> float:
    """Reduce a statistic for display, where mere rounding error reads best as 0."""
    is_real = (per_output > effect.details.context.noise).any()
    return overall(per_output) if is_real else 0.0


def point_weights(slot_weights: Array, n_points: int) -> Array:
    """Spread the rows of levels or bins over the grid. Half of a bin's rows go to each edge."""
    if len(slot_weights) == n_points:
        return slot_weights.astype(float)
    return np.convolve(slot_weights, [0.5, 0.5])


def _per_point(counts: Array, shape: tuple[int, ...]) -> Array:
    """No bin ends at the first edge."""
    return np.pad(counts, [(size - has, 0) for size, has in zip(shape, counts.shape, strict=True)])
