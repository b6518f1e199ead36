"""The HTML report of one model, and the user's words in it."""

import json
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

from hidimstat_ale import ALE, Explanation

MARKUP = '<script>"id="x" $a_b$ &amp;'
QUICK = {"interactions": None, "regions": False}


def report(model, X, **options):
    return parse(ALE(model).explain(pd.DataFrame(X), **options).to_html())


def titles(page):
    return [card.texts("h3")[0] for card in page.all("ale-card")]


@pytest.fixture
def X(rng):
    X = pd.DataFrame(rng.normal(size=(1000, 2)), columns=["a", "b"])
    return X.assign(g=rng.choice(["p", "q"], 1000, p=[0.3, 0.7]))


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


def test_each_thing_is_said_once(explanation, page):
    findings = explanation.findings().query("kind != 'skipped'")
    assert page.texts("ale-message") == findings["message"].tolist()
    for text in [*findings["message"], explanation.methods(), "Bands are"]:
        assert page.text.count(text) == 1


def test_one_importance_in_the_order_of_plot(X, rng):
    """``b`` acts only through a pair, so its total importance is the greatest."""
    X["c"] = rng.normal(size=1000)
    review = ALE(lambda X: X.c + 0.3 * X.a + 2 * X.a * X.b + 0.01 * X.b).explain(X[[*"abc"]])
    page = parse(review.to_html())
    names, _, sizes = zip(*page.all("ale-side")[0].rows(), strict=True)
    assert as_numbers(sizes) == pytest.approx(review.importance()["importance"], rel=0.005)
    assert list(names) == titles(page)[:3] == list(review)


def test_the_first_screen_has_six_findings_with_the_largest_effects(rng):
    X = pd.DataFrame(rng.normal(size=(1500, 6)), columns=[*"abcdef"])
    X = X.assign(f=X.e + 0.1 * X.f, d2=X.d**2)

    def model(X):
        return 4 * X.a * X.b * X.c + 2 * X.a * X.b + X.a + X.d2 + 2 * (X.e - X.f)

    with pytest.warns(UserWarning, match="[Tt]ied"):
        review = ALE(model, tied="warn").explain(X, y=model(X) + 3, observed=True)
    first, rest = (each.texts("ale-kind") for each in parse(review.to_html()).all("ale-findings"))
    assert (len(first), first.count("effect")) == (6, 3)
    assert first + rest == review.findings()["kind"].tolist()


def test_notable_features_have_cards_and_findings_link_to_them(explanation, page):
    assert set(titles(page)) == {"<script>", "$a_b$", "年齢", "<script> × $a_b$"}
    anchors = {card.texts("h3")[0]: f"#{card.attributes['id']}" for card in page.all("ale-card")}
    for item, finding in zip(page.all("li"), explanation.findings().itertuples(), strict=False):
        if finding.kind in ("effect", "interaction"):
            assert item.all("a")[0].attributes["href"] == anchors[finding.features[0]]


def test_self_contained_and_names_stay_text(page):
    assert_self_contained(page)
    assert {"<script>", "$a_b$", "年齢", '"><img src=x>', "</svg>&amp;"} <= set(page.texts("text"))
    assert page.fold("Skipped").rows()[0][0] == "<i>same"


def test_notebook_form_leaks_nothing(small, page):
    with plt.style.context("dark_background"):
        html = small._repr_html_()
    assert not plt.get_fignums()
    assert html.strip() in small.to_html()
    assert not parse(html).all("body")
    sheet = re.sub(r"/\*.*?\*/|\(.*?\)", "", page.all("style")[0].children[0])
    for selectors in re.findall(r"([^{}]+)\{", sheet):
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
    page = report(lambda X: X @ slopes, rng.normal(size=(200, 33)), **QUICK)
    assert len(page.all("ale-side")[0].rows()) == 33
    assert len(page.fold("21 more features").rows()) == 21
    assert len(page.all("ale-card")) == 13
    assert len(page.fold("1 more feature").all("ale-card")) == 1


def test_a_card_lists_the_curves_numbers():
    X = {"a": np.arange(1000), "c": ["x", "y", "y", None] * 250}
    page = report(
        lambda X: 2 * X.a + X.c.map({"x": 0, "y": 400}).fillna(900), X, grid_resolution=37, **WHOLE
    )
    values, effects, counts = zip(*page.card("a").rows(), strict=True)
    assert as_numbers(effects) == [2 * value - 999 for value in as_numbers(values)]
    assert sum(as_numbers(counts[1:])) == 1000
    levels = [["x", "−267", "250"], ["y", "133", "500"], ["(missing)", "633", "250"]]
    assert page.card("c").rows() == levels


def test_an_interval_is_printed_only_with_refits_or_folds(X, rng):
    X, y = X[["a"]], X.a + rng.normal(size=1000)
    model = LinearRegression().fit(X, y)
    fixed = report(model, X)
    assert "interval" not in fixed.card("a").text
    assert "Folds or refits" in fixed.text
    assert "p-value" not in fixed.text

    review = ALE(model).explain(X, y=y, uncertainty="refit", n_bootstraps=19)
    refitted = parse(review.to_html())
    assert refitted.all("ale-side")[0].rows()[0][-1] == "≤ 0.050"
    bounds = as_numbers(refitted.card("a").rows()[0][2].split(" to "))
    assert bounds == pytest.approx([review["a"].lower[0, 0], review["a"].upper[0, 0]], abs=0.006)


def test_an_old_band_that_does_not_hold_gives_its_reason_and_no_number(X, rng):
    X, y = X[["a"]], X.a + rng.normal(size=1000)
    review = ALE(LinearRegression().fit(X, y)).explain(X, y=y, uncertainty="refit")
    saved = json.loads(review.to_json())
    saved["context"]["why_no_band"] = "the refits do not resemble the model"
    page = parse(Explanation.from_json(json.dumps(saved)).to_html())
    assert page.text.count("do not resemble") == 1
    assert not re.search(r"% interval|-value|Bands", page.text)
    assert "interval" not in page.card("a").text


def test_relativities_with_weights_and_observed_means():
    page = report(
        lambda X: X.zone.map({"a": 2.0, "b": 3.0}),
        {"zone": ["a", "b"] * 50},
        link="log",
        reference={"zone": "a"},
        sample_weight=np.full(100, 0.5),
        observed=True,
        y=np.tile([1.0, 3.0, 2.0, 5.0], 25),
    )
    effects, observed = page.card("zone").all("table")
    assert effects.rows() == [["a", "1.000", "25"], ["b", "1.500", "25"]]
    assert observed.texts("th") == ["zone", "predicted", "observed", "interval", "weight"]
    assert [as_numbers(row[1:3]) for row in observed.rows()] == [[2, 1.5], [3, 4]]
    assert len(page.card("zone").all("svg")) == 2
    assert "Predicted mean 2.50 Observed mean 2.75" in page.texts("ale-facts")[0]


def test_a_misfit_links_to_a_column_that_the_model_does_not_take(rng):
    X = pd.DataFrame({"a": rng.normal(size=300), "b": [0, 1] * 150})
    y = X.a + X.b + rng.normal(0, 0.1, 300)
    page = report(LinearRegression().fit(X[["a"]], y), X, features=["a", "b"], y=y, observed=True)
    (item,) = [each for each in page.all("li") if each.texts("ale-kind") == ["misfit"]]
    assert item.all("a")[0].attributes["href"] == "#" + page.card("b").attributes["id"]
    observed = as_numbers(row[2] for row in page.card("b").rows())
    assert observed == pytest.approx(y.groupby(X.b).mean(), abs=0.01)


def test_subgroups_are_drawn_only_if_a_finding_names_them(X):
    def card(slope):
        review = ALE(lambda X: X.a * np.where(X.g == "p", slope, 1) + 3 * X.b).explain(X)
        assert review["a"].regions
        return parse(review.to_html()).card("a")

    near, far = card(1.3), card(-5)
    assert "g = p" not in near.all("ale-figures")[0].text
    assert "g = p" in near.fold("2 subgroups").text
    assert far.texts("summary") == ["Numbers"]
    assert "g = p" in far.all("ale-figures")[0].text


def test_groups_are_on_one_level_with_their_sizes_and_means(X, rng):
    X = X.assign(a=rng.integers(3, size=1000) + (X.g == "q"), b=X.b + 9 * (X.g == "q"))
    y, weights = X.a + X.b + 1, rng.integers(1, 4, 1000)
    options = {"by": "g", "observed": True, "y": y, "sample_weight": weights}
    page = report(lambda X: X.a + X.b, X, features=["a"], **options, **QUICK)
    whole, groups, _ = page.card("a").all("table")
    for (_, effect, _), (_, *of_groups) in zip(whole.rows(), groups.rows(), strict=True):
        assert set(of_groups) - {"–"} == {effect}  # noqa: RUF001

    table = page.all("table")[-2]
    assert table.texts("th") == ["Group", "Weight", "Predicted mean", "Observed mean"]
    for label, *entries in table.rows():
        own = weights * (X.g == label)
        mean = np.average(y, weights=own)
        assert as_numbers(entries) == pytest.approx([own.sum(), mean - 1, mean], rel=0.005)


def test_a_card_shows_the_window_and_its_sentence_the_tail(rng):
    age = np.append(rng.uniform(18, 25, 40), rng.uniform(25, 80, 960)).round(1)
    page = report(lambda X: 1.0 * (X.age < 23), {"age": age})
    assert float(page.card("age").rows()[0][0]) > 23
    assert "in the tail" in page.texts("ale-message")[0]


def test_directions_come_first(X):
    X = X.assign(b=np.arange(1000) % 3)
    review = ALE(lambda X: np.exp(X.a) * np.array([1, 4, 2])[X.b]).explain(X, link="log", **QUICK)
    page = parse(review.to_html(expected={"a": "increasing", "b": "increasing"}))
    assert page.texts("h2")[:2] == ["Directions", "Findings"]
    assert "1 of 2" in page.texts("ale-unmet")[0]
    holds, fails = page.all("table")[0].rows()
    assert (holds[2:4], fails[2:4]) == (["holds", "0%"], ["fails", "67%"])
    assert re.fullmatch("from 1 to 2 multiplies .* by 0.500", fails[4])


@pytest.mark.parametrize("link", [None, "log"])
def test_the_printed_rating_table_prices_a_row(X, link):
    X = X.assign(a=np.arange(1000) % 3)[["a", "g"]]
    ale = ALE(lambda X: np.exp(X.a / 3 + (X.g == "p")))
    card = ale.distill(X, link=link, pairs=None)
    review = ale.explain(X, link=link).relabel(features={"g": MARKUP})
    page = parse(review.to_html(scorecard=card))
    assert_self_contained(page)
    tables = {each.texts("th")[0]: each.rows() for each in page.all("ale-columns")[0].all("table")}
    rates = {name: {row[0]: as_numbers(row[2:])[0] for row in tables[name]} for name in tables}
    terms = [*as_numbers(re.findall(r"the base, (\S+)\. ", page.text)), rates[MARKUP]["p"]]
    terms.append(list(rates["a"].values())[-1])
    (price,) = card.predict(pd.DataFrame({"a": [2], "g": ["p"]}))
    assert (np.prod if link else np.sum)(terms) == pytest.approx(price, rel=0.002)
    assert f"R² of {card.fidelity['r2']:.3f}" in page.text
    with pytest.raises(TypeError, match="scorecard must be"):
        review.to_html(scorecard=card.to_frame())


def test_a_tie_that_is_not_kept_is_marked_only_by_its_label(X):
    with pytest.warns(UserWarning, match="[Tt]ied"):
        review = ALE(lambda X: X.a + X.a2, tied="warn").explain(X.assign(a2=X.a**2), **QUICK)
    page = parse(review.to_html())
    assert page.text.count("cannot exist") == 1
    assert "adds" not in page.text


def test_multiclass():
    X, y = load_iris(return_X_y=True)
    page = report(LogisticRegression(max_iter=500).fit(X, y), X, **QUICK)
    outputs = page.fold("Each output").rows()
    assert [row[0] for row in outputs] == ["P(0)", "P(1)", "P(2)"]
    assert as_numbers(row[1] for row in outputs) == pytest.approx([1 / 3] * 3, abs=0.002)


@pytest.mark.parametrize("extreme", ["0001-01-01", "9999-12-31"])
def test_dates_at_the_ends_of_the_calendar(extreme):
    days = np.datetime64("2020-01-01", "s") + np.arange(200) * np.timedelta64(1, "D")
    days[:32] = np.datetime64(extreme)
    page = report(lambda X: X.z * X.day.dt.day, {"day": days, "z": [-1, 2] * 100})
    assert extreme in [row[0] for row in page.card("day").rows()]


@pytest.mark.parametrize("path", sorted(DATA.glob("explanation_v*")), ids=lambda path: path.stem)
def test_saved_files_of_every_version(path):
    page = parse(Explanation.from_json(path).to_html())
    assert_self_contained(page)
    assert page.all("svg")
    assert not re.search(r"\b(nan|None)\b", page.text.replace(page.fold("Settings").text, ""))


def test_a_constant_model():
    page = report(lambda X: np.ones(len(X)), {"a": [0, 1, 2], "b": [0, 1, 0]})
    assert not page.all("ale-card")
    assert not re.search(r"\bnan\b", page.text)


def test_the_users_words_reach_everything_and_are_saved(rng):
    X = pd.DataFrame({"col_a": rng.lognormal(0, 1.5, 900), "col_b": rng.choice([-1, 2], 900)})
    X["col_c"] = rng.choice(["p", "q"], 900)
    plain = ALE(lambda X: X.col_a * X.col_b).explain(X, by="col_c")
    named = plain.relabel(model="Pricing <b>2", features={"col_a": "Size (m²)", "col_b": MARKUP})
    named = named.relabel(response="rent ($)", features={"col_c": "Town"})
    named = Explanation.from_json(named.to_json())
    page = parse(named.to_html(title=MARKUP, notes="Draft <i>\nTwo"))
    assert_self_contained(page)
    assert page.texts("h1") == page.texts("title") == [MARKUP]
    assert page.texts("ale-notes") == ["Draft <i> Two"]
    assert "Pricing <b>2" in page.text
    assert {"Size (m²)", "Change in rent ($)"} <= set(page.card("Size (m²)").texts("text"))
    assert "col_" not in page.text.replace(page.fold("Settings").text, "")
    assert list(named) == list(plain)
    assert list(named["col_a"].regions) == list(plain["col_a"].regions)
    assert "Size" not in plain.to_json()


def test_words_for_levels_reach_tables_rules_and_groups(X):
    spouse = "Married, spouse absent"
    X = X.assign(g=np.resize(["Married", spouse, "q_code", "r_code"], 1000))
    X["h"] = np.repeat(["x_code", "y_code"], 500)
    options = {"by": "h", "observed": True, "y": X.a, "reference": {"g": "q_code"}}
    ale = ALE(lambda X: (X.a + 1) * np.where(X.g.str.startswith("Married"), -2, 1))
    named = ale.explain(X, **options).relabel(
        levels={
            "g": {"Married": "Wed", "q_code": "<Q>", "r_code": "R"},
            "h": {"x_code": "Ex", "y_code": "Why"},
        }
    )
    text = parse(Explanation.from_json(named.to_json()).to_html()).text
    assert "_code" not in text
    assert "Wed, spouse absent" not in text
    assert all(part in text for part in ["Wed", spouse, "g = <Q>", "h = Ex"])


@pytest.mark.parametrize(
    ("words", "error", "cause"),
    [
        ({"model": 3}, TypeError, "model must be a string"),
        ({"features": ["a"]}, TypeError, "dict of words by column name"),
        ({"features": {"Idle": "x"}}, ValueError, "Did you mean 'idle'"),
        ({"features": {"idle": None}}, TypeError, "for 'idle' must be a string"),
        ({"features": {"idle": " "}}, ValueError, "blank"),
        ({"levels": ["idle"]}, TypeError, "levels must be a dict"),
        ({"levels": {"idle": "No"}}, TypeError, "words by level"),
        ({"levels": {"idle": {2: "x"}}}, ValueError, "no level 2. Its levels are"),
        ({"levels": {"<script>": {1: "x"}}}, ValueError, "continuous"),
        ({"levels": {"idle": {0: "1"}}}, ValueError, "both be called"),
    ],
)
def test_bad_words(explanation, words, error, cause):
    with pytest.raises(error, match=cause):
        explanation.relabel(**words)
