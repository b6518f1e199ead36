"""The HTML report of a comparison."""

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from helpers import DATA, WHOLE
from html_pages import assert_self_contained, parse

from hidimstat_ale import ALE, Explanation, compare


def test_the_report_of_a_comparison():
    old = pd.DataFrame({"a": np.arange(120) % 13, "c": [*"xyz"] * 40, "gone": [0, 1] * 60})
    new = old.assign(c=["x", "y", "<b>"] * 40, gone=1)
    base = ALE(lambda X: X.a + (X.c == "x") + X.gone).explain(old, **WHOLE)
    other = ALE(lambda X: 50 + 3 * X.a + (X.c == "x")).explain(new, **WHOLE)
    comparison = compare({"old": base.relabel(features={"a": "Age"}), "<i>new": other})
    html = comparison.to_html()
    assert comparison._repr_html_().strip() in html
    page = parse(html)
    assert_self_contained(page)
    assert page.texts("h1") == ["<i>new against old"]
    gap = f"{2 * old.a.std(ddof=0):.2f}"
    assert page.all("ale-side")[0].rows() == [["Age", "", gap, "0.00"], ["c", "", "0", "0.33"]]
    assert page.text.count(gap) == 1
    assert page.fold("What only one side has").rows() == [
        ["gone", "its curve", "old", "<i>new"],
        ["c", "z", "old", "<i>new"],
        ["c", "<b>", "<i>new", "old"],
    ]
    mean = old.a.mean()
    assert page.card("Age").rows()[0] == ["0", f"−{mean:.1f}", f"−{3 * mean:.1f}"]


def test_a_comparison_shows_the_level_that_differs_among_many():
    X = pd.DataFrame({"zone": [f"z{at % 60}" for at in range(600)]})
    base = ALE(lambda X: X.zone.str[1:].astype(float)).explain(X)
    other = ALE(lambda X: X.zone.str[1:].astype(float) + 6 * (X.zone == "z30")).explain(X)
    page = parse(compare({"old": base, "new": other}).to_html())
    assert {"z0", "z30", "z59"} <= set(page.card("zone").texts("text"))
    assert ["z30", "0.5", "6.4"] in page.card("zone").rows()


def test_a_model_keeps_its_colour_where_another_has_no_curve():
    X = pd.DataFrame({"a": np.arange(40), "b": np.arange(40) * 7 % 20})
    both = ALE(lambda X: X.a + X.b, tied="ignore").explain(X, interactions=None)
    only_a = ALE(lambda X: X.a, tied="ignore").explain(X, features=["a"])
    page = parse(compare({"first": both, "second": only_a, "third": both}).to_html())
    styles = " ".join(path.attributes.get("style", "") for path in page.card("b").all("path"))
    assert mpl.colors.to_hex("C2") in styles
    assert mpl.colors.to_hex("C1") not in styles


@pytest.mark.parametrize("observed", [True, False])
def test_each_side_has_its_observed_and_predicted_means(observed):
    X = pd.DataFrame({"a": [0, 1] * 50})
    old, new = (
        ALE(lambda X, low=low: low + (0.5 - low) * X.a).explain(
            X, link="logit", **{"y": y * 25, "observed": True} if observed else {}
        )
        for low, y in [(0.01, [0, 0, 0, 1]), (0.1, [0, 1, 0, 1])]
    )
    page = parse(compare({"old": old, "new": new}).to_html())
    sides = page.all("table")[0]
    assert len(page.card("a").all("svg")) == 1 + observed
    if observed:
        assert [row[-2:] for row in sides.rows()] == [["0.255", "0.250"], ["0.300", "0.500"]]
    else:  # the link has kept no plain mean
        assert sides.texts("th")[-1] == "Probability at the mean log odds"


@pytest.mark.parametrize("version", [1, 2, 3])
def test_saved_files_of_every_version(version):
    saved = Explanation.from_json(DATA / f"explanation_v{version}.json")
    page = parse(compare({2024: saved, 2025: saved}).to_html())
    assert_self_contained(page)
    assert page.all("svg")
