"""The check of directions."""

import numpy as np
import pandas as pd
import pytest
from helpers import DATA
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression

from hidimstat_ale import ALE, Explanation

QUICK = {"interactions": None, "regions": False, "confidence_level": 0}
UP = {"a": "increasing"}


@pytest.fixture
def X(rng):
    X = pd.DataFrame(rng.normal(size=(1000, 2)), columns=["a", "b"])
    return X.assign(k=rng.integers(4, size=1000))


def check(model, X, expected=UP, **options):
    return ALE(model).explain(X, **QUICK, **options).directions(expected)


def constrained(library, is_classifier):
    signs = [1, -1, 1]
    if library == "sklearn":
        kind = HistGradientBoostingClassifier if is_classifier else HistGradientBoostingRegressor
        return kind(max_iter=15, monotonic_cst=signs)
    module = pytest.importorskip(library)
    name = {"lightgbm": "LGBM", "xgboost": "XGB"}[library]
    kind = getattr(module, name + ("Classifier" if is_classifier else "Regressor"))
    return kind(n_estimators=15, monotone_constraints=tuple(signs), verbosity=0, n_jobs=1)


@pytest.mark.parametrize("link", [None, "logit"])
@pytest.mark.parametrize("library", ["sklearn", "lightgbm", "xgboost"])
def test_monotone_constraints_always_pass(X, rng, library, link):
    y = X.a + np.sin(4 * X.a) - X.b * (1 + X.a) + X.k % 3 + rng.normal(size=1000)
    X.loc[:30, "a"] = np.nan
    model = constrained(library, link).fit(X, y > 1 if link else y + 1e4)
    expected = {"a": "increasing", "b": "decreasing", "k": "increasing"}
    for engine in ("predict", "trees"):
        review = ALE(model).explain(X, engine=engine, link=link, **QUICK)
        table = review.directions(expected)
        assert table.holds.tolist() == [True] * 3
        assert not table[["share_against", "reversal_size"]].to_numpy().any()
        assert not review.directions({"a": "decreasing", "b": "increasing"}).holds.any()


def test_a_reversal_in_a_tail_fails_and_is_saved(X):
    review = ALE(lambda X: -abs(X.a - 2.2)).explain(X, **QUICK)
    assert review["a"].grid[-1] < 2.2
    table = review.directions(UP)
    row = table.iloc[0]
    assert (row.holds, row.verdict, row.reversal_to) == (False, "fails", X.a.max())
    assert row.reversal_size == pytest.approx(X.a.max() - 2.2 - abs(row.reversal_from - 2.2))
    assert row.share_against == pytest.approx((X.a > 2.2).mean(), abs=0.006)
    pd.testing.assert_frame_equal(Explanation.from_json(review.to_json()).directions(UP), table)


@pytest.mark.parametrize("feature", ["a", "k"])
def test_a_small_group_fails_by_its_weight_though_the_curve_rises(X, feature):
    weights = 1 + np.arange(1000) % 3
    cut = X.b.nlargest(3).min()

    def model(X):
        return X[feature] * np.where(X.b >= cut, -1, 1)

    row = check(model, X, {feature: "increasing"}, sample_weight=weights).iloc[0]
    assert (row.holds, row.reversal_size, row.reversal_from) == (False, 0, None)
    assert row.share_against == pytest.approx(np.average(X.b >= cut, weights=weights))


def test_a_reversal_spans_steps_but_no_flat_ends_and_is_on_the_links_scale():
    rates = np.array([1, 8, 8, 4, 5, 2, 2, 9])
    X = pd.DataFrame({"a": np.arange(80) % 8})
    row = check(lambda X: rates[X.a], X, link="log", feature_type="categorical").iloc[0]
    assert (row.reversal_from, row.reversal_to) == (2, 5)
    assert row.reversal_size == pytest.approx(np.log(4))


def test_levels_need_an_order(X):
    X = X.assign(a=np.array(["low", "mid", "high", "top"])[X.k])

    def model(X):
        return X.a.map({"low": 0, "mid": 1, "high": 2, "top": 2})

    with pytest.raises(ValueError, match="'a' have no order"):
        check(model, X[["a", "b"]])
    order = {"a": ["low", "mid", "high", "top"]}
    table = check(model, X[["a", "b"]], UP | {"b": "increasing"}, grid_points=order)
    assert table.holds.all()
    assert table.note.tolist() == [
        "In the order low, mid, high and top.",
        "No row moved either way.",
    ]


def test_several_outputs(X):
    table = check(lambda X: pd.DataFrame({"up": X.a, "down": -X.a}).to_numpy(), X)
    assert table[["output", "holds"]].to_numpy().tolist() == [[0, True], [1, False]]
    model = LogisticRegression().fit(X[["a"]], pd.cut(X.a, [-9, -1, 1, 9], labels=[*"lmh"]))
    review = ALE(model).explain(X[["a"]], **QUICK)
    table = review.directions({"a": {"h": "increasing", "m": "increasing", "l": "decreasing"}})
    assert table.holds.tolist() == [True, False, True]
    with pytest.raises(ValueError, match="Say which"):
        review.directions(UP)


def test_a_column_that_was_moved_alone_gets_no_verdict(X):
    with pytest.warns(UserWarning, match="[Tt]ied"):
        review = ALE(lambda X: X.a, tied="warn").explain(X.assign(a2=X.a**2), **QUICK)
    with pytest.warns(UserWarning, match="'a': It was moved without"):
        table = review.directions(UP)
    assert (table.holds.all(), table.verdict[0]) == (False, "unknown")


def test_a_direction_is_that_of_the_joint_move_of_a_tie():
    age = np.arange(300.0) % 60
    X = pd.DataFrame({"age": age, "age2": age**2})
    review = ALE(lambda X: 80 * X.age - X.age2, tied="auto").explain(X, **QUICK)
    row = review.directions({"age": "increasing"}).iloc[0]
    assert (row.verdict, row.reversal_to) == ("fails", 59)


@pytest.mark.filterwarnings("ignore:Some directions")
@pytest.mark.parametrize("version", [1, 2])
def test_an_older_file_can_fail_but_not_hold(version):
    review = Explanation.from_json(DATA / f"explanation_v{version}.json")
    name = next(name for name in review if review[name].kind == "continuous")
    output = review[name].outputs[0]
    ways = ["increasing", "decreasing"]
    table = pd.concat(review.directions({name: {output: way}}) for way in ways)
    assert not table.holds.any()
    assert table.share_against.isna().all()
    assert "fails" in set(table.verdict)


@pytest.mark.parametrize(
    ("expected", "error", "cause"),
    [
        (["a"], TypeError, "dict of directions"),
        ({}, ValueError, "empty"),
        ({"A": "increasing"}, ValueError, "Did you mean 'a'"),
        ({"a": 1}, ValueError, "'increasing' or 'decreasing', got 1"),
        ({"a": ["increasing"]}, ValueError, "'increasing' or 'decreasing'"),
        ({"a": {"yes": "increasing"}}, ValueError, "no output 'yes'"),
        ({"a": {}}, ValueError, "No direction"),
        ({"same": "increasing"}, ValueError, "was skipped"),
    ],
)
def test_bad_expectations(X, expected, error, cause):
    with pytest.raises(error, match=cause):
        check(lambda X: X.a, X.assign(same=1), expected)
