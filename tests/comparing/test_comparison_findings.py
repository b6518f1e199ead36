"""What a comparison says, against direct calls of the models."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, WHOLE, credit_data
from html_pages import parse
from scipy.stats import ks_2samp
from sklearn.ensemble import HistGradientBoostingClassifier

from hidimstat_ale import ALE, Explanation, compare
from hidimstat_ale._comparing.statements import statements


def explain(model, X, tied="ignore", **options):
    ale = ALE(model, tied=tied)
    return ale.explain(pd.DataFrame(X), interactions=None, confidence_level=0, **options)


def said(kind, **explanations):
    """List the messages of one kind, without the cost of a report's figures."""
    found = statements(compare(explanations)._data)
    return [
        each.message for each in found if each.kind == kind and (each.features or kind == "means")
    ]


@pytest.mark.parametrize("seed", range(3))
def test_five_periods_get_true_sentences(seed):
    rng = np.random.default_rng(seed)
    names = [*"abc"]
    slopes = {f"p{at}": pd.Series(rng.choice([1.0, 3.0], 3), names) for at in range(5)}
    data = {
        period: pd.DataFrame(rng.integers(0, 20, (300, 3)) + rng.choice([0, 6], 3), columns=names)
        for period in slopes
    }
    reviews = {
        period: explain(lambda X, by=by: X @ by, data[period], **WHOLE)
        for period, by in slopes.items()
    }
    *gaps, rest = said("effect", **reviews)
    assert len(gaps) == 2
    for message in gaps:
        pattern = r"Raising (\w) from (\d+) to (\d+) adds (\S+) .* in (\w+), but adds (\S+) in p0."
        name, start, end, own, period, base = re.fullmatch(pattern, message).groups()
        assert float(own) == slopes[period][name] * (int(end) - int(start))
        assert float(base) == slopes["p0"][name] * (int(end) - int(start))
    ((name, gap, period),) = re.findall(r"(\w) \(by (\S+) in (\w+)\)", rest)
    column, base = data[period][name], data["p0"][name]
    shared = base[base.between(column.min(), column.max())]
    assert float(gap) == pytest.approx(2 * shared.std(ddof=0), rel=0.005)

    (shifts,) = said("data", **reviews)
    printed = re.findall(r"(\w) \((\S+) in (\w+)\)", shifts)
    assert printed
    for name, shift, period in printed:
        truth = ks_2samp(data["p0"][name], data[period][name]).statistic
        assert float(shift) == pytest.approx(truth, abs=0.0051)


@pytest.mark.parametrize("own_reference", [{"sex": "M", "age": 40}, {"sex": "F", "age": 30}, None])
def test_each_ratio_is_the_models_own(rng, own_reference):
    X = pd.DataFrame({"sex": rng.choice([*"MF"], 400), "age": rng.integers(20, 70, 400)})
    options = {"link": "log", "reference": {"sex": "M", "age": 40}}
    old = explain(lambda X: np.exp(0.2 * (X.sex == "F") + 0.01 * X.age), X, **options)
    options["reference"] = own_reference
    new = explain(lambda X: np.exp(0.8 * (X.sex == "F") + 0.03 * X.age), X[X.age > 25], **options)
    page = parse(compare({"old": old, "new": new}).to_html())
    assert sorted(page.card("sex").rows()) == [["F", "1.221", "2.226"], ["M", "1.000", "1.000"]]
    rows = [row for row in page.card("age").rows() if row[2][0].isdigit()]
    ages, *ratios = np.array(rows, dtype=float).T
    np.testing.assert_allclose(ratios, np.exp(np.outer([0.01, 0.03], ages - 40)), atol=0.001)


def test_a_gap_that_the_grids_can_make_is_not_called_out(rng):
    def steps(X):
        return X.a + np.floor(8 * X.a) % 2

    first, second = ({"a": rng.normal(size=1000)} for _ in range(2))
    old, new = (explain(steps, each, grid_resolution=20) for each in (first, second))
    assert compare({"old": old, "new": new}).differences().effect_gap[0] > 0.1
    assert not said("effect", old=old, new=new)

    # On one grid, a gap of that size is the model's.
    steeper = explain(lambda X: steps(X) + 0.2 * X.a, first, grid_resolution=20)
    assert said("effect", old=old, new=steeper)


def test_a_jump_where_one_side_has_no_rows_is_no_gap():
    """Both models are one, and every row of either side lies on an edge of its grid."""
    old, new = (
        explain(
            lambda X: X.rate > 4.4,
            {"rate": np.arange(1000) % 20 + offset},
            **WHOLE,
            grid_resolution=40,
        )
        for offset in (0.0, 0.5)
    )
    assert compare({"old": old, "new": new}).differences().effect_gap[0] > 0.1
    assert not said("effect", old=old, new=new)


@pytest.mark.simulation
def test_two_halves_of_a_table_seldom_differ_but_two_models_do(rng):
    X, y = credit_data()
    X = X[["Home", "Job", "Seniority", "Income", "Amount", "Assets"]]
    X = X.astype({"Home": "category", "Job": "category"})
    model = HistGradientBoostingClassifier(max_iter=20, random_state=0).fit(X, y)
    alarms = []
    for _ in range(21):
        is_first = rng.random(len(X)) < 0.5
        first, second = (explain(model, X[rows]) for rows in (is_first, ~is_first))
        alarms.append(bool(said("effect", first=first, second=second)))
    assert np.mean(alarms) < 0.05

    blind = HistGradientBoostingClassifier(max_iter=20, random_state=0)
    blind.fit(X.assign(Seniority=rng.permutation(X["Seniority"])), y)
    assert "Seniority" in said("effect", first=first, second=explain(blind, X[~is_first]))[0]


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_file_is_compared(version):
    old = Explanation.from_json(DATA / f"explanation_v{version}.json")
    curves = list(old._review.curves)
    at = next(at for at, each in enumerate(curves) if each.grid.dtype.kind == "f")
    moved = {"grid": curves[at].grid + 0.01, "values": -9 * curves[at].values, "upper": None}
    curves[at] = replace(curves[at], **moved)
    new = Explanation(replace(old._review, curves=tuple(curves)))
    assert len(said("effect", old=old, new=new)) == 1
    assert not said("effect", old=old, new=old)


@pytest.mark.parametrize(("value", "reason"), [(np.nan, "are missing"), (1.0, "is constant")])
def test_a_dead_feature_is_the_first_finding(rng, value, reason):
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=[*"ab"])
    alive, dead = (explain(lambda X: X.a.fillna(0) + X.b, each) for each in (X, X.assign(a=value)))
    for order in ({"alive": alive, "dead": dead}, {"dead": dead, "alive": alive}):
        first = parse(compare(order).to_html()).texts("ale-message")[0]
        assert re.search(rf"a \(in dead, .*{reason}", first)


@pytest.mark.parametrize("tied", ["auto", "warn"])
@pytest.mark.filterwarnings("ignore:.*[Tt]ied")
def test_other_ties_are_said_and_give_no_gap(rng, tied):
    a = rng.integers(1, 30, 300)
    X = pd.DataFrame({"a": a, "copy": a, "b": rng.normal(size=300)})
    # The two models agree on every real row.
    old = explain(lambda X: X.a + X.b, X, tied)
    new = explain(lambda X: X["copy"] + X.b, X, "ignore")
    (message,) = said("tied", old=old, new=new)
    assert ("alone in new" if tied == "auto" else "alone in old and new") in message
    assert not said("effect", old=old, new=new)


def test_another_estimator_or_order_of_levels_is_no_change_of_model(rng):
    X = pd.DataFrame({"city": rng.choice([*"xyz"], 600), "a": rng.normal(size=600)})
    X["a"] += X["city"].map({"x": 0, "y": 2, "z": 4})
    one, other, reverse = (
        explain(
            lambda X: X.a * (X.city == "y"), X, features=["city"], grid_points={"city": [*order]}
        )
        for order in ("xyz", "xzy", "zyx")
    )
    assert "other orders" in said("estimator", one=one, other=other)[0]
    assert not said("estimator", one=one, reverse=reverse)

    curve = replace(other["city"], details=replace(other["city"].details, is_chain=False))
    unchained = Explanation(replace(other._review, curves=(curve,)))
    assert "another estimator" in said("estimator", one=one, other=unchained)[0]
    assert not said("effect", one=one, other=other) + said("effect", one=one, other=unchained)


def test_levels_have_their_display_names():
    old = explain(lambda X: X.c == "x", {"c": [*"xyz"] * 9}).relabel(levels={"c": {"z": "Zurich"}})
    new = explain(lambda X: X.c == "x", {"c": [*"xy"] * 9})
    assert "c (Zurich in old)" in said("unmatched", old=old, new=new)[0]


def test_what_the_gap_leaves_out_is_said(rng):
    a = rng.normal(size=1000)
    age = np.append(rng.uniform(18, 25, 40), rng.uniform(25, 80, 960))
    old = pd.DataFrame({"a": np.where(np.arange(1000) < 100, np.nan, a), "age": age})
    new = old.assign(a=np.where(np.arange(1000) % 10 < 4, np.nan, a))
    sides = {
        "old": explain(lambda X: X.a.fillna(0) + X.age / 20, old, sample_weight=np.full(1000, 0.3)),
        "new": explain(lambda X: X.a.fillna(2) + X.age / 20 + 9 * (X.age < 23), new),
    }
    assert said("effect", **sides)[0].endswith("missing value differs for a (by 2.00).")
    assert said("data", **sides)[0].endswith("a (from 10% to 40%).")
    assert said("tail", **sides)[0].endswith("for age.")


@pytest.mark.parametrize(("n_defaults", "is_said"), [(140, True), (190, False)])
def test_a_change_in_the_observed_mean_is_said(n_defaults, is_said):
    X = pd.DataFrame({"a": np.arange(10_000) % 2})
    old, new = (
        explain(lambda X: 0.013 + 0.02 * X.a, X, y=1.0 * (X.index < n), observed=True, link="logit")
        for n in (230, n_defaults)
    )
    expected = "0.0230 in old and 0.0140 in new; the predicted one is 0.0230 and 0.0230"
    assert [expected in message for message in said("means", old=old, new=new)] == [True] * is_said
