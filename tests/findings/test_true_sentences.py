"""Every sentence is true: what is printed is checked against direct calls of the model."""

import re

import numpy as np
import pandas as pd
import pytest
from html_pages import parse
from scipy.special import expit, softmax

from hidimstat_ale import ALE

END = r"(\S+?)(?: \([^)]*\))*"
DOES = r"(?:(adds|lowers|multiplies) (?:[^;,]*? by )?([\d,.]*\d)|does not change)"
LEG = re.compile(rf"from {END} to {END} {DOES}")
CONTRAST = re.compile(
    rf"On average(?: where (.*?))?, \w+ (\w+) {LEG.pattern}.*? where (.*), "
    rf"but {DOES}.*? where (.*)\."
)
SHAPES = [lambda z: z, lambda z: -np.tanh(z), lambda z: z**2 / 2, lambda z: z - 2 * np.tanh(3 * z)]
INVERSES = {None: lambda z: z, "log": np.exp, "logit": expit}
QUICK = {"confidence_level": 0, "interactions": None}


def value(text):
    return text if text[0].isalpha() else float(text.replace("−", "-").replace(",", ""))


def size_of(verb, amount):
    """Read a change as a reader would, on the link's scale."""
    size = value(amount or "1")
    return {"adds": size, "lowers": -size, "multiplies": np.log(size)}.get(verb, 0)


def legs(message):
    return [(value(a), value(b), size_of(*does)) for a, b, *does in LEG.findall(message)]


def moves(model, rows, feature, start, end):
    return model(rows.assign(**{feature: end})) - model(rows.assign(**{feature: start}))


def said(review, kind):
    return " ".join(review.findings().query("kind == @kind")["message"])


def random_case(seed):
    """Give a table, its response on the link's scale, and options. Only ``on`` interacts."""
    rng = np.random.default_rng(seed)
    n = 800
    centres = rng.choice([0, 40.75, -1e4, 2000], 2)
    units = rng.choice([0.003, 1, 250], 2)
    X = pd.DataFrame(centres + units * rng.normal(size=(n, 2)), columns=["u", "v"])
    X["city"] = rng.choice([f"c{at}" for at in range(8)], n, p=np.arange(1, 9) ** 2 / 204)
    X["kids"] = rng.poisson(1.2, n)
    X["on"] = rng.integers(2, size=n)
    X["idle"] = rng.normal(size=n)
    shapes = rng.choice(SHAPES, 2)
    sizes = rng.uniform(0.1, 0.6, 4)
    by_city = {f"c{at}": effect for at, effect in enumerate(rng.normal(size=8))}
    switch = rng.choice([0, 0.8])

    def linked(X):
        z = (X[["u", "v"]].to_numpy() - centres) / units
        terms = [shapes[0](z[:, 0]), shapes[1](z[:, 1]), X["city"].map(by_city), X["kids"]]
        return sizes @ np.array(terms, dtype=float) + switch * X["on"] * X["kids"]

    options = {
        "link": [None, "log", "logit"][seed % 3],
        "reference": {"city": "c7", "kids": 1} if seed % 2 else None,
        "sample_weight": rng.integers(1, 4, n) if seed % 4 == 0 else None,
        "percentiles": (0, 100) if seed % 5 == 0 else (0.5, 95),
        "feature_type": {"kids": "categorical"},
    }
    return X, linked, options


@pytest.mark.parametrize("seed", range(18))
def test_stated_effects_hold_for_the_model(seed):
    X, linked, options = random_case(seed)
    review = ALE(lambda X: INVERSES[options["link"]](linked(X))).explain(X, **options, **QUICK)
    findings = review.findings()
    effects = findings.query("kind == 'effect'")
    assert effects["features"].tolist() == [(name,) for name in review][:3]

    for (feature,), message in zip(effects["features"], effects["message"], strict=True):
        assert legs(message)
        assert len(legs(message)) == message.count("from ")
        for start, end, size in legs(message):
            truth = moves(linked, X, feature, start, end)
            if np.ptp(truth) < 1e-9:
                assert size == pytest.approx(truth.mean(), rel=0.015, abs=0.006), message
            else:
                assert message.startswith("On average")
                assert truth.min() < size < truth.max(), message
        starts = [start for start, _, _ in legs(message)]
        if feature in (options["reference"] or ()):
            assert options["reference"][feature] in starts
        elif feature != "city":
            assert all(start < end for start, end, _ in legs(message)), message

    for message in findings["message"]:
        assert len(message.split()) <= 45
        assert ". " not in message
    (unused,) = findings.query("kind == 'unused'")["features"]
    rolled = {name: X.assign(**{name: np.roll(X[name], 1)}) for name in X}
    assert set(unused) == {name for name in X if np.array_equal(linked(X), linked(rolled[name]))}


def rows_where(X, rule):
    """Select the rows of a rule. A number that is set to a value is held there."""
    for condition in rule.split(" and ") if rule else ():
        name, relation, text = condition.replace(" is near ", " ~ ").split(" ", 2)
        if relation == "~" and X[name].dtype.kind == "f":
            X = X.assign(**{name: value(text)})
        elif X[name].dtype.kind not in "if":
            is_listed = X[name].isin(re.findall(r"c\d", text))
            X = X[is_listed == (relation in ("=", "in"))]
        elif relation == "in":
            X = X[X[name].between(*map(float, text[1:-1].split(", ")), inclusive="right")]
        else:
            X = X.query(condition.replace(" = ", " == "))
    return X


@pytest.mark.parametrize("link", INVERSES)
@pytest.mark.parametrize("regions", [True, False])
@pytest.mark.parametrize("pair", [("u", "on"), ("on", "city"), ("u", "v"), ("kids", "u")], ids=str)
def test_a_stated_interaction_holds_for_the_model(rng, pair, regions, link):
    X = pd.DataFrame(rng.uniform(0, 2, (2000, 2)), columns=["u", "v"])
    X = X.assign(on=rng.integers(2, size=2000), kids=rng.integers(3, size=2000))
    X["city"] = rng.choice(["c0", "c1", "c2"], 2000)

    def linked(X):
        first, second = (
            X[n].map({"c0": 0, "c1": 2, "c2": 0.5}) if n == "city" else X[n] for n in pair
        )
        return X["u"] / 2 - X["v"] / 4 + first.astype(float) * (second.astype(float) - 0.3)

    ale = ALE(lambda X: INVERSES[link](linked(X)))
    review = ale.explain(X, interactions=[pair], regions=regions, link=link, confidence_level=0)
    ((features, message),) = review.findings().query("kind == 'interaction'").to_numpy()[:, 1:]
    assert set(features) == set(pair)

    shared, feature, start, end, *parts = CONTRAST.fullmatch(message).groups()
    stated = []
    for verb, amount, rule in (parts[:3], parts[3:]):
        rows = rows_where(rows_where(X, shared), rule)
        truth = moves(linked, rows, feature, value(start), value(end))
        stated.append(size_of(verb, amount))
        assert stated[-1] == pytest.approx(truth.mean(), abs=0.02 + truth.std() / 4), message
    assert abs(stated[0] - stated[1]) > 1


def along(knots, values, **options):
    X = pd.DataFrame({"a": np.linspace(0, 100, 2001)})
    return ALE(lambda X: np.interp(X["a"], knots, values)).explain(X, **QUICK, **options)


@pytest.mark.parametrize("left_arm", [0, 0.02, 0.1, 0.3, 1, 3])
@pytest.mark.parametrize("turn", [3, 12, 50])
@pytest.mark.parametrize("tail", [1, 30])
def test_the_summary_the_sentence_and_the_directions_agree(left_arm, turn, tail):
    review = along([0, turn, 95, 100], [left_arm, 0, 1, tail])
    (shape,) = review.summary()["shape"]
    sizes = [size for _, _, size in legs(said(review, "effect"))]
    check = review.directions({"a": "increasing"}).iloc[0]
    assert check.holds == (left_arm == 0)
    if shape == "mixed":
        assert min(sizes) < 0 < max(sizes)
        assert check.reversal_size > 0.95 * -min(sizes)
    else:
        assert max(sizes, key=abs) * {"increasing": 1, "decreasing": -1}[shape] > 0
        assert ("is increasing but for" in check.note) == (shape == "increasing" and left_arm > 0)


def test_a_falling_curve_is_told_from_left_to_right():
    review = along([0, 37, 47, 100], [1, 2, 0, 0.1], grid_points={"a": [0, 37, 47, 100]})
    assert legs(said(review, "effect")) == [(0, 37, 1), (37, 47, -2)]


def test_a_turn_that_starts_at_the_reference_is_told_once():
    review = along([0, 40, 100], [1, 0, 3], grid_points={"a": [0, 40, 100]}, reference={"a": 0})
    assert legs(said(review, "effect")) == [(0, 40, -1), (0, 100, 2)]


def test_a_reversal_on_the_way_is_stated():
    X = pd.DataFrame({"x": np.tile(np.arange(8), 50)})
    log_odds = np.array([-8, -5, -2, 0, np.log(0.6), 2, 5, 8])
    review = ALE(lambda X: expit(log_odds[X["x"]])).explain(X, link="logit", **QUICK)
    assert legs(said(review, "effect"))[1] == (3, 4, pytest.approx(np.log(0.6)))


def test_a_tail_is_in_its_effects_sentence():
    review = along([0, 5, 95, 100], [-0.3, 0, 1, 5])
    assert review.findings()["kind"].tolist() == ["effect"]
    assert legs(said(review, "effect")) == [(5, 95, 1), (95, 100, 4)]
    assert said(review, "effect").count("in the tail") == 1


def test_a_tail_of_one_value_has_two_ends_and_its_rows():
    X = pd.DataFrame({"a": np.append(np.arange(990) % 99, [142_263] * 10)})
    message = said(ALE(lambda X: X["a"] / 100).explain(X, **QUICK), "effect")
    for start, end, size in legs(message):
        assert size == pytest.approx((end - start) / 100, rel=0.01)
        assert start < end
    assert legs(message)[-1][1] == 142_263


def test_three_classes_say_where_the_probability_goes(rng):
    X = pd.DataFrame({"a": rng.uniform(-2, 2, 500)})

    class Votes:
        classes_ = np.array([*"NUY"])

        def predict_proba(self, X):
            return softmax(np.c_[-2 * X["a"], 0 * X["a"], X["a"]], axis=1)

    message = said(ALE(Votes()).explain(X, **QUICK), "effect")
    ((start, end, lost),) = legs(message)
    truth = moves(Votes().predict_proba, X, "a", start, end)[0]
    assert "lowers P(N)" in message
    gained = float(re.search(r"adds (\S+) to P\(Y\)", message)[1])
    assert [lost, gained] == pytest.approx(truth[[0, 2]], abs=0.005)


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.normal(size=(1000, 3)), columns=[*"abc"])


def test_a_change_that_no_row_can_make_is_not_stated_as_one(X):
    X["b"] = X["a"] + 0.1 * X["b"]
    review = ALE(lambda X: expit(30 * (X["a"] - X["b"]))).explain(X, ["a"], **QUICK)
    assert np.ptp(review["a"].values) > 1
    assert not legs(said(review, "effect"))
    assert said(review, "effect").endswith("correlate b.")


def test_only_a_near_copy_is_named(X):
    X["b"] = X["a"] + 0.2 * X["b"]
    findings = ALE(lambda X: X.sum(axis=1)).explain(X, **QUICK).findings()
    named = findings[findings["message"].str.contains("correlate")]
    assert set(named["features"]) == {("a",), ("b",)}


def test_an_effect_near_rounding_is_not_unused(X):
    review = ALE(lambda X: np.float32(1e5 + X["a"] + 0.5 * X["b"])).explain(X, **QUICK)
    assert said(review, "unused").startswith("Varying c does not")


def test_a_few_rows_keep_on_average(rng):
    X = pd.DataFrame({"a": rng.normal(size=100_000), "flag": np.arange(100_000) < 2})
    review = ALE(lambda X: X["a"] * (1 + 100 * X["flag"])).explain(X, ["a"], **QUICK)
    assert said(review, "effect").startswith("On average")


def test_thin_evidence_is_given_with_its_rows(X):
    X.loc[:2, "a"] = np.nan
    review = ALE(lambda X: X["a"].fillna(20)).explain(X, **QUICK)
    assert f"a missing value (3 rows) adds {20 - X['a'].mean():.1f}" in said(review, "effect")


@pytest.mark.parametrize("n_levels", [45, 150])
def test_a_named_level_is_on_the_card(rng, n_levels):
    """The extremes are rare levels, which weigh least in the figure's choice."""
    counts = np.append([2, 2], rng.integers(20, 40, n_levels - 2))
    effects = pd.Series(np.append([-3, 3], rng.uniform(-0.6, 0.6, n_levels - 2)))
    effects.index = [f"shop{at}" for at in range(n_levels)]
    X = pd.DataFrame({"shop": np.repeat(effects.index, counts)})
    review = ALE(lambda X: X["shop"].map(effects)).explain(X, **QUICK)
    assert legs(said(review, "effect")) == [("shop0", "shop1", 6)]
    assert said(review, "effect").count("2 rows") == 2
    assert {"shop0", "shop1"} <= set(parse(review.to_html()).card("shop").texts("text"))


@pytest.mark.parametrize("seed", range(4))
def test_rounding_does_not_choose_among_equal_points(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": np.tile(np.arange(7), 40), "other": rng.normal(size=280)})
    steps = np.array([0.1, 0.7, 0.3, 0.7, -0.2, 0.7, -0.2])
    review = ALE(lambda X: steps[X["x"]] + X["other"] / 3).explain(X, ["x"], **QUICK)
    assert legs(said(review, "effect")) == [(3, 4, -0.9), (4, 5, 0.9)]


def shops(rng, counts):
    """Give rows, and a model in which ``on`` turns the effects of their shops around."""
    names = [f"shop{at}" for at in range(len(counts))]
    effects = pd.Series(rng.normal(size=len(counts)), index=names)
    X = pd.DataFrame({"shop": np.repeat(names, counts)})
    X["on"] = np.arange(len(X)) % 2
    return X, effects, lambda X: X["shop"].map(effects) * (3 * X["on"] - 1)


@pytest.mark.parametrize("weight", [None, 1000.5])
def test_a_subgroups_change_rests_on_enough_rows(rng, weight):
    X, effects, model = shops(rng, [6, 6, 24, 24, 24])
    effects[:] = [-5, 5, -1, 0, 1]
    options = QUICK | {"regions": True, "grid_points": {"shop": list(effects.index)}}
    X = pd.concat([X, X.tail(72)])  # 3 rows of each subgroup in the first two shops, else 24
    weights = None if weight is None else np.full(len(X), weight)
    message = said(ALE(model).explain(X, ["shop"], sample_weight=weights, **options), "interaction")
    assert legs(message)[0][:2] == ("shop2", "shop4")
    assert weight or "(24 rows)" in message


def test_a_subgroups_change_does_not_cross_a_thin_step(rng):
    X, effects, model = shops(rng, [100, 100, 2, 2, 100])
    effects[:] = [0, 1, 2, 3, 4]
    options = QUICK | {"regions": True, "grid_points": {"shop": list(effects.index)}}
    assert "from shop0 to shop1 " in said(ALE(model).explain(X, ["shop"], **options), "interaction")


def test_subgroups_are_compared_only_where_both_have_rows(rng):
    """Rows with ``on`` never lie between 3 and 6, where their curve is only inferred."""
    on = rng.random(2000) < 0.3
    x = np.where(on, rng.choice([0, 1, 2, 3, 7, 8, 9, 10], 2000), rng.integers(11, size=2000))
    X = pd.DataFrame({"x": x, "on": on})
    ale = ALE(lambda X: X["on"] * (X["x"].clip(0, 3) - X["x"].clip(3, 6) + X["x"].clip(6, 8) / 2))
    review = ale.explain(X, ["x"], grid_points={"x": range(11)}, regions=True, **QUICK)
    assert legs(said(review, "interaction"))[0][:2] == (0, 3)


def test_the_levels_of_subgroups_and_misfits_are_on_the_card(rng):
    X, effects, model = shops(rng, np.full(40, 30))
    plain = effects.abs().idxmin()  # it would be the last to be drawn
    y = model(X) + 3 * (X["shop"] == plain) + rng.normal(size=len(X))
    review = ALE(model).explain(X, ["shop"], y=y, observed=True, regions=True, **QUICK)
    named = set(legs(said(review, "interaction"))[0][:2])
    assert f"is {plain} " in said(review, "misfit")
    effect, means = parse(review.to_html()).card("shop").all("figure")[:2]
    assert named <= set(effect.texts("text"))
    assert plain in means.texts("text")
