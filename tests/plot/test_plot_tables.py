"""The numbers that figures draw, read from the panels' tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

from hidimstat_ale import ALE
from hidimstat_ale._panels import (
    Room,
    View,
    compared_observed_panel,
    compared_panel,
    effect_panel,
    observed_panel,
    surface_mesh,
)
from hidimstat_ale._panels.limits import limits_of
from hidimstat_ale._panels.wrapping import wrap

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"])
X["city"] = rng.choice(["x", "y", "z"], 600)
X["income"] = np.exp(rng.normal(8, 2, 600))
CITY = {"x": 1, "y": 5, "z": 3}


def additive(X):
    return X["a"] + 2 * X["b"] + X["city"].map(CITY)


def reversing(X):
    return X["a"] * np.sign(X["b"]) + X["city"].map(CITY)


def marks(panel, role="effect", series=None):
    chosen = panel.marks[panel.marks["role"] == role]
    return chosen if series is None else chosen[chosen["series"] == series]


def by_value(panel, role="effect", series=None):
    return marks(panel, role, series).set_index("value")["y"].to_dict()


def levels(effects, counts, **options):
    """Compute the curve of a column whose levels have these effects and counts."""
    rows = pd.DataFrame({"code": np.repeat(effects.index, counts)})
    model = ALE(lambda X: X["code"].map(effects).astype(float))
    return model.compute(rows, "code", feature_type="categorical", **options)


def test_a_curve_with_its_band_and_its_missing_value():
    rows = X.assign(a=X["a"].where(X["b"] < 1))
    curve = ALE(lambda X: X["a"].fillna(7) * X["b"]).compute(rows, "a")
    line = marks(effect_panel(curve))
    expected = np.c_[curve.grid, curve.values, curve.lower, curve.upper]
    assert_array_equal(line[["x", "y", "lower", "upper"]][:-1], expected)
    missing = line.iloc[-1]
    assert (missing["value"], missing["y"]) == (None, curve.missing_effect[0])
    assert missing["weight"] == (X["b"] >= 1).sum()


def test_ratios_to_a_reference_with_their_pdp():
    ale = ALE(lambda X: np.exp(X["a"]) * X["city"].map(CITY))
    panel = effect_panel(ale.compute(X, "city", link="log", reference="x", pdp=True))
    assert by_value(panel) == pytest.approx(CITY)
    assert by_value(panel, "PDP") == pytest.approx(CITY)
    assert by_value(panel, "reference") == {"x": 1}
    assert panel.mean is None  # a ratio to the reference says nothing of the prediction's level


def test_numbers_lie_at_their_values():
    doses = [0, 1, 2, 5, 10, 50, 100]
    panel = effect_panel(ALE(lambda X: 3 * X[:, 0]).compute(np.array(doses * 9)[:, None], 0))
    assert list(marks(panel)["x"]) == doses
    assert_allclose(np.diff(marks(panel)["y"]), 3 * np.diff(doses))
    assert panel.scale.is_joined


@pytest.mark.parametrize(("doses", "is_joined"), [([0, 1, 2], True), ([0, 1, 100], False)])
def test_numbers_in_the_users_words_are_joined_only_if_even(doses, is_joined):
    rows = pd.DataFrame({"dose": doses * 9})
    review = ALE(lambda X: X["dose"]).explain(rows, interactions=None)
    scale = effect_panel(review.relabel(levels={"dose": {0: "none"}})["dose"]).scale
    assert list(scale.names.values()) == ["none", *map(str, doses[1:])]
    assert scale.is_joined == is_joined


@pytest.mark.parametrize("n_levels", [12, 13])
def test_few_levels_keep_the_grids_order_and_many_are_sorted(n_levels):
    effects = pd.Series(np.sin(np.arange(n_levels)), [f"L{at}" for at in range(n_levels)])
    curve = levels(effects, 5)
    scale = effect_panel(curve).scale
    by_effect = effects.sort_values(ascending=False).index
    assert list(scale.names) == list(curve.grid if n_levels == 12 else by_effect)
    assert not scale.is_joined


def test_common_and_extreme_levels_are_drawn_and_the_rest_described():
    effects = pd.Series(np.r_[1, -1, 0, np.linspace(-9, 9, 60)], [f"L{at}" for at in range(63)])
    panel = effect_panel(levels(effects, [40, 40, 30, *[2] * 60]))
    shown = list(by_value(panel))
    assert len(shown) == 30
    assert {"L0", "L1", "L2", "L3", "L62"} <= set(shown)
    rest = effects.drop(shown)
    assert marks(panel, "rest")[["lower", "upper", "weight"]].squeeze().tolist() == pytest.approx(
        [rest.min(), rest.max(), 2 * len(rest)]
    )
    assert "30 of 63" in panel.scale.label
    assert panel.scale.distributions[0].weights.sum() == 230


def test_an_order_with_gaps_is_not_joined():
    grades = [f"{letter}{digit}" for letter in "ABCDEFG" for digit in range(1, 6)]
    rows = pd.DataFrame({"grade": pd.Categorical(grades * 4, grades, ordered=True)})
    curve = ALE(lambda X: X["grade"].cat.codes).compute(rows, "grade")
    panel = effect_panel(curve)
    assert list(by_value(panel)) == sorted(by_value(panel))
    assert not panel.scale.is_joined
    assert effect_panel(curve, View(room=Room(most_levels=40))).scale.is_joined


def test_little_room_means_fewer_levels_not_shorter_names():
    names = [f"One and a half story, finished, style number {at}" for at in range(16)]
    curve = levels(pd.Series(np.arange(16), names), 5)
    scale = effect_panel(curve, View(room=Room(30, 25))).scale
    *shown, others = scale.names.values()
    assert set(shown) < set(names)
    assert others == f"{16 - len(shown)} others"
    assert scale.length <= 25


def test_no_two_names_look_alike():
    names = [f"{'x' * 200}{at}{'y' * 200}" for at in range(3)] + ["same", "same "]
    scale = effect_panel(levels(pd.Series(np.arange(5), names), 5)).scale
    assert len({name.strip() for name in scale.names.values()}) == 5


@pytest.mark.parametrize(
    "name", ["Self-employed, with staff", "One_Story_1946_and_Newer", "年" * 30]
)
def test_wrapping_loses_no_letter(name):
    lines = wrap(name, 12).split("\n")
    assert len(lines) > 1
    assert "".join(lines).replace(" ", "") == name.replace(" ", "")


@pytest.mark.parametrize("name", ["a", "city"])
def test_groups_of_an_additive_feature_coincide_where_they_have_rows(name):
    by = ((X["a"] > 0) & (X["city"] != "x")).to_numpy()
    whole = by_value(effect_panel(ALE(additive).compute(X, name)))
    panel = effect_panel(ALE(additive).compute(X, name, by=by))
    inside = by_value(panel, series="group = True")
    assert 1 < len(inside) < len(whole)
    assert inside == pytest.approx({value: whole[value] for value in inside})


def test_regions_have_their_own_slopes_and_no_band():
    curve = ALE(reversing).compute(X, "a", regions=True)
    panel = effect_panel(curve)
    assert panel.series == ["all rows", *curve.regions]
    lines = [marks(panel, "region", rule) for rule in curve.regions]
    slopes = [np.polyfit(line["x"], line["y"], 1)[0] for line in lines]
    assert_allclose(sorted(slopes), [-1, 1], atol=0.1)
    assert marks(panel, "region")[["lower", "upper"]].isna().all(axis=None)
    assert marks(panel)["lower"].notna().all()


def test_a_tail_is_noted_or_drawn():
    curve = ALE(lambda X: (X["a"] < -2) + 0.01 * X["a"]).compute(X, "a")
    assert list(effect_panel(curve).tails) == ["lower"]
    whole = effect_panel(curve, View(tails=True))
    assert (marks(whole)["x"].min(), list(whole.tails)) == (X["a"].min(), [])


def test_a_histogram_is_true_on_either_axis():
    curve = ALE(lambda X: np.log(X["income"])).compute(X, "income")
    scale = effect_panel(curve, View(log=True)).scale
    assert scale.is_log
    (bars,) = scale.distributions
    inside = X["income"][X["income"].between(*curve.grid[[0, -1]])]
    assert_allclose(bars.weights, np.histogram(inside, bars.x)[0], rtol=1e-12)
    rows, _ = np.histogram(inside, bars.for_log.x)
    assert_allclose(bars.for_log.weights, rows, atol=3)  # 3 rows to a knot
    assert not effect_panel(ALE(additive).compute(X, "a"), View(log=True)).scale.is_log


@pytest.mark.parametrize(
    ("values", "label", "span"),
    [
        (pd.date_range("1970-01-11", periods=50, tz="Asia/Tokyo"), "t", (10, 59)),
        (pd.to_timedelta(np.arange(50), "min"), "t (minutes)", (0, 49)),
    ],
)
def test_dates_and_durations(values, label, span):
    model = ALE(lambda X: (X["t"] - values[0]).dt.total_seconds())
    curve = model.compute(pd.DataFrame({"t": values}), "t", percentiles=(0, 100))
    scale = effect_panel(curve).scale
    assert (scale.label, scale.span) == (label, span)
    windows = {"all": values, "late": values[13:]}
    curves = {name: model.compute(pd.DataFrame({"t": t}), "t") for name, t in windows.items()}
    panel = compared_panel(curves, {})
    assert marks(panel, series="all")["x"].iloc[[0, -1]].tolist() == list(panel.scale.span)


# Means


def test_means_of_all_rows_and_of_each_group():
    y = additive(X) + (X["city"] == "z")
    panel = observed_panel(ALE(additive).compute(X, "city", observed=True, y=y))
    assert by_value(panel, "observed") == pytest.approx(y.groupby(X["city"]).mean().to_dict())
    by = (X["b"] > 0).to_numpy()
    panel = observed_panel(ALE(additive).compute(X, "city", observed=True, y=y, by=by))
    expected = additive(X)[by].groupby(X["city"]).mean().to_dict()
    assert by_value(panel, "predicted", "group = True") == pytest.approx(expected)


def test_means_are_at_the_levels_of_the_effect():
    effects = pd.Series(np.sin(np.arange(40)), [f"L{at}" for at in range(40)])
    curve = levels(effects, 5, observed=True, y=np.arange(200.0))
    view = View(room=Room(40, 25))
    assert observed_panel(curve, view).scale.places == effect_panel(curve, view).scale.places


def test_a_level_without_claims_is_zero_on_a_linear_axis():
    ale = ALE(lambda X: X["city"].map(CITY) / 10)
    y = np.where(X["city"] == "x", 0, rng.poisson(0.4, 600))
    curve = ale.compute(X, "city", link="log", observed=True, y=y)
    means = curve.details.observed
    dusty = replace(means, observed=means.observed + 2.8e-17, lower=means.lower + 2.8e-17)
    curve = replace(curve, details=replace(curve.details, observed=dusty))
    panel = observed_panel(curve, View(log=True))
    assert (by_value(panel, "observed")["x"], panel.is_log) == (0, False)
    positive = ale.compute(X, "city", link="log", observed=True, y=y + 1)
    assert observed_panel(positive, View(log=True)).is_log


# Compared models, and scorecards


def test_models_are_drawn_over_one_range_each_with_its_own_band_and_rows():
    old = ALE(lambda X: X["a"] * X["b"] ** 2).compute(X, "a")
    new = ALE(lambda X: 3 * X["a"]).compute(X[X["a"] > -1], "a")
    panel = compared_panel({"old": old, "gone": None, "new": new}, {"new": np.array([10.0])})
    assert panel.series == ["old", "gone", "new"]
    assert panel.scale.span == (old.grid[0], max(old.grid[-1], new.grid[-1]))
    line = marks(panel, series="new")
    assert line["x"].iloc[[0, -1]].tolist() == [X["a"][X["a"] > -1].min(), panel.scale.span[1]]
    assert_allclose(line["y"], 10 + new.values[0, 0] + 3 * (line["x"] - new.grid[0]))
    assert list(line.dropna(subset="lower")["x"]) == list(new.grid)
    assert marks(panel, series="old")["x"].max() == panel.scale.span[1]
    for bars, rows in zip(panel.scale.distributions, [X["a"], X["a"][X["a"] > -1]], strict=True):
        assert_allclose(bars.weights, np.histogram(rows, bars.x)[0], atol=4)


def test_a_band_from_another_reference_goes():
    ale = ALE(reversing)
    curves = {"one": ale.compute(X, "a", reference=0), "other": ale.compute(X, "a", reference=1)}
    panel = compared_panel(curves, {})
    assert marks(panel, series="one")["lower"].notna().all()
    assert marks(panel, series="other")["lower"].isna().all()
    assert len(panel.scale.distributions) == 1  # the same rows


def test_the_level_that_differs_is_drawn_among_many():
    effects = pd.Series(np.arange(60.0), [f"z{at}" for at in range(60)])
    other = effects + 6 * (effects.index == "z30")
    panel = compared_panel({"old": levels(effects, 5), "new": levels(other, 5)}, {})
    assert {"z0", "z30", "z59"} <= set(panel.scale.names)


def test_numbers_as_levels_lie_beside_a_continuous_curve():
    rows = pd.DataFrame({"n": np.arange(200) % 20})
    curves = {
        kind: ALE(lambda X: X["n"]).compute(rows, "n", feature_type=kind)
        for kind in ("categorical", "continuous")
    }
    line = marks(compared_panel(curves, {}))
    assert_allclose(line["y"], line["x"] - 9.5)


def test_compared_means():
    y = additive(X)
    curves = {
        name: ALE(model).compute(X, "city", observed=True, y=y)
        for name, model in {"one": additive, "other": reversing}.items()
    }
    expected = reversing(X).groupby(X["city"]).mean().to_dict()
    assert by_value(compared_observed_panel(curves), "predicted", "other") == pytest.approx(
        expected
    )


# Limits


def with_band(curve, half_widths):
    return replace(curve, lower=curve.values - half_widths, upper=curve.values + half_widths)


def test_only_a_band_far_wider_than_the_curves_is_cut_off():
    a, b = (ALE(additive).compute(X, name) for name in "ab")
    span = np.ptp(b.values)
    low, high, is_cut = limits_of([effect_panel(with_band(b, span / 2))])
    assert (high - low, is_cut) == (pytest.approx(2 * span), False)
    wild = np.where(np.arange(len(a.grid)) == 0, 100 * span, 0.01)[:, None]
    low, high, is_cut = limits_of([effect_panel(with_band(a, wild)), effect_panel(b)])
    assert is_cut
    assert 0.8 < span / (high - low) < 1


# Surfaces


@pytest.mark.parametrize("features", [["a", "flag"], ["flag", "a"]])
def test_interaction_shows_across_a_single_bin(features):
    frame = pd.DataFrame({"a": np.repeat(np.linspace(-1, 1, 21), 2), "flag": [-1, 1] * 21})
    options = {"grid_resolution": 1, "percentiles": (0, 100)}
    cells = surface_mesh(
        ALE(lambda X: X["a"] * X["flag"]).compute(frame, features, **options)
    ).cells
    expected = np.outer(np.linspace(-7 / 8, 7 / 8, 8), [-1, 1])
    assert_allclose(cells if features[0] == "a" else cells.T, expected, atol=1e-12)


def test_only_a_band_that_includes_learning_fades_cells():
    surface = ALE(lambda X: X["a"] * X["b"]).compute(X, ["a", "b"], grid_resolution=4)
    surface = with_band(surface, 0.4)
    assert not surface_mesh(surface).is_faded.any()
    context = replace(surface.details.context, uncertainty="refit")
    mesh = surface_mesh(replace(surface, details=replace(surface.details, context=context)))
    assert_array_equal(mesh.is_faded, np.abs(mesh.cells) <= 0.4)
    assert 0 < mesh.is_faded.sum() < 16


def test_folds_are_lines_of_their_own():
    rows = X[["a", "b"]]
    models = [LinearRegression().fit(rows, slope * X["a"]) for slope in (1, 2, 6)]
    panel = effect_panel(ALE.from_folds(models).compute(rows, "a"), View(folds=True))
    slopes = [
        np.polyfit(line["x"], line["y"], 1)[0] for _, line in marks(panel, "fold").groupby("line")
    ]
    assert_allclose(slopes, [1, 2, 6])
    assert panel.note.startswith("no band")
