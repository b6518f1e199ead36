"""The HTML report of one model, and the user's words in it."""

import re
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import DATA, WHOLE, correlated, product
from html_pages import as_numbers, assert_self_contained, parse
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression

from hidimstat_ale import ALE, Explanation, compare
from hidimstat_ale._findings import Finding
from hidimstat_ale._report.explanation_page import _leading

MARKUP = '<script>"id="x" $a_b$ &amp;'


def report(model, X, **options):
    return parse(ALE(model).explain(pd.DataFrame(X), **options).to_html())


@pytest.fixture(scope="module")
def explanation():
    X = pd.DataFrame(correlated(np.random.default_rng(0), 400, 0.9), columns=["<script>", "$a_b$"])
    X = X.assign(**{"年齢": ['"><img src=x>', "</svg>&amp;"] * 200, "idle": [0, 0, 1, 1] * 100})

    def model(X):
        return product(X.iloc[:, :2].to_numpy()) + (X["年齢"] == "</svg>&amp;")

    return ALE(model).explain(X.assign(**{"<i>same": 1}), pdp=True, random_state=0)


@pytest.fixture(scope="module")
def page(explanation):
    return parse(explanation.to_html())


@pytest.fixture(scope="module")
def small():
    """Its name has a letter that no font is likely to have."""
    X = pd.DataFrame({"a\U00013000": np.arange(50)})
    return ALE(lambda X: X.iloc[:, 0] ** 2).explain(X)


def test_the_answer_comes_first(explanation, page):
    assert page.texts("h2") == [
        "Findings",
        "Importance",
        "Effects",
        "Interactions",
        "Details",
        "The numbers behind the cards",
    ]
    assert "400 rows 5 features, 4 explained" in page.texts("ale-facts")[0]
    assert f"R² {explanation.r2_main[0]:.2f}" in page.texts("ale-facts")[0]
    assert sorted(page.texts("ale-message")) == sorted(explanation.findings().message)
    summary = explanation.summary().set_index("feature")
    for name, _, *sizes in page.all("ale-ranking")[0].rows():
        expected = summary.loc[name, ["importance", "total_importance"]].tolist()
        assert as_numbers(sizes) == pytest.approx(expected, rel=0.005, abs=1e-9)


def test_notable_features_have_cards_and_findings_link_to_them(explanation, page):
    cards = {f"#{card.attributes['id']}": card.texts("h3")[0] for card in page.all("ale-card")}
    assert set(cards.values()) == {"<script>", "$a_b$", "年齢", "<script> × $a_b$"}
    assert page.texts("ale-undrawn") == ["Negligible, and not drawn (1): idle."]
    assert len({svg.attributes["viewbox"] for svg in page.all("ale-cards")[0].all("svg")}) == 1
    findings = explanation.findings().set_index("message")
    assert {"effect", "interaction"} <= set(findings.kind)
    for item in page.all("li"):
        finding = findings.loc[item.texts("ale-message")[0]]
        linked = [cards[link.attributes["href"]] for link in item.all("a")]
        if finding.kind in ("effect", "interaction"):
            assert linked == [" × ".join(finding.features)]


def test_self_contained_and_names_stay_text(page):
    assert_self_contained(page)
    assert {"<script>", "$a_b$", "年齢", '"><img src=x>', "</svg>&amp;"} <= set(page.texts("text"))
    assert page.fold("Skipped").texts("dt") == ["<i>same"]


def test_partial_dependence_is_listed_where_it_disagrees(page):
    listed = page.fold("Where partial dependence disagrees").rows()
    assert {row[0] for row in listed} == {"<script>", "$a_b$"}


def test_notebook_form_leaks_nothing(small, page):
    with plt.style.context("dark_background"):
        html = small._repr_html_()
    assert not plt.get_fignums()
    assert html.strip() in small.to_html()
    assert not parse(html).all("body")
    (sheet,) = page.all("style")
    for selectors in re.findall(r"([^{}]+)\{", re.sub(r"\(.*?\)", "", sheet.children[0])):
        assert all(
            each.strip().startswith((".ale-report", "@media")) for each in selectors.split(",")
        )


def test_threads_give_one_page_and_change_nothing(small):
    with plt.style.context("ggplot"):
        before = dict(mpl.rcParams), list(warnings.filters)
        with ThreadPoolExecutor(3) as pool:
            pages = set(pool.map(lambda _: small.to_html(), range(3)))
        assert (dict(mpl.rcParams), list(warnings.filters)) == before
    assert pages == {small.to_html()}


def test_many_features_fold(rng):
    slopes = np.append(np.linspace(2, 1, 13), np.full(20, 1e-4))
    X = rng.normal(size=(200, 33))
    page = parse(ALE(lambda X: X @ slopes).explain(X, interactions=None).to_html())
    assert len(page.all("ale-ranking")[0].rows()) == 12
    assert len(page.all("ale-card")) == 13
    assert len(page.fold("1 more feature").all("ale-card")) == 1
    assert len(page.fold("All features").rows()) == 33
    assert page.texts("ale-undrawn")[0].startswith("Negligible, and not drawn (20)")


def test_a_card_lists_the_curves_numbers(rng):
    X = {"a": np.arange(1000), "c": ["x", "y", "y", None] * 250}
    page = report(lambda X: 2 * X.a + X.c.map({"x": 0, "y": 400}).fillna(900), X, **WHOLE)
    values, effects, _, counts = zip(*page.card("a").rows(), strict=True)
    assert as_numbers(effects) == [2 * value - 999 for value in as_numbers(values)]
    assert sum(as_numbers(counts[1:])) == 1000
    levels = [(row[0], row[1], row[-1]) for row in page.card("c").rows()]
    assert levels == [("y", "133", "500"), ("x", "−267", "250"), ("(missing)", "633", "250")]


def test_print_has_every_cards_numbers(page):
    on_cards = [row for card in page.all("ale-card") for row in card.rows()]
    assert on_cards
    assert page.all("ale-appendix")[0].rows() == on_cards


def test_what_the_band_shows_and_the_p_value(page, rng):
    assert "no evidence of an effect in the population" in page.text
    assert "p-value" not in page.text
    X = pd.DataFrame({"a": rng.normal(size=100)})
    y = X.a + rng.normal(size=100)
    refitted = report(LinearRegression().fit(X, y), X, y=y, uncertainty="refit", n_bootstraps=19)
    assert refitted.all("ale-ranking")[0].rows()[0][-1] == "≤ 0.050"
    assert "cannot fall below 1/20. It is not adjusted" in refitted.text
    assert "include the error of learning it" in refitted.text


def test_relativities_with_weights_and_observed_means(rng):
    X = pd.DataFrame({"zone": ["a", "b"] * 50})
    page = report(
        lambda X: X.zone.map({"a": 2.0, "b": 3.0}),
        X,
        link="log",
        reference={"zone": "a"},
        sample_weight=np.full(100, 0.5),
        observed=True,
        y=np.tile([1.0, 3.0, 2.0, 5.0], 25),
    )
    effects, observed = page.card("zone").all("table")
    assert [(row[0], row[1], row[-1]) for row in effects.rows()] == [
        ("b", "1.500", "25"),
        ("a", "1.000", "25"),
    ]
    assert {row[0]: as_numbers(row[1::2]) for row in observed.rows()} == {
        "a": [1.5, 2],
        "b": [4, 3],
    }
    assert effects.texts("th")[-1] == observed.texts("th")[-1] == "Weight"
    assert len(page.card("zone").all("svg")) == 2
    assert "on the scale of the log link" in page.text


def test_a_misfit_links_to_a_column_that_the_model_does_not_take(rng):
    X = pd.DataFrame({"a": rng.normal(size=300), "b": [0, 1] * 150})
    y = X.a + X.b + rng.normal(0, 0.1, 300)
    page = report(LinearRegression().fit(X[["a"]], y), X, y=y, observed=True)
    assert_self_contained(page)
    (item,) = [each for each in page.all("li") if each.texts("ale-kind") == ["misfit"]]
    fold = page.fold("Misfit along columns that the model does not take")
    assert item.all("a")[0].attributes["href"] == "#" + fold.all("div")[0].attributes["id"]
    assert as_numbers(row[1] for row in fold.rows()) == pytest.approx(
        y.groupby(X.b).mean(), abs=0.01
    )


def test_a_warning_is_never_folded():
    effects = [Finding((name,), 300 * name, 1.0, "effect") for name in "abcdef"]
    misfits = [Finding((name,), name, 0.1, "misfit") for name in "xy"]
    assert _leading(effects + misfits) == [*effects[:3], misfits[0]]


def test_groups_are_on_one_level(rng):
    group = np.repeat(["low", "high"], 100)
    X = {"a": rng.integers(0, 3, 200) + (group == "high"), "g": group}
    page = report(lambda X: X.a, X, by="g")
    whole, groups = page.card("a").all("table")
    for (_, effect, *_), (_, *of_groups) in zip(whole.rows(), groups.rows(), strict=True):
        assert set(of_groups) - {"–"} == {effect}  # noqa: RUF001
    assert "drawn on one level" in page.text


def test_a_tail_is_drawn_whole(rng):
    age = np.append(rng.uniform(18, 25, 40), rng.uniform(25, 80, 960)).round(1)
    card = report(lambda X: 1.0 * (X.age < 23), {"age": age}).card("age")
    assert card.texts("figcaption") == ["Effect over the whole range"]
    assert as_numbers(card.rows()[0][:2]) == pytest.approx(
        [age.min(), np.mean(age >= 23)], abs=0.02
    )


def test_multiclass():
    X, y = load_iris(return_X_y=True)
    page = report(LogisticRegression(max_iter=500).fit(X, y), X, interactions=None)
    outputs = page.fold("Each output").rows()
    assert [row[0] for row in outputs] == ["P(0)", "P(1)", "P(2)"]
    assert as_numbers(row[1] for row in outputs) == pytest.approx([1 / 3] * 3, abs=0.002)
    assert "partial dependence" not in page.text


@pytest.mark.parametrize("extreme", ["0001-01-01", "9999-12-31"])
def test_dates_at_the_ends_of_the_calendar(extreme):
    days = np.datetime64("2020-01-01", "s") + np.arange(200) * np.timedelta64(1, "D")
    days[:32] = np.datetime64(extreme)
    X = pd.DataFrame({"day": days, "z": [-1, 2] * 100})
    explanation = ALE(lambda X: X.z * X.day.dt.day).explain(X)
    assert extreme in [row[0] for row in parse(explanation.to_html()).card("day").rows()]
    assert parse(compare({"a": explanation, "b": explanation}).to_html()).card("day").all("svg")


def test_a_file_of_version_1_claims_no_totals():
    page = parse(Explanation.from_json(DATA / "explanation_v1.json").to_html())
    assert page.all("ale-ranking")[0].texts("th") == ["Feature", "", "Importance"]
    assert page.card("x").all("svg")
    assert not re.search(r"\b(nan|None)\b", page.text)


def test_a_constant_model():
    page = report(lambda X: np.ones(len(X)), {"a": [0, 1, 2], "b": [0, 1, 0]})
    assert not page.all("ale-card")
    assert not re.search(r"\bnan\b", page.text)


def test_the_users_words_reach_everything_and_are_saved(rng):
    X = pd.DataFrame({"col_a": rng.lognormal(0, 1.5, 900), "col_b": rng.choice([-1, 2], 900)})
    X["col_c"] = rng.choice(["p", "q"], 900)
    plain = ALE(lambda X: X.col_a * X.col_b).explain(X, by="col_c")
    assert plain["col_a"].regions
    assert plain["col_a"].details.tail
    words = {"col_a": "Size (m²)", "col_b": MARKUP}
    named = plain.relabel(model="Pricing <b>2", features=words)
    named = named.relabel(response="rent ($)", features={"col_c": "Town"})
    named = Explanation.from_json(named.to_json())
    page = parse(named.to_html(title=MARKUP, notes="Draft <i>\nTwo"))
    assert_self_contained(page)
    assert page.texts("h1") == page.texts("title") == [MARKUP]
    assert page.texts("ale-notes") == ["Draft <i> Two"]
    assert "Pricing <b>2" in page.texts("ale-facts")[0]
    assert {"Size (m²)", "Change in rent ($)"} <= set(page.card("Size (m²)").texts("text"))
    assert "col_" not in page.text.replace(page.fold("Settings").text, "")
    assert named.plot("col_a").axes_[0, 0].get_xlabel() == "Size (m²)"
    assert list(named) == list(plain)
    assert list(named["col_a"].regions) == list(plain["col_a"].regions)
    assert "Size" not in plain.to_json()


@pytest.mark.parametrize(
    ("words", "error", "cause"),
    [
        ({"model": 3}, TypeError, "model must be a string"),
        ({"features": ["a"]}, TypeError, "dict of words by column name"),
        ({"features": {"Idle": "x"}}, ValueError, "Did you mean 'idle'"),
        ({"features": {"idle": None}}, TypeError, "for 'idle' must be a string"),
        ({"features": {"idle": " "}}, ValueError, "blank"),
    ],
)
def test_bad_words(explanation, words, error, cause):
    with pytest.raises(error, match=cause):
        explanation.relabel(**words)


def test_regions_are_drawn_only_when_asked(rng):
    X = pd.DataFrame({"a": rng.normal(size=500), "b": rng.choice([-1, 2], 500)})
    explanation = ALE(lambda X: X.a * X.b).explain(X)

    def labels(**options):
        return {line.get_label() for line in explanation.plot("a", **options).axes_[0, 0].lines}

    assert set(explanation["a"].regions) <= labels(regions=True) - labels()
