"""Comparing explanations, against closed forms and the rows themselves."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, WHOLE
from scipy.stats import ks_2samp
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

from hidimstat_ale import ALE, Explanation, compare

QUICK = {"interactions": None, "confidence_level": 0}


def explain(model, X, **options):
    return ALE(model, tied="ignore").explain(pd.DataFrame(X), **QUICK, **options)


def differences(base, other):
    return compare({"base": base, "other": other}).differences().set_index("feature")


def without_knots(explanation):
    """Keep of the distributions what a file of version 1 holds."""
    review = explanation._review
    curves = []
    for curve in review.curves:
        margin = replace(curve.details.margin, knots=None)
        curves.append(replace(curve, details=replace(curve.details, margin=margin)))
    return Explanation(replace(review, curves=tuple(curves)))


def test_the_gap_of_two_slopes_is_their_difference_times_the_sd(rng):
    X = pd.DataFrame({"a": rng.uniform(size=5000), "b": rng.integers(0, 40, 5000)})
    base = explain(lambda X: 2 * X.a + X.b, X, **WHOLE)
    other = explain(lambda X: 100 + 5 * X.a + 0.5 * X.b, X, **WHOLE)
    table = compare({"base": base, "other": other}).differences()
    assert list(table) == ["model", "feature", "effect_gap", "data_shift"]
    assert table[["model", "feature"]].to_numpy().tolist() == [["other", "b"], ["other", "a"]]
    assert table.effect_gap[0] == pytest.approx(0.5 * X.b.std(ddof=0), rel=1e-12)
    assert table.effect_gap[1] == pytest.approx(3 * X.a.std(ddof=0), rel=1e-3)
    assert not table.data_shift.any()


def test_the_gap_is_over_the_baselines_weighted_rows_in_the_shared_range(rng):
    a, weights = rng.normal(size=4000), rng.uniform(size=4000)
    weights *= np.exp(a)
    base = explain(lambda X: X.a, {"a": a}, sample_weight=weights)
    other = explain(lambda X: X.a**2, {"a": rng.uniform(0.5, 4, 4000)}, grid_resolution=100)
    is_shared = (a >= other["a"].grid[0]) & (a <= base["a"].grid[-1])
    variance = np.cov((a - a**2)[is_shared], aweights=weights[is_shared], ddof=0)
    assert differences(base, other).effect_gap["a"] == pytest.approx(variance**0.5, rel=0.01)


def test_one_additive_model_on_shifted_data(rng):
    def model(X):
        return np.sin(X.a) + 3 * X.b + X.c.map({"x": 0, "y": 2, "z": 7})

    def period(shift, shares):
        a, b = rng.normal(shift, size=(2, 3000))
        return pd.DataFrame({"a": a, "b": b.round(1), "c": rng.choice([*"xyz"], 3000, p=shares)})

    old, new = period(0, [0.6, 0.3, 0.1]), period(1, [0.2, 0.3, 0.5])
    base, other = explain(model, old), explain(model, new)
    table = differences(base, other)
    widest_bin = max(np.diff(each["a"].grid).max() for each in (base, other))
    assert table.effect_gap["a"] < widest_bin**2 / 8  # how far a chord can be from the sine
    assert table.effect_gap[["b", "c"]].max() < 1e-12
    assert table.data_shift["a"] == pytest.approx(ks_2samp(old.a, new.a).statistic, abs=0.005)
    assert table.data_shift["b"] == pytest.approx(ks_2samp(old.b, new.b).statistic)
    moved = old.c.value_counts(normalize=True) - new.c.value_counts(normalize=True)
    assert table.data_shift["c"] == pytest.approx(moved.abs().sum() / 2)


def test_features_and_levels_that_only_one_has():
    old = {"c": [*"xxyz"] * 5, "gone": [0, 1] * 10}
    new = {"c": ["x", "y", "w", None] * 5, "added": [0, 1] * 10}
    base = explain(lambda X: X.c.map({"x": 0, "y": 3, "z": 50}), old)
    other = explain(lambda X: X.c.map({"x": 0, "y": 6, "w": 9}).fillna(1), new)
    comparison = compare({"old": base, "new": other})
    # On the shared levels the gaps are 0, 0 and 3.
    assert comparison.differences().to_numpy().tolist() == [
        ["new", "c", pytest.approx(np.std([0, 0, 3])), 0.5]
    ]
    assert comparison.unmatched().to_numpy().tolist() == [
        ["new", "gone", (), "old"],
        ["new", "added", (), "new"],
        ["new", "c", ("z",), "old"],
        ["new", "c", ("w", None), "new"],
    ]


def test_no_gap_is_claimed_where_nothing_is_shared(rng):
    a = rng.uniform(size=100)
    base = explain(lambda X: X.a, {"a": a, "c": [*"xy"] * 50, "d": a})
    other = explain(lambda X: -X.a, {"a": a + 2, "c": [*"yz"] * 50, "d": [*"xy"] * 50})
    table = differences(base, other).sort_index()
    assert table.effect_gap.isna().all()
    np.testing.assert_array_equal(table.data_shift, [1, 0.5, np.nan])


def test_a_count_that_has_few_values_in_one_period(rng):
    few, many = rng.integers(0, 5, 500), rng.integers(0, 30, 500)
    base, other = (
        explain(lambda X: X.n, {"n": few}),
        explain(lambda X: 3 * X.n, {"n": many}, **WHOLE),
    )
    assert (base["n"].kind, other["n"].kind) == ("categorical", "continuous")
    table = differences(base, other)
    assert table.effect_gap["n"] == pytest.approx(2 * few.std())
    assert table.data_shift["n"] == pytest.approx(ks_2samp(few, many).statistic)


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_dates_in_different_units(zone):
    days = pd.date_range("2020-01-01", periods=150, tz="UTC").tz_convert(zone)

    def model(X):
        return (X.day - days[0]) / pd.Timedelta(days=1)

    base = explain(model, {"day": days[:100].as_unit("s")}, **WHOLE)
    other = explain(lambda X: 2 * model(X), {"day": days[50:].as_unit("ns")}, **WHOLE)
    assert differences(base, other).loc["day"].tolist()[1:] == pytest.approx(
        [np.arange(50).std(), 0.5]
    )


def test_several_outputs_and_several_models(rng):
    X = {"a": rng.integers(0, 50, 300)}
    slopes = {2020: [1, 1], 2021: [1, 2], 2022: [4, 5]}
    models = {
        year: explain(lambda X, slope=slope: np.outer(X.a, slope), X, **WHOLE)
        for year, slope in slopes.items()
    }
    table = compare(models).differences()
    assert table.model.tolist() == [2022, 2021]
    np.testing.assert_allclose(table.effect_gap, X["a"].std() * np.sqrt([25 / 2, 1 / 2]))


def test_counts_stand_in_for_a_distribution_that_was_not_saved(rng):
    old, new = rng.normal(size=4000), rng.normal(0.5, size=4000)
    base, other = explain(lambda X: X.a, {"a": old}), explain(lambda X: 2 * X.a, {"a": new})
    expected = differences(base, other).loc["a"].tolist()[1:]
    for pair in [(without_knots(base), other), (without_knots(base), without_knots(other))]:
        assert differences(*pair).loc["a"].tolist()[1:] == pytest.approx(expected, abs=0.01)
    for same in (old, np.maximum(old, 0), old.round(1)):
        explanation = explain(lambda X: X.a, {"a": same})
        assert differences(without_knots(explanation), explanation).data_shift["a"] < 0.03


def test_a_file_of_version_1_does_not_differ_from_itself():
    loaded = Explanation.from_json(DATA / "explanation_v1.json")
    table = differences(loaded, loaded)
    assert set(table.index) == set(loaded)
    assert table[["effect_gap", "data_shift"]].to_numpy().max() < 1e-12


def test_unlike_responses_are_refused():
    X, y = load_iris(return_X_y=True)
    ale = ALE(LogisticRegression(max_iter=500).fit(X, y))
    base = ale.explain(X, target=1, **QUICK).relabel(response="risk")
    review = base._review
    details = replace(review.curves[0].details, context=replace(review.context, link="logit"))
    linked = replace(review, curves=(replace(review.curves[0], details=details),))
    for other, cause in [
        (ale.explain(X, target=2, **QUICK), r"classes differ, \(1,\) and \(2,\)"),
        (
            ale.explain(X, target=1, method="decision_function", **QUICK),
            "'probability' and 'score'",
        ),
        (Explanation(linked), "links differ, 'no link' and 'logit'"),
        (base.relabel(response="loss"), "'risk' and 'loss'"),
    ]:
        with pytest.raises(ValueError, match=f"Cannot compare 'base' with 'other': .*{cause}"):
            differences(base, other)


def test_bad_input():
    a, b = explain(lambda X: X.a, {"a": [0, 1]}), explain(lambda X: X.b, {"b": [0, 1]})
    with pytest.raises(TypeError, match="dict of explanations"):
        compare([a, a])
    with pytest.raises(TypeError, match="'new' must be an Explanation"):
        compare({"old": a, "new": "review.json"})
    with pytest.raises(ValueError, match="two or more"):
        compare({"old": a})
    with pytest.raises(ValueError, match="No other explanation has a feature of 'old'"):
        compare({"old": a, "new": b})


def test_a_stretch_without_the_others_rows_is_no_gap(rng):
    year = pd.DataFrame({"day": rng.integers(365, size=3000)})
    winter = year[(year["day"] < 60) | (year["day"] > 300)]
    ale = ALE(lambda X: np.cos(X["day"] * 2 * np.pi / 365))
    whole = ale.explain(year, percentiles=(0, 100))
    gaps = compare({"year": whole, "winter": ale.explain(winter, grid_points=whole)}).differences()
    assert gaps["effect_gap"].item() < 0.02
