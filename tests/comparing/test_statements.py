"""What a comparison says and draws, against direct calls of the models."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, WHOLE
from scipy.stats import ks_2samp

from hidimstat_ale import ALE, Explanation, compare
from hidimstat_ale._comparing.statements import statements
from hidimstat_ale._results.explanation_data import Tie, relabelled
from hidimstat_ale._results.metadata import DisplayNames


def explain(model, X, **options):
    return ALE(model, tied="ignore").explain(
        pd.DataFrame(X), interactions=None, confidence_level=0, **options
    )


def said(**explanations):
    return statements(compare(explanations)._data)


def text(**explanations):
    return " ".join(each.message for each in said(**explanations))


def drawn(feature, **explanations):
    features = compare(explanations)._data.features
    return next(each.curves for each in features if each.name == feature)


def changed(explanation, **fields):
    return Explanation(replace(explanation._review, **fields))


@pytest.mark.parametrize("seed", range(3))
def test_five_periods_get_one_true_sentence_for_each_feature(seed):
    rng = np.random.default_rng(seed)
    names = [*"abc"]
    slopes = {f"p{at}": rng.choice([1.0, 3.0], 3) for at in range(5)}
    data = {
        period: pd.DataFrame(rng.integers(0, 20, (300, 3)) + rng.choice([0, 6], 3), columns=names)
        for period in slopes
    }
    models = {period: lambda X, by=by: X.to_numpy() @ by for period, by in slopes.items()}
    found = said(**{period: explain(models[period], data[period], **WHOLE) for period in slopes})
    told = [each for each in found if each.facts]
    assert sorted(each.features[0] for each in told) == names

    base = data["p0"]
    for statement in told:
        (name,) = statement.features
        printed = {(fact.kind, fact.model): fact.detail for fact in statement.facts}
        assert all(detail in statement.message for detail in printed.values())
        for period in list(slopes)[1:]:
            column = data[period][name]
            rows = base[base[name].between(column.min(), column.max())]
            rows = rows.assign(**dict.fromkeys(set(names) - {name}, 0))
            gap = np.std(models[period](rows) - models["p0"](rows))
            assert float(printed.get(("gap", period), 0)) == pytest.approx(gap, rel=0.005)
            shift = ks_2samp(base[name], column).statistic
            if ("shift", period) in printed:
                assert float(printed["shift", period]) == pytest.approx(shift, abs=0.0051)
            else:
                assert shift < 0.1 + 1e-9


@pytest.mark.parametrize("own_reference", [{"sex": "M", "age": 40}, {"sex": "F", "age": 30}, None])
def test_each_ratio_is_the_models_own(rng, own_reference):
    X = pd.DataFrame({"sex": rng.choice([*"MF"], 400), "age": rng.integers(20, 70, 400)})
    models = {
        "old": lambda X: np.exp(0.2 * (X.sex == "F") + 0.01 * X.age),
        "new": lambda X: np.exp(0.8 * (X.sex == "F") + 0.03 * X.age),
    }
    reference = {"sex": "M", "age": 40}
    old = explain(models["old"], X, link="log", reference=reference)
    new = explain(models["new"], X[X.age > 25], link="log", reference=own_reference)
    for name in reference:
        for model, curve in drawn(name, old=old, new=new).items():
            rows = pd.DataFrame(reference | {name: curve.grid})
            ratios = models[model](rows) / models[model](pd.DataFrame([reference])).item()
            np.testing.assert_allclose(np.exp(curve.values[:, 0]), ratios)
    html = compare({"old": old, "new": new}).to_html()
    assert "<td>M</td><td>1.000</td><td>1.000</td>" in html
    assert f"<td>F</td><td>{np.exp(0.2):.3f}</td><td>{np.exp(0.8):.3f}</td>" in html


def test_a_gap_within_the_roughness_is_not_called_out(rng):
    def steps(X):
        return X.a + np.floor(8 * X.a) % 2

    first, second = ({"a": rng.normal(size=1000)} for _ in range(2))
    old, new = explain(steps, first), explain(steps, second)
    assert compare({"old": old, "new": new}).differences().effect_gap[0] > 0.1
    assert "differ most" not in text(old=old, new=new)
    assert "alike where" not in text(old=old, new=new)
    assert "different grids alone could make it" in text(old=old, new=new)

    # On one grid, a gap of that size is the model's.
    steeper = explain(lambda X: steps(X) + 0.2 * X.a, first)
    assert "differ most for a" in text(old=old, new=steeper)


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_file_is_said_to_lack_roughness(version):
    old = Explanation.from_json(DATA / f"explanation_v{version}.json")
    curves = list(old._review.curves)
    at = next(at for at, each in enumerate(curves) if each.grid.dtype.kind == "f")
    curves[at] = replace(curves[at], grid=curves[at].grid + 0.01, values=-9 * curves[at].values)
    new = changed(old, curves=tuple(curves))
    assert "older file" in compare({"old": old, "new": new}).to_html()
    assert "older file" not in text(old=old, new=old)


@pytest.mark.parametrize(("value", "reason"), [(np.nan, "are missing"), (1.0, "is constant")])
def test_a_dead_feature_is_the_first_finding(rng, value, reason):
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=[*"ab"])
    alive, dead = (explain(lambda X: X.a.fillna(0) + X.b, each) for each in (X, X.assign(a=value)))
    for order in ({"alive": alive, "dead": dead}, {"dead": dead, "alive": alive}):
        first, *rest = said(**order)
        assert re.match(f"a has no curve in dead, where .*{reason}", first.message)
        assert [each.kind for each in rest] == ["effects"]


def test_a_tied_column_that_moved_alone_gives_no_gap(rng):
    a = rng.integers(1, 30, 300)
    X = pd.DataFrame({"a": a, "copy": a, "b": rng.normal(size=300)})
    tie = Tie(
        kind="function",
        columns=("a", "copy"),
        feature="a",
        is_applied=False,
        is_declared=False,
        remedy='tied="auto"',
    )
    # The two models agree on every real row.
    old = changed(explain(lambda X: X.a + X.b, X), ties=(tie,))
    new = changed(explain(lambda X: X["copy"] + X.b, X), ties=None)
    first, *rest = said(old=old, new=new)
    assert first.message.startswith("In old and new, tied columns were moved alone: a and copy.")
    assert 'tied="auto"' in first.message
    assert not any(each.facts for each in rest)
    with pytest.warns(UserWarning, match="moved alone"):
        compare({"old": old, "new": new}).plot()


def test_levels_have_their_display_names():
    old = explain(lambda X: X.c == "x", {"c": [*"xyz"] * 9})
    new = explain(lambda X: X.c == "x", {"c": [*"xy"] * 9})
    named = Explanation(relabelled(new._review, DisplayNames(levels={"c": {"z": "Zurich"}})))
    assert "In the data of old but not of new: c (Zurich)." in text(old=old, new=named)


def test_curves_are_drawn_over_one_range(rng):
    X = {"a": rng.lognormal(size=2000)}
    tailed, plain = explain(lambda X: X.a**2, X), explain(lambda X: np.minimum(X.a, 2), X)
    assert tailed["a"].details.tail
    curves = drawn("a", tailed=tailed, plain=plain)
    np.testing.assert_array_equal(curves["tailed"].grid, curves["plain"].grid)
    assert curves["tailed"].details.tail.sides == ("upper",)

    wider = explain(lambda X: 3 * np.log(X.a), X, percentiles=(1, 99))
    for model, curve in drawn("a", plain=plain, wider=wider).items():
        assert list(curve.grid[[0, -1]]) == list(wider["a"].grid[[0, -1]]), model
        assert curve.details.margin.heights.sum() == pytest.approx(0.98 * 2000, rel=0.01)
