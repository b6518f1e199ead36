"""The HTML report of a comparison, and its figure."""

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from helpers import WHOLE
from html_pages import assert_self_contained, parse

from hidimstat_ale import ALE, compare


@pytest.fixture(scope="module")
def comparison():
    old = pd.DataFrame({"a": np.arange(120) % 12, "c": [*"xyz"] * 40, "gone": [0, 1] * 60})
    new = old.assign(c=["x", "y", "<b>"] * 40, gone=1)
    base = ALE(lambda X: X.a + (X.c == "x") + X.gone).explain(old, **WHOLE)
    other = ALE(lambda X: 50 + 3 * X.a + (X.c == "x")).explain(new, **WHOLE)
    return compare({"old": base.relabel(features={"a": "Age"}), "<i>new": other})


def test_the_report_of_a_comparison(comparison):
    html = comparison.to_html()
    assert comparison._repr_html_().strip() in html
    page = parse(html)
    assert_self_contained(page)
    assert page.texts("h1") == ["<i>new against old"]
    gap = f"{2 * np.arange(12).std():.2f}"
    assert page.all("ale-ranking")[0].rows() == [["Age", "", gap, "0.00"], ["c", "", "0", "0.33"]]
    dead, effects = page.texts("ale-message")[:2]
    assert (
        dead == "gone has no curve in <i>new, where it is constant (always 1). It has one in old."
    )
    assert f"differ most for Age ({gap})" in effects
    assert page.fold("Features and levels that only one has").texts("dd") == [
        "Explained in old but not in <i>new, where it is constant (always 1).",
        "z: in old but not in <i>new.",
        "<b>: in <i>new but not in old.",
    ]
    assert page.card("Age").rows()[0] == ["0", "−5.5", "−16.5"]


def test_a_comparison_says_what_its_measures_leave_out(rng):
    a = rng.normal(size=1000)
    age = np.append(rng.uniform(18, 25, 40), rng.uniform(25, 80, 960))
    old = pd.DataFrame({"a": np.where(np.arange(1000) < 100, np.nan, a), "age": age})
    new = old.assign(a=np.where(np.arange(1000) % 10 < 4, np.nan, a))
    base = ALE(lambda X: X.a.fillna(0) + X.age / 20).explain(old, sample_weight=np.full(1000, 0.3))
    other = ALE(lambda X: X.a.fillna(2) + X.age / 20 + 9 * (X.age < 23)).explain(new)
    page = parse(compare({"old": base, "new": other}).to_html())
    alike, missing_effect, missing_share, tail = page.texts("ale-message")
    assert "alike where they overlap" in alike
    assert missing_effect.endswith("missing value differs for a (by 2.00).")
    assert missing_share.endswith("missing values of a (40% against 10%).")
    assert tail.endswith("beyond the range that the gap covers, for age.")


def test_a_comparison_shows_the_level_that_differs_among_many():
    X = pd.DataFrame({"zone": [f"z{at % 60}" for at in range(600)]})
    base = ALE(lambda X: X.zone.str[1:].astype(float)).explain(X)
    other = ALE(lambda X: X.zone.str[1:].astype(float) + 6 * (X.zone == "z30")).explain(X)
    comparison = compare({"old": base, "new": other})
    card = parse(comparison.to_html()).card("zone")
    assert {"z0", "z30", "z59"} <= set(card.texts("text"))
    assert ["z30", "0.5", "6.4"] in card.rows()
    ax = comparison.plot().axes_[0, 0]
    assert "z30" in [label.get_text() for label in ax.get_xticklabels() + ax.get_yticklabels()]


def test_a_model_keeps_its_colour_where_another_has_no_curve():
    X = pd.DataFrame({"a": np.arange(40), "b": np.arange(40) % 20})
    both = ALE(lambda X: X.a + X.b).explain(X, interactions=None)
    only_a = ALE(lambda X: X.a).explain(X, features=["a"])
    page = parse(compare({"first": both, "second": only_a, "third": both}).to_html())
    styles = " ".join(path.attributes.get("style", "") for path in page.card("b").all("path"))
    assert mpl.colors.to_hex("C2") in styles
    assert mpl.colors.to_hex("C1") not in styles


def test_the_figure_of_a_comparison_is_on_one_level(comparison):
    axes = comparison.plot().axes_
    assert [ax.get_xlabel() for ax in axes.flat] == ["Age", "c"]
    old, new = (
        dict(line.get_xydata())
        for line in axes[0, 1].lines
        if line.get_label() in ("old", "<i>new")
    )
    shared = old.keys() & new.keys()
    assert len(shared) == 2
    assert [new[at] for at in shared] == pytest.approx([old[at] for at in shared])
    with pytest.raises(KeyError, match="'gone' is no shared feature"):
        comparison.plot(["gone"])


@pytest.mark.parametrize("observed", [True, False])
def test_a_mean_is_a_mean_with_a_link(observed):
    X = pd.DataFrame({"a": [0, 1] * 50, "y": [0, 0, 0, 1] * 25})
    options = {"link": "logit", "y": "y", "observed": True} if observed else {"link": "logit"}
    old = ALE(lambda X: 0.01 + 0.49 * X.a).explain(X, ["a"], **options)
    new = ALE(lambda X: 0.1 + 0.4 * X.a).explain(X, ["a"], **options)
    html = compare({"old": old, "new": new}).to_html()
    cells = parse(html).texts("td")
    assert ({"0.255", "0.300"} <= set(cells)) == observed
    assert ("Typical probability, not the mean" in html) != observed
