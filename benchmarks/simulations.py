"""How often bands cover, and how often p-values and the finding of misfit cry wolf.

Every run is seeded. Usage: python benchmarks/simulations.py [runs]
"""

import sys

import numpy as np
from joblib import Parallel, delayed
from scipy import special
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from hidimstat_ale import ALE

MODELS = {
    "Linear": LinearRegression,
    "Boosted": lambda: GradientBoostingRegressor(n_estimators=20, learning_rate=0.2, max_depth=2),
    "Forest": lambda: RandomForestRegressor(10, min_samples_leaf=10),
}
SITE = np.arange(300) % 30


def covered(effect, truth):
    return (effect.lower[..., 0] <= truth) & (truth <= effect.upper[..., 0])


def refits(rng, name, clustered):
    """Feature 0 is noise, of the row or of its site. Feature 1 has a slope of 0.4."""
    X = rng.normal(size=(300, 2))
    y = 0.4 * X[:, 1] + rng.normal(size=300)
    if clustered:
        X[:, 0] = rng.normal(size=30)[SITE]
        y += rng.normal(size=30)[SITE]
    model = MODELS[name]()
    if "random_state" in model.get_params():
        model.set_params(random_state=int(rng.integers(2**31)))
    options = {"clusters": SITE if clustered else None, "interactions": None, "random_state": rng}
    review = ALE(model.fit(X, y)).explain(X, uncertainty="refit", y=y, **options)
    noise, real = review["X0"], review["X1"]
    return covered(noise, 0).mean(), noise.p_value[0] <= 0.05, real.p_value[0] <= 0.05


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


def shares(runs, simulation, *arguments):
    tasks = (delayed(simulation)(np.random.default_rng(seed), *arguments) for seed in range(runs))
    return [f"{share:.1%}" for share in np.mean(Parallel(-1)(tasks), axis=0)]


def main(runs):
    print(f"{runs} runs each.\n")
    print("| Refits | Band holds zero | p ≤ 0.05, no effect | p ≤ 0.05, slope 0.4 |")
    print("|---|---|---|---|")
    for name in MODELS:
        for clustered, unit in (False, "row"), (True, "site"):
            print(f"| {name}, by {unit} |", " | ".join(shares(runs, refits, name, clustered)), "|")
    print("\nData band, pointwise and simultaneous:", *shares(runs, data_bands))
    print("Surface bands, data and refit:", *shares(runs, surface_bands))
    print("Any misfit for amounts, a rare class and claims:", *shares(runs, misfits))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
