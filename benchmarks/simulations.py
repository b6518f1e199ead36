"""How often bands cover, and how often p-values, misfit and the check of refits cry wolf.

Every run is seeded. Usage: python benchmarks/simulations.py [runs] [table ...]
"""

import sys
import warnings
from itertools import product

import numpy as np
from joblib import Parallel, delayed
from scipy import special
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

from hidimstat_ale import ALE

MODELS = {
    "Linear": LinearRegression,
    "Boosted": lambda: GradientBoostingRegressor(n_estimators=20, learning_rate=0.2, max_depth=2),
    "Forest": lambda: RandomForestRegressor(10, min_samples_leaf=10),
}
SITE = np.arange(300) % 30
SPLITS = ["5 folds", "10 folds", "5 folds, twice", "10 shuffled splits"]
POINTS = np.linspace(-2, 2, 11)


def covered(effect, truth):
    return (effect.lower[..., 0] <= truth) & (truth <= effect.upper[..., 0])


def learner(name, rng):
    model = MODELS[name]()
    if "random_state" in model.get_params():
        model.set_params(random_state=int(rng.integers(2**31)))
    return model


def refits(rng, name, clustered):
    """Feature 0 is noise, of the row or of its site. Feature 1 has a slope of 0.4."""
    X = rng.normal(size=(300, 2))
    y = 0.4 * X[:, 1] + rng.normal(size=300)
    if clustered:
        X[:, 0] = rng.normal(size=30)[SITE]
        y += rng.normal(size=30)[SITE]
    model = learner(name, rng)
    options = {"clusters": SITE if clustered else None, "interactions": None, "random_state": rng}
    review = ALE(model.fit(X, y)).explain(X, uncertainty="refit", y=y, **options)
    noise, real = review["X0"], review["X1"]
    if noise.lower is None:  # the refits do not resemble the model
        return np.nan, np.nan, np.nan, True
    return covered(noise, 0).mean(), noise.p_value[0] <= 0.05, real.p_value[0] <= 0.05, False


def folds(rng, name, clustered):
    """Feature 0, of the row or of its site, is flat and then rises.

    Give the curve and the half-widths of its two bands: (SPLITS, 3, points).
    """
    unit = SITE if clustered else np.arange(300)
    units = np.unique(unit)
    X = np.column_stack([rng.uniform(-2, 2, len(units))[unit], rng.normal(size=300)])
    y = 0.5 * np.maximum(X[:, 0], 0) + 0.4 * X[:, 1] + rng.normal(size=300)
    if clustered:
        y += rng.normal(size=30)[SITE]

    def fitted(cv):
        is_train = [np.isin(unit, train) for train, _ in cv.split(units)]
        return [(learner(name, rng).fit(X[rows], y[rows]), (rows, ~rows)) for rows in is_train]

    seed = int(rng.integers(2**31))
    twice = fitted(RepeatedKFold(n_splits=5, n_repeats=2, random_state=seed))
    shuffled = fitted(ShuffleSplit(10, test_size=0.2, random_state=seed))
    options = {"grid_points": POINTS, "percentiles": (0, 100)}
    options["clusters"] = SITE if clustered else None
    results = []
    for fits in twice[:5], fitted(KFold(10)), twice, shuffled:
        ale = ALE.from_folds(*zip(*fits, strict=True))
        curves = [ale.compute(X, 0, band=band, **options) for band in ("pointwise", "simultaneous")]
        columns = [curves[0].values, *(curve.upper - curve.values for curve in curves)]
        # A bin without a site is merged, so read the curves at the same points in every run.
        results.append([np.interp(POINTS, curves[0].grid, each[:, 0]) for each in columns])
    return results


class Steps(RegressorMixin, BaseEstimator):
    """The mean of y in each of 20 equal bins of a feature in [0, 1]: a rough curve, and quick."""

    def fit(self, X, y):
        bins = self._bins(X)
        self.means_ = np.bincount(bins, y, 20) / np.maximum(np.bincount(bins, minlength=20), 1)
        return self

    def predict(self, X):
        return self.means_[self._bins(X)]

    def _bins(self, X):
        return np.minimum(20 * X[:, 0], 19).astype(int)


def every_band(rng, uncertainty, n_clusters):
    """A flat truth over 20 bins of 1,000 rows. Clusters differ in their slopes."""
    cluster = np.arange(1000) % (n_clusters or 1000)
    X = np.column_stack([rng.random(1000), rng.normal(size=1000)])
    if n_clusters:
        X[:, 1] += rng.normal(size=n_clusters)[cluster]
    y = (X[:, 0] - 0.5) * X[:, 1] + rng.normal(size=1000)
    model = Steps().fit(X, y) if uncertainty == "refit" else lambda X: (X[:, 0] - 0.5) * X[:, 1]
    options = {"uncertainty": uncertainty, "y": y, "clusters": cluster if n_clusters else None}
    options |= {"grid_resolution": 20, "percentiles": (0, 100), "random_state": rng}
    with warnings.catch_warnings(action="ignore"):  # of few clusters
        pointwise = ALE(model).compute(X, 0, **options)
        simultaneous = ALE(model).compute(X, 0, band="simultaneous", **options)
    return covered(pointwise, 0).mean(), covered(simultaneous, 0).all()


def unlike_refits(rng, model):
    """Refits on held-out rows, as many or a quarter; then on y * 100 and on a shuffled y."""
    X = rng.normal(size=(1200, 3))
    is_honest = np.array([True, True, False, False])
    slopes = np.where(is_honest, rng.choice([0, 0.5, 2]), 2)
    noise = rng.normal(size=1200)
    training = np.arange(600)
    cases = [(600 + training, np.asarray), (600 + training[:150], np.asarray)]
    cases += [(training, lambda y: y * 100), (training, rng.permutation)]
    alarms = []
    for slope, (rows, change) in zip(slopes, cases, strict=True):
        y = slope * X[:, 0] + noise
        ale = ALE(model.fit(X[training], y[training]))
        with warnings.catch_warnings(action="ignore"):
            curve = ale.compute(
                X[rows], 0, uncertainty="refit", y=change(y[rows]), random_state=rng
            )
        alarms.append(curve.lower is None)
    return alarms


def data_bands(rng):
    """The effect of x0 in x0 * x1 is (x0**2 - 1) / 4, for normals correlated at 0.5."""
    X = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 2000)
    ale = ALE(lambda X: X[:, 0] * X[:, 1])
    curves = [ale.compute(X, 0, band=b, random_state=rng) for b in ("pointwise", "simultaneous")]
    pointwise, simultaneous = (covered(curve, (curve.grid**2 - 1) / 4) for curve in curves)
    return pointwise.mean(), simultaneous.all()


def surface_bands(rng):
    X = rng.uniform(-1, 1, (500, 3))
    y = X[:, 0] * X[:, 1] + rng.normal(size=500)
    options = {"grid_points": dict.fromkeys([0, 1], np.linspace(-1, 1, 6)), "random_state": rng}
    fitted = make_pipeline(PolynomialFeatures(2), LinearRegression()).fit(X, y)
    surfaces = [
        ALE(lambda X: X[:, 0] * X[:, 1] * (1 + X[:, 2])).compute(X, [0, 1], **options),
        ALE(fitted).compute(X, [0, 1], uncertainty="refit", y=y, **options),
    ]
    return [covered(surface, np.outer(*surface.grids)).mean() for surface in surfaces]


def misfits(rng):
    """The true model of 20 features, for amounts, a 3% class, and claims with exposure."""
    X = rng.normal(size=(2000, 20))
    exposure = rng.uniform(0.05, 1, 2000)
    cases = [
        (lambda X: X[:, 0], X[:, 0] + rng.normal(size=2000), None),
        (lambda X: special.expit(X[:, 0] - 4), X[:, 0] + rng.logistic(size=2000) > 4, None),
        (lambda X: np.exp(X[:, 0] - 2), rng.poisson(np.exp(X[:, 0] - 2) * exposure), exposure),
    ]
    alarms = []
    for model, y, weights in cases:
        y = y if weights is None else y / weights
        options = {"interactions": None, "confidence_level": 0, "sample_weight": weights}
        findings = ALE(model).explain(X, observed=True, y=y, **options).findings()
        alarms.append((findings["kind"] == "misfit").any())
    return alarms


def repeat(runs, simulation, *arguments):
    tasks = (delayed(simulation)(np.random.default_rng(seed), *arguments) for seed in range(runs))
    return np.array(Parallel(-1)(tasks))


def shares(runs, simulation, *arguments):
    return [f"{share:.1%}" for share in np.nanmean(repeat(runs, simulation, *arguments), axis=0)]


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_bands(runs):
    print_row("Uncertainty", "Clusters", "Pointwise", "Simultaneous")
    for uncertainty, count in product(["data", "refit"], [None, 5, 10, 20, 100]):
        print_row(uncertainty, str(count), *shares(runs, every_band, uncertainty, count))


def print_learners(runs):
    print_row("Refits", "Band holds zero", "p ≤ 0.05, no effect", "p ≤ 0.05, slope 0.4", "No band")
    for name, unit in product(MODELS, ["row", "site"]):
        print_row(f"{name}, by {unit}", *shares(runs, refits, name, unit == "site"))


def print_folds(runs):
    """The truth is the mean curve of all runs. Width is that of the band over the right one."""
    print_row("Model", "Splits", "Pointwise", "Simultaneous", "Width")
    for name, unit in product(MODELS, ["row", "site"]):
        results = repeat(runs, folds, name, unit == "site")  # (runs, splits, 3, points)
        for at, splits in enumerate(SPLITS):
            values, pointwise, simultaneous = results[:, at].swapaxes(0, 1)
            error = np.abs(values - values.mean(axis=0)) * np.sqrt(runs / (runs - 1))
            coverage = (error <= pointwise).mean(), (error <= simultaneous).all(axis=1).mean()
            stated_error = pointwise / special.stdtrit(4 if at == 0 else 9, 0.975)
            width = np.sqrt(np.mean(stated_error**2) / np.mean(error**2))
            print_row(f"{name}, by {unit}", splits, *(f"{c:.1%}" for c in coverage), f"{width:.2f}")


def print_check(runs):
    print_row("No band", "Held out", "A quarter as many", "y * 100", "Shuffled y")
    for model in LinearRegression(), DecisionTreeRegressor(random_state=0), KNeighborsRegressor():
        print_row(type(model).__name__, *shares(runs, unlike_refits, model))


def print_others(runs):
    print("Data band, pointwise and simultaneous:", *shares(runs, data_bands))
    print("Surface bands, data and refit:", *shares(runs, surface_bands))
    print("Any misfit for amounts, a rare class and claims:", *shares(runs, misfits))


TABLES = {
    "bands": print_bands,
    "learners": print_learners,
    "folds": print_folds,
    "check": print_check,
    "others": print_others,
}

if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for table in sys.argv[2:] or TABLES:
        print(f"\n{table}, {runs} runs each")
        TABLES[table](runs)
