"""The public verbs: plot, compute, explain and distill."""

from collections.abc import Callable, Mapping
from functools import partial
from inspect import signature
from typing import Any, Self

from hidimstat_ale._data.options import Options
from hidimstat_ale._effects.earlier_grids import EarlierGrids
from hidimstat_ale._explain import review_model, write_review
from hidimstat_ale._explanation import Explanation
from hidimstat_ale._model.folds import CrossValidation
from hidimstat_ale._model.model import without_warnings_of_names
from hidimstat_ale._opening import compute_effects, effect_to_draw, run
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._scorecard import Scorecard
from hidimstat_ale._scoring.distilling import ScorecardOptions, distil_model, measure_model
from hidimstat_ale._types import Array


class ALE:
    """Accumulated local effects of a fitted model.

    Parameters
    ----------
    estimator : object
        A fitted scikit-learn-compatible model or Pipeline, any object with the method that is
        asked for, or a function of ``X``.
    feature_names : sequence of str, optional
        A name for each column. By default a frame's columns, else ``X0``, ``X1``, ...
    one_hot : dict, optional
        Dummy columns that form one categorical feature, as in
        ``{"colour": ["colour_red", "colour_blue"]}``. They move together. The levels are named
        after the columns, and an all-zero row is the level ``"(baseline)"``.
    tied : {"auto", "warn", "ignore"}, default="auto"
        What to do about columns that cannot move alone, such as dummies, a square or a ratio.
        "auto" finds them and moves them together. "warn" moves them alone and says so, and
        "ignore" does not look for them.
    derived : dict, optional
        Columns to compute again after every move, each by a function of ``X``, as in
        ``{"ratio": lambda X: X["debt"] / X["income"]}``. They then follow their sources.
    shares : list of columns, or a list of such lists, optional
        Columns with a constant sum. When one moves, the others are rescaled in proportion.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from hidimstat_ale import ALE
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ale = ALE(Ridge().fit(X, y))
    >>> strip, ax = ale.plot(X, "bmi")
    >>> ax.get_ylabel()
    'Change in prediction'
    """

    def __init__(
        self,
        estimator: Any,
        feature_names: Any = None,
        *,
        one_hot: Mapping[str, Any] | None = None,
        tied: str = "auto",
        derived: Mapping[Any, Callable[[Any], Any]] | None = None,
        shares: Any = None,
    ) -> None:
        self.estimator = estimator
        self.feature_names = feature_names
        self.one_hot = one_hot
        self.tied = tied
        self.derived = derived
        self.shares = shares

    @classmethod
    def from_folds(cls, models: Any, splits: Any = None, **keywords: Any) -> Self:
        """Explain the mean of a cross-validation's models, with bands that need no refits.

        The mean is taken on the link's scale. Bands include the error of learning, and
        ``observed=True`` uses out-of-fold predictions. Pass the verbs the ``X`` that was split,
        with its rows in the same order: that cannot be checked.

        Parameters
        ----------
        models : dict, or list of fitted models
            The result of :func:`sklearn.model_selection.cross_validate` with
            ``return_estimator=True`` and ``return_indices=True``, or models of any library.
        splits : list of (train, test), optional
            The row positions of each model in a list. Without them, or if they do not cover the
            rows alike, there are :attr:`Curve.folds` but no band.
        **keywords
            As for :class:`ALE`.

        Returns
        -------
        ALE
            Of the mean model.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> from sklearn.model_selection import cross_validate
        >>> from hidimstat_ale import ALE
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> results = cross_validate(Ridge(), X, y, return_estimator=True, return_indices=True)
        >>> len(ALE.from_folds(results).compute(X, "bmi").folds)
        5
        """
        return cls(CrossValidation.read(models, splits), **keywords)

    def compute(
        self,
        X: Any,
        features: Any,
        *,
        feature_type: Any = "auto",
        method: str = "auto",
        grid_resolution: Any = "auto",
        percentiles: tuple[float, float] = (5, 95),
        confidence_level: float = 0.95,
        n_bootstraps: int = 20,
        n_jobs: int | None = 1,
        random_state: Any = None,
        target: Any = None,
        sample_weight: Any = None,
        grid_points: Any = None,
        min_bin_points: int | None = None,
        centering: str = "exact",
        band: str = "pointwise",
        uncertainty: str = "data",
        y: Any = None,
        pdp: bool | str = False,
        by: Any = None,
        subsample: int | None = None,
        batch_size: int | None = None,
        engine: str = "auto",
        progress: bool | None = None,
        regions: bool = False,
        link: str | None = None,
        reference: Any = None,
        observed: bool = False,
        clusters: Any = None,
        weight_type: str = "relative",
    ) -> Curve | Surface:
        """Compute the effect of one feature, or the interaction of two.

        Parameters
        ----------
        X : array, nested list, data frame or sparse matrix
            The rows to average over: NumPy, pandas, polars, pyarrow, SciPy or Dask. The model
            gets copies in the same container and dtypes; of Dask, those of its partitions.
        features : str, int, or a pair of them
            One name or position gives a curve, and two a surface.
        feature_type : {"auto", "continuous", "categorical"}, default="auto"
            "auto" takes text, categories, booleans and numbers with fewer than 10 distinct values
            as categorical. Also a pair for a surface, or a dict by feature.
        method : {"auto", "predict", "predict_proba", "decision_function"}, default="auto"
            The response. "auto" is a regressor's prediction, and a classifier's probability, or
            else its score. A classifier's "predict" is read as a 0/1 indicator for each class.
        grid_resolution : int or "auto", default="auto"
            The number of quantile bins in the window; ties give fewer. "auto" takes more where the
            model moves much within them. Also a pair for a surface, or a dict by feature.
        percentiles : (float, float), default=(5, 95)
            The window that is returned, from 0 to 100; two ends of at most 1 are fractions. Rows
            outside it still count in the centring and the statistics.
        confidence_level : float, default=0.95
            The level of the band, in [0, 1); 0 means no band.
        n_bootstraps : int, default=20
            The number of replicates behind the band.
        n_jobs : int, default=1
            Workers for model calls, replicates and refits; -1 means all. It changes no result.
        random_state : int, Generator or RandomState, optional
            Seeds the band, ``subsample``, and the rows of the PDP.
        target : label, int, or a list of them, optional
            Classes by label, or outputs by position. By default the positive class of two,
            else all.
        sample_weight : str or array of shape (n_rows,), optional
            A column of ``X``, or a weight for each row; see ``weight_type``.
        grid_points : sequence, a dict of them by feature, or Explanation, optional
            Bin edges, which replace ``grid_resolution``, ``percentiles`` and ``min_bin_points``;
            or every level of a categorical feature, in order. An explanation lends its grids
            and windows, to which a wider range is added.
        min_bin_points : int, optional
            Merge neighbouring bins until each has this many rows.
        centering : {"exact", "midpoint"}, default="exact"
            "midpoint" gives the classical estimator of the R package ALEPlot: it reads each row at
            the middle of its bin, and puts all levels in a chain.
        band : {"pointwise", "simultaneous"}, default="pointwise"
            Whether the level holds for each point, or for the whole curve at once.
        uncertainty : {"data", "refit"}, default="data"
            "data" shows how much this fitted model's curve depends on the rows, at no model
            calls. "refit" fits clones on random halves of the rows, and so includes the error
            of learning. Only it gives :attr:`Curve.p_value`.
        y : str or array, optional
            The target, or the column of ``X`` that holds it, for refits and ``observed``.
        pdp : bool or "ice", default=False
            Also compute partial dependence, on the same grid and level. "ice" adds the lines of 100
            single rows behind it, from the same model calls.
        by : str, int, list of str, or array of shape (n_rows,), optional
            Columns of ``X``, or a label for each row: also compute a curve for each group.
        subsample : int, optional
            Use this many rows, chosen at random. By default all.
        batch_size : int, optional
            The most rows in one call of the model. By default about 16 MB of them.
        engine : {"auto", "predict", "trees"}, default="auto"
            "trees" walks the trees of a tree model instead of calling it, with the same result.
            "auto" does so where it can and where it pays.
        progress : bool, optional
            Whether to show a progress bar. By default after 2 s, in a terminal or notebook.
        regions : bool, default=False
            Also look for regions of the other features in which the curve differs, at no model
            calls; see :attr:`Curve.regions`.
        link : {"log", "logit"}, optional
            Take this link of the response before anything else. Effects are then logarithms of
            ratios, or of odds ratios. A classifier's "predict" then means its probability.
        reference : value or level, or a dict of them by feature, optional
            Where a curve is zero, instead of on average. It must lie within the data, and becomes
            a grid point. The band is then for the contrast with it.
        observed : bool, default=False
            Also compare the mean of ``y`` with the mean prediction along the feature; see
            :attr:`Curve.observed`.
        clusters : str, int or array of shape (n_rows,), optional
            A column of ``X``, or a label for each row. Bands, p-values and the intervals of
            observed means then treat clusters, not rows, as independent.
        weight_type : {"relative", "frequency"}, default="relative"
            Whether weights only say how much each row matters, as exposure does, or count
            repeated rows, which makes bands narrower.

        Returns
        -------
        Curve or Surface
            The numbers, holding neither the model nor ``X``.

        Examples
        --------
        >>> import numpy as np
        >>> from hidimstat_ale import ALE
        >>> X = np.arange(101.0).reshape(-1, 1)
        >>> curve = ALE(lambda X: 2 * X[:, 0]).compute(X, 0, grid_resolution=2)
        >>> curve.to_frame()[["value", "effect"]]
           value  effect
        0    5.0   -90.0
        1   50.0     0.0
        2   95.0    90.0
        """
        return compute_effects(self.estimator, X, [features], self._options(locals()))[0]

    def plot(
        self,
        X: Any,
        features: Any,
        feature_type: Any = "auto",
        method: str = "auto",
        grid_resolution: Any = "auto",
        percentiles: tuple[float, float] = (5, 95),
        confidence_level: float = 0.95,
        n_bootstraps: int = 20,
        n_jobs: int | None = 1,
        random_state: Any = None,
        cmap: Any = "viridis",
        *,
        ax: Any = None,
        target: Any = None,
        sample_weight: Any = None,
        grid_points: Any = None,
        min_bin_points: int | None = None,
        centering: str = "exact",
        band: str = "pointwise",
        uncertainty: str = "data",
        y: Any = None,
        pdp: bool | str = False,
        by: Any = None,
        subsample: int | None = None,
        batch_size: int | None = None,
        engine: str = "auto",
        progress: bool | None = None,
        regions: bool = False,
        link: str | None = None,
        reference: Any = None,
        observed: bool = False,
        clusters: Any = None,
        weight_type: str = "relative",
        figsize: tuple[float, float] | None = None,
        prediction_level: bool | None = None,
        folds: bool = False,
        **kwargs: Any,
    ) -> Array:
        """Draw the effect of one feature, or the interaction of two.

        The parameters not listed here are those of :meth:`compute`.

        Parameters
        ----------
        cmap : str or Colormap, default="viridis"
            The colours of a surface.
        ax : matplotlib.axes.Axes, optional
            Draw everything in this Axes. A second call lays its curve over the first; name each
            with ``label=``.
        figsize, prediction_level, folds
            As for :meth:`ALEDisplay.plot`.
        **kwargs
            Passed to :func:`seaborn.lineplot` for a curve, or to
            :meth:`matplotlib.axes.Axes.pcolormesh` for a surface.

        Returns
        -------
        ndarray of matplotlib.axes.Axes
            ``[strip, curve]`` for a curve. For a surface a 2-D array, with the mesh at ``[1, 0]``
            and the top strip at ``[0, 0]``. With ``ax``, ``[ax]``. With ``observed=True``, a column
            that the model does not take gives one Axes, of the observed and predicted means.
        """
        options = self._options(locals())
        from hidimstat_ale._plot import arguments, plot_curve, plot_observed, plot_surface

        def check_arguments(is_pair: bool) -> None:
            has_folds = isinstance(self.estimator, CrossValidation) and not is_pair
            arguments.check_folds(folds, has_folds=has_folds)
            check_style = arguments.check_mesh_style if is_pair else arguments.check_line_style
            check_style(kwargs, signature(self.plot).parameters)

        arguments.check_place(ax, figsize)
        effect = effect_to_draw(self.estimator, X, features, options, check_arguments)
        if isinstance(effect, Curve):
            return plot_curve(effect, ax, kwargs, figsize, prediction_level, folds)
        if isinstance(effect, Surface):
            return plot_surface(effect, ax, {"cmap": cmap, **kwargs}, figsize)
        return plot_observed(effect, ax, kwargs.get("label"), figsize)

    def explain(
        self,
        X: Any,
        features: Any = None,
        *,
        interactions: Any = "auto",
        feature_type: Any = "auto",
        method: str = "auto",
        grid_resolution: Any = "auto",
        percentiles: tuple[float, float] = (5, 95),
        confidence_level: float = 0.95,
        n_bootstraps: int = 20,
        n_jobs: int | None = 1,
        random_state: Any = None,
        target: Any = None,
        sample_weight: Any = None,
        grid_points: Any = None,
        min_bin_points: int | None = None,
        centering: str = "exact",
        band: str = "pointwise",
        uncertainty: str = "data",
        y: Any = None,
        pdp: bool | str = False,
        by: Any = None,
        subsample: int | None = None,
        batch_size: int | None = None,
        engine: str = "auto",
        progress: bool | None = None,
        regions: bool | None = None,
        link: str | None = None,
        reference: Any = None,
        observed: bool = False,
        clusters: Any = None,
        weight_type: str = "relative",
    ) -> Explanation:
        """Review the whole model: every curve, the strongest interactions, and their R².

        The parameters not listed here are those of :meth:`compute`.

        Parameters
        ----------
        features : list, optional
            The features to explain. By default all, and one that cannot be explained is listed
            in :attr:`Explanation.skipped`.
        interactions : "auto", list of pairs, or None, default="auto"
            The surfaces to compute. "auto" is every pair of the 6 most important features, and up
            to 10 more from a search of all pairs that needs no model calls.
        regions : bool, optional
            By default True, unless ``interactions`` is None.

        Returns
        -------
        Explanation
            Its tables, figures and report need neither the model nor ``X``.
        """
        if regions is None:
            regions = interactions is not None
        options = self._options(locals())
        with without_warnings_of_names():
            review = run(self.estimator, X, options, partial(review_model, features, interactions))
            return Explanation(write_review(review))

    def distill(
        self,
        X: Any,
        features: Any = None,
        *,
        link: str | None = None,
        sample_weight: Any = None,
        reference: Any = None,
        tolerance: float = 2e-5,
        min_share: float = 0.005,
        bands: Mapping[Any, Any] | None = None,
        pairs: Any = "auto",
        target: Any = None,
        method: str = "auto",
        feature_type: Any = "auto",
        weight_type: str = "relative",
        subsample: int | None = None,
        n_jobs: int | None = 1,
        random_state: Any = None,
        batch_size: int | None = None,
        engine: str = "auto",
        progress: bool | None = None,
    ) -> Scorecard:
        """Make a small table that stands in for the model: a rating table, or a scorecard.

        Each curve is cut into bands, and all bands are fitted together to the model's predictions.
        ``X`` must be in memory. The parameters not listed here are those of :meth:`explain`.

        Parameters
        ----------
        reference : value or level, or a dict of them by feature, optional
            The band that holds it has the effect 0. By default that is the heaviest band.
        tolerance : float, default=2e-5
            The share of the predictions' variance that a further band must account for. A larger
            one gives a smaller table.
        min_share : float, default=0.005
            The least share of the weight in a band, other than that of missing values.
        bands : dict, optional
            Your own bands by feature: a list of edges, or a list of lists of levels.
        pairs : "auto", list of pairs, or None, default="auto"
            "auto" adds up to 3, by what they gain on held-out rows.

        Returns
        -------
        Scorecard
            Of one output. Choose it with ``target`` if there are several.

        Examples
        --------
        >>> import numpy as np
        >>> from hidimstat_ale import ALE
        >>> age = np.arange(18, 78).reshape(-1, 1)
        >>> ale = ALE(lambda X: np.where(X[:, 0] <= 25, 300, 200), ["age"])
        >>> ale.distill(age, link="log").to_frame()[["term", "band", "factor"]]
           term      band  factor
        0  base  all rows   200.0
        1   age     <= 25     1.5
        2   age      > 25     1.0
        """
        wanted = ScorecardOptions(
            features=features, pairs=pairs, bands=bands, tolerance=tolerance, min_share=min_share
        )
        if hasattr(X, "__dask_graph__") and subsample is None:
            raise TypeError("distill needs the rows in memory. Pass subsample=, or X.compute().")
        options = self._options(
            locals() | {"confidence_level": 0, "percentiles": wanted.percentiles}
        )
        with without_warnings_of_names():
            measured = run(self.estimator, X, options, partial(measure_model, wanted))
            return Scorecard(distil_model(measured, wanted))

    def _options(self, arguments: Mapping[str, Any]) -> Options:
        if isinstance(earlier := arguments.get("grid_points"), Explanation):
            arguments = {**arguments, "grid_points": EarlierGrids.of(earlier._review)}
        return Options.among({**vars(self), **arguments})
