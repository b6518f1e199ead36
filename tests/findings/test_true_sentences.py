"""Every sentence is true: what is printed is checked against direct calls of the model."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import IsolationForest

from hidimstat_ale import ALE, Explanation
from hidimstat_ale._findings import find, phrases
from hidimstat_ale._plot.level_axis import shown_levels
from hidimstat_ale._results.metadata import DisplayNames, Partner

END = r"(\S+?)(?: \([^)]*\))?"
DOES = r"(?:(raises|lowers|multiplies) [^;,]*?by ([\d,.]*\d)|does not change)"
STATED = re.compile(
    rf"(?:from {END} to {END}|lowest \w+ {END} and highest \w+ {END}, a step that|but) {DOES}"
)
SHAPES = [lambda z: z, lambda z: -np.tanh(z), lambda z: z**2 / 2, lambda z: z - 2 * np.tanh(3 * z)]
QUICK = {"confidence_level": 0, "interactions": None}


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
    by_city = dict(zip(sorted(set(X["city"])), rng.normal(size=8), strict=False))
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


def stated_changes(message):
    """Read each change as a reader would: its ends, and its size on the link's scale."""
    ends = None
    for *named, verb, amount in STATED.findall(message):
        ends = [name.replace("−", "-").replace(",", "") for name in named if name] or ends
        size = float(amount.replace(",", "") or 1)
        yield ends, {"raises": size, "lowers": -size, "multiplies": np.log(size), "": 0}[verb]


@pytest.mark.parametrize("seed", range(18))
def test_stated_facts_hold_for_the_model(seed):
    X, linked, options = random_case(seed)
    inverse = {None: lambda z: z, "log": np.exp, "logit": expit}[options["link"]]
    review = ALE(lambda X: inverse(linked(X))).explain(X, regions=True, **options, **QUICK)
    found = find(review._review)
    assert sum(len(finding.changes) for finding in found) >= 2

    for finding in found:
        stated = list(stated_changes(finding.message))
        assert len(stated) == len(finding.changes), finding.message
        for change, (ends, size) in zip(finding.changes, stated, strict=True):
            feature = change.curve.feature
            rows = X
            for condition in change.region:
                rows = rows.query(f"{condition.feature} {condition.relation}".replace(" = ", "=="))
            start, end = ends if feature == "city" else map(float, ends)
            moves = linked(rows.assign(**{feature: end})) - linked(rows.assign(**{feature: start}))
            if np.ptp(moves) < 1e-9:
                assert size == pytest.approx(moves.mean(), rel=0.015, abs=0.006), finding.message
            else:
                assert "average" in finding.message
                assert moves.min() < size < moves.max(), finding.message
            if "Beyond the usual window" not in finding.message:
                assert np.isin(change.ends, review[feature].grid).all()
        if finding.kind == "effect" and finding.features[0] in (options["reference"] or ()):
            assert finding.changes[0].ends[0] == options["reference"][finding.features[0]]

    (unused,) = [finding.features for finding in found if finding.kind == "unused"]
    unchanged = [name for name in X if np.array_equal(linked(X), linked(shuffled(X, name)))]
    assert sorted(unused) == sorted(unchanged)


def shuffled(X, name):
    return X.assign(**{name: np.roll(X[name], 1)})


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.normal(size=(1000, 3)), columns=[*"abc"])


def said(review, kind):
    return " ".join(review.findings().query("kind == @kind")["message"])


def edited(review, **changes):
    return Explanation(replace(review._review, **changes))


def test_a_tie_comes_first_and_its_curves_are_not_read(X):
    X["a2"] = X["a"] ** 2
    ale = ALE(lambda X: 3 * X["a"] * X["b"] * X["c"] - X["a2"] * X["b"] + X["a2"])
    with pytest.warns(UserWarning, match="Tied columns"):
        review = ale.explain(X)
    (tie,) = review._review.ties
    first, *others = find(review._review)
    assert (first.kind, first.features) == ("tied", ("a", "a2"))
    assert "a and a2" in first.message
    assert 'ALE(model, tied="auto")' in first.message
    assert not {"a", "a2"} & {name for finding in others for name in finding.features}

    shares = replace(tie, kind="shares", is_applied=True)
    assert "curves overlap" in said(edited(review, ties=(shares,)), "tied")


@pytest.mark.parametrize(("association", "is_named"), [(0.99, True), (0.1, False)])
def test_a_partner_is_named_only_if_it_is_close(X, association, is_named):
    X["b"] = X["a"] + 0.1 * X["b"]
    review = ALE(lambda X: expit(30 * (X["a"] - X["b"]))).explain(X, ["a"], **QUICK)
    details = replace(review["a"].details, partner=Partner(feature="b", association=association))
    message = said(edited(review, curves=(replace(review["a"], details=details),)), "effect")
    assert "add up to" in message
    assert ("b moves with it" in message) == is_named


def test_an_effect_near_rounding_is_not_unused(X):
    review = ALE(lambda X: np.float32(1e5 + X["a"] + 0.5 * X["b"])).explain(X, **QUICK)
    assert said(review, "unused").startswith("Varying c does not")


def test_a_grid_that_misses_the_hours_is_coarse():
    X = pd.DataFrame({"time": pd.date_range("2024", periods=24 * 365, freq="h")})
    hourly = ALE(lambda X: np.sin(X["time"].dt.hour / 24 * 2 * np.pi)).explain(X, **QUICK)
    assert hourly.findings()["kind"].tolist().index("coarse") < 2
    assert "such as the hour" in said(hourly, "coarse")
    assert not said(ALE(lambda X: X["time"].dt.day_of_year).explain(X, **QUICK), "coarse")


def test_a_few_rows_keep_on_average(rng):
    X = pd.DataFrame({"a": rng.normal(size=100_000), "flag": np.arange(100_000) < 2})
    review = ALE(lambda X: X["a"] * (1 + 100 * X["flag"])).explain(X, ["a"], **QUICK)
    assert said(review, "effect").startswith("On average")


def test_a_peak_beyond_the_window_is_said(rng):
    X = pd.DataFrame({"age": rng.uniform(0, 80, 1000)})
    message = said(ALE(lambda X: (X["age"] - 50) ** 2).explain(X, **QUICK), "effect")
    beyond = r"Beyond the usual window, below \1 it goes higher than anywhere in the window"
    assert re.search(rf"highest at (\S+), .*{beyond}", message)


def test_a_reversal_on_the_way_is_stated():
    X = pd.DataFrame({"x": np.tile(np.arange(8), 50)})
    log_odds = np.array([-8, -5, -2, 0, np.log(0.6), 2, 5, 8])
    review = ALE(lambda X: expit(log_odds[X["x"]])).explain(X, link="logit", **QUICK)
    assert review.summary()["shape"].tolist() == ["increasing"]
    assert "the stretch from 3 to 4 multiplies them by 0.600" in said(review, "effect")


def test_thin_evidence_is_given_with_its_rows(X):
    X.loc[:2, "a"] = np.nan
    review = ALE(lambda X: X["a"].fillna(20)).explain(X, **QUICK)
    assert "A missing value (3 rows) raises" in said(review, "effect")


def test_a_gross_gap_is_said_once(X, rng):
    y = rng.poisson(np.exp(1 + X.sum(axis=1) / 3) * rng.uniform(0, 1, len(X)))
    review = ALE(lambda X: np.exp(1 + X.sum(axis=1) / 3)).explain(X, y=y, observed=True, **QUICK)
    (message,) = review.findings().query("kind == 'misfit'")["message"]
    assert "offset or exposure" in message


def test_a_score_is_of_no_class_without_classes(X):
    review = ALE(IsolationForest(n_estimators=5, random_state=0).fit(X)).explain(X, **QUICK)
    assert "the score by" in said(review, "effect")


def test_a_named_partner_is_correlated(X):
    X["b"] = X["a"] + 0.2 * X["b"]
    found = find(ALE(lambda X: X.sum(axis=1)).explain(X, **QUICK)._review)
    named = {each.features[0]: each for each in found if each.partner}
    assert named.keys() == {"a", "b"}
    printed = re.search(r"b moves with it \(association (.*)\)", named["a"].message)[1]
    assert float(printed) == pytest.approx(X.corr("spearman")["a"]["b"], abs=0.01)


def test_a_column_named_like_a_pair_is_a_column(X):
    review = ALE(lambda X: X["a"] * X["b"]).explain(X.assign(**{"a × b": 1}), **QUICK)
    assert "R²" in said(review, "unexplained")
    assert "not asked for" not in said(review, "unexplained")


def test_a_change_is_stated_in_the_users_words():
    X = pd.DataFrame({"sex": [*"FM"] * 50})
    review = ALE(lambda X: 2.0 * (X["sex"] == "F")).explain(X, **QUICK)
    words = DisplayNames(levels={"sex": {"M": "Men"}})
    details = replace(review["sex"].details, context=replace(review._review.context, words=words))
    curve = replace(review["sex"], details=details)
    start = list(curve.grid).index("F")
    change = phrases.Change(curve, 0, start, 1 - start)
    assert phrases.from_to(change) == "from F to Men"
    assert phrases.does(change) == "lowers the prediction by 2.00"


@pytest.mark.parametrize("n_levels", [45, 150])
def test_a_named_level_is_in_the_figure(rng, n_levels):
    """The extremes are rare levels, which weigh least in the figure's choice."""
    counts = np.append([2, 2], rng.integers(20, 40, n_levels - 2))
    effects = pd.Series(np.append([-3, 3], rng.uniform(-0.6, 0.6, n_levels - 2)))
    effects.index = [f"shop{at}" for at in range(n_levels)]
    X = pd.DataFrame({"shop": np.repeat(effects.index, counts)})
    review = ALE(lambda X: X["shop"].map(effects)).explain(X, **QUICK)
    named = set(re.findall(r"shop\d+", said(review, "effect")))
    axes = review.plot().figure_.axes
    drawn = {
        label.get_text() for ax in axes for label in ax.get_xticklabels() + ax.get_yticklabels()
    }
    assert named == {"shop0", "shop1"}
    assert named <= drawn


@pytest.mark.parametrize("seed", range(4))
def test_a_plateau_is_named_by_its_first_level(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": np.tile(np.arange(7), 40), "other": rng.normal(size=280)})
    steps = np.array([0.1, 0.7, 0.3, 0.7, -0.2, 0.7, -0.2])
    review = ALE(lambda X: steps[X["x"]] + X["other"] / 3).explain(X, ["x"], **QUICK)
    assert "lowest for 4 and highest for 1," in said(review, "effect")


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
    message = said(ALE(model).explain(X, sample_weight=weights, **options), "regions")
    assert "from shop2 to shop4 raises the prediction by 4.00 where on = 1" in message
    assert f"(with only {'31% of the weight' if weight else '24 rows'} at shop2)" in message


def test_a_subgroups_change_does_not_cross_a_thin_step(rng):
    X, effects, model = shops(rng, [100, 100, 2, 2, 100])
    effects[:] = [0, 1, 2, 3, 4]
    review = ALE(model).explain(X, grid_points={"shop": list(effects.index)}, regions=True, **QUICK)
    assert "from shop0 to shop1 " in said(review, "regions")


def test_the_levels_of_subgroups_and_misfits_are_on_the_card(rng):
    X, effects, model = shops(rng, np.full(40, 30))
    plain = effects.abs().idxmin()  # it would be the last to be drawn
    y = model(X) + 3 * (X["shop"] == plain) + rng.normal(size=len(X))
    review = ALE(model).explain(X, y=y, observed=True, regions=True, **QUICK)
    named = set(re.findall(r"(?:from|to|for) (shop\d+)", said(review, "regions")))
    assert len(named) == 2
    assert f"for {plain} " in said(review, "misfit")
    assert named | {plain} <= set(shown_levels(review["shop"], 16))


@pytest.mark.parametrize(
    ("response", "odds"), [("Probability of denial", "of denial"), ("PD", "for PD")]
)
def test_any_response_has_odds(X, response, odds):
    review = ALE(lambda X: expit(X["a"])).explain(X, ["a"], link="logit", **QUICK)
    assert f"multiplies the odds {odds} by" in said(review.relabel(response=response), "effect")


def test_a_finding_comes_in_short_sentences_and_keeps_its_reversals(rng):
    X = pd.DataFrame({"a": rng.uniform(0, 100, 2000)})
    X["b"] = X["a"] + rng.normal(size=2000)
    knots, values = [0, 4, 40, 50, 96, 100], [8, 0, 0.6, 0.49, 1.4, 12]
    ale = ALE(lambda X: np.interp(X["a"], knots, values))
    review = ale.explain(X, ["a"], grid_resolution=40, **QUICK)
    course, beyond, partner = said(review, "effect").split(". ")
    assert "though the stretch" in course
    assert len(list(stated_changes(beyond))) == 1
    assert re.search(r"below (\S+) it goes higher than at \1$", beyond)
    assert "b moves with it" in partner


def test_a_tail_that_goes_both_ways_is_said_to():
    X = pd.DataFrame({"a": np.linspace(0, 100, 2001)})
    knots, values = [0, 2, 5, 50, 95, 100], [-3, 3, 0, 1, 0, 30]
    ale = ALE(lambda X: np.interp(X["a"], knots, values))
    review = ale.explain(X, grid_resolution=100, percentiles=(5, 95), **QUICK)
    assert "it goes higher and lower than anywhere in the window" in said(review, "effect")


def test_a_tail_that_adds_next_to_nothing_is_not_named():
    X = pd.DataFrame({"a": np.linspace(0, 100, 2001)})
    knots, values = [0, 5, 95, 100], [-0.3, 0, 1, 5]
    review = ALE(lambda X: np.interp(X["a"], knots, values)).explain(X, **QUICK)
    effect = np.interp(X["a"], knots, values)
    share = 1 - np.minimum(effect, 1).var() / effect.var()
    assert f"{share:.0%} comes from what it does above 95," in said(review, "tail")


def test_subgroups_say_when_a_change_passes_through_other_levels(rng):
    X = pd.DataFrame({"zone": rng.choice(list("abcd"), 2000), "flag": rng.integers(2, size=2000)})
    ale = ALE(lambda X: X["zone"].map({"a": 0, "b": 1, "c": 2, "d": 9}).astype(float) * X["flag"])
    messages = [said(ale.explain(rows, ["zone"]), "regions") for rows in (X, X[X["zone"] > "b"])]
    assert "steps through other levels" in messages[0]
    assert "from c to d" in messages[1]
    assert "other levels" not in messages[1]
