"""The public surface."""

import inspect
import subprocess
import sys

import hidimstat_ale
from hidimstat_ale import ALE


def defaults(function):
    return {name: p.default for name, p in inspect.signature(function).parameters.items()}


def test_import_and_compute_load_nothing_heavy():
    script = (
        "import sys, hidimstat_ale, hidimstat_ale.compat.alibi;"
        "hidimstat_ale.ALE(lambda X: X[:, 0]).explain([[0], [1]]).to_json();"
        "print({'matplotlib', 'seaborn', 'numba', 'treelite'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_public_names():
    classes = ["ALE", "ALEDisplay", "Comparison", "Curve", "Explanation", "Scorecard", "Surface"]
    assert hidimstat_ale.__all__ == [*classes, "compare"]


def test_plot_starts_like_hidimstats():
    assert list(defaults(ALE.plot).items())[3:12] == [
        ("feature_type", "auto"),
        ("method", "auto"),
        ("grid_resolution", "auto"),
        ("percentiles", (5, 95)),
        ("confidence_level", 0.95),
        ("n_bootstraps", 20),
        ("n_jobs", 1),
        ("random_state", None),
        ("cmap", "viridis"),
    ]


def test_the_three_verbs_share_their_options():
    compute = defaults(ALE.compute)
    assert compute.items() <= defaults(ALE.plot).items()
    own = {"features": None, "interactions": "auto", "method": "auto", "regions": None}
    assert compute | own == defaults(ALE.explain)


def test_a_quick_plot_of_trees_loads_no_compiler():
    script = (
        "import sys, numpy, hidimstat_ale; from sklearn.ensemble import RandomForestRegressor;"
        "X = numpy.random.default_rng(0).normal(size=(300, 3));"
        "hidimstat_ale.ALE(RandomForestRegressor(10).fit(X, X[:, 0])).plot(X, 0);"
        "print({'numba', 'treelite'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
