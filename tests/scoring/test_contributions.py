"""Each row's terms, on models whose terms are known."""

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, as_pandas
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from hidimstat_ale import ALE, Explanation


@pytest.fixture
def X(rng):
    X = pd.DataFrame({"a": rng.exponential(size=300), "b": rng.normal(size=300)})
    X["city"] = rng.choice(["x", "y", "z"], 300)
    X["day"] = pd.date_range("2024-01-01", periods=300, tz="Europe/Paris")[rng.permutation(300)]
    X.loc[:29, ["a", "city"]] = None
    return X.set_index(X.index + 1000)


def additive(X):
    X = as_pandas(X)
    days = (X["day"] - pd.Timestamp("2024-01-01", tz="UTC")).dt.total_seconds() / 86_400
    city = X["city"].map({"x": 0.1, "y": -0.4, "z": 1}).astype(float).fillna(2)
    return np.exp(X["a"].fillna(-3) / 2 - X["b"] + city + days / 100).to_numpy()


@pytest.mark.parametrize(
    "options", [{}, {"reference": {"a": 1, "city": "y"}, "sample_weight": np.arange(300) % 3 + 0.5}]
)
def test_an_additive_model_leaves_no_remainder(X, make_frame, options):
    saved = ALE(additive).explain(make_frame(X), link="log", **options).to_json()
    terms = Explanation.from_json(saved).contributions(make_frame(X), additive(X))
    assert_allclose(terms["remainder"], 0, atol=1e-9)
    assert_allclose(terms.sum(axis=1), np.log(additive(X)))
    assert_allclose(np.diff(terms["b"]), -np.diff(X["b"]), atol=1e-9)


def test_surfaces_take_their_part(X):
    X = X.dropna()
    review = ALE(lambda X: X["a"] * X["b"]).explain(X, ["a", "b"])
    terms = review.contributions(X, X["a"] * X["b"])
    assert list(terms) == [*review, "a × b", "baseline", "remainder"]
    assert terms.index.equals(X.index)
    assert_allclose(1 - terms["remainder"].var() / (X["a"] * X["b"]).var(), review.r2_pairs)


def test_new_rows(X):
    review = ALE(additive).explain(X, link="log", interactions=None)
    new = X.iloc[[50, 50, 50]].assign(
        a=[X["a"].max(), 1e9, np.nan], b=[0, 0, np.nan], city=["x", "x", "new"]
    )
    with pytest.warns(UserWarning, match="'b' has a missing value.*'city' has 'new'"):
        terms = review.contributions(new[new.columns[::-1]])
    assert terms["a"].tolist()[1:] == [terms["a"].iloc[0], review["a"].missing_effect[0]]
    assert terms[["b", "city"]].isna().sum().tolist() == [1, 1]


@pytest.mark.parametrize("target", [None, "no"])
def test_probabilities_of_all_classes_are_taken(rng, target):
    X = rng.normal(size=(100, 2))
    model = LogisticRegression().fit(X, np.where(X[:, 0] > 0, "yes", "no"))
    review = ALE(model).explain(X, link="logit", target=target)
    assert_allclose(review.contributions(X, model.predict_proba(X))["remainder"], 0, atol=1e-9)
    with pytest.warns(UserWarning, match="the other class"):
        review.contributions(X, model.predict_proba(X)[:, 0 if target is None else 1])
    with pytest.raises(TypeError, match="must be numbers"):
        review.contributions(X, model.predict(X))


def test_tied_columns_are_read_as_their_feature(X):
    def model(X):
        return X["b"] + 2 * X["city_x"] - X["city_y"]

    table = pd.get_dummies(X.dropna()[["b", "city"]], dtype=float)
    review = ALE(model, tied="auto").explain(table, interactions=None)
    terms = review.contributions(table, model(table))
    assert set(terms) == {"b", "city", "baseline", "remainder"}
    assert_allclose(terms["remainder"], 0, atol=1e-9)


def test_shares_are_said_to_overlap(rng):
    X = rng.dirichlet([2, 2, 2], 100)
    review = ALE(lambda X: X[:, 0], shares=["X0", "X1", "X2"]).explain(X, interactions=None)
    with pytest.warns(UserWarning, match="overlap"):
        review.contributions(X)


def test_an_older_file_warns_of_its_window():
    review = Explanation.from_json(DATA / "explanation_v2.json")
    X = pd.DataFrame({name: review[name].grid[:2] for name in review})
    with pytest.warns(UserWarning, match="only the window"):
        terms = review.contributions(X)
    assert_allclose(terms["x"], review["x"].values[:2, 0])


def test_the_figure_always_shows_the_remainder(X):
    review = ALE(additive).explain(X, link="log")
    predictions = additive(X) * np.e
    ax = review.plot_contributions(X, predictions, row=40, n_terms=2)
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names[2:] == ["8 other terms", "remainder"]
    assert_allclose(ax.patches[-1].get_width(), 1)
    total = sum(bar.get_width() for bar in ax.patches)
    assert_allclose(total + review.contributions(X)["baseline"].iloc[0], np.log(predictions[40]))
    assert review.plot_contributions(X).texts[-1].get_text() == "unknown"


def test_bad_input(X):
    review = ALE(lambda X: np.column_stack([X["b"], X["b"] ** 2])).explain(X, ["b"])
    cases = {
        "target=": lambda: review.contributions(X),
        "lacks the column 'b'": lambda: review.contributions(X[["a"]], target=1),
        "300 rows like X": lambda: review.contributions(X, [1, 2], target=1),
        "another order": lambda: review.contributions(X, X["b"].sort_values(), target=1),
        "held numbers": lambda: review.contributions(X.assign(b="text"), target=1),
        "a position in X": lambda: review.plot_contributions(X, row=1000, target=1),
    }
    for message, call in cases.items():
        with pytest.raises(ValueError, match=message):
            call()


def credit(rng):
    limit = np.exp(rng.normal(10, 1.5, 2000))
    X = pd.DataFrame({"used": limit * rng.uniform(0, 1, 2000), "limit": limit})
    return X.assign(other=rng.normal(size=2000), ratio=X["used"] / X["limit"])


def test_terms_beyond_the_models_range_are_not_passed_off_as_reasons(rng):
    X = credit(rng)
    review = ALE(lambda X: X["ratio"] + np.log(X["used"] * X["limit"]) / 100).explain(X)
    with pytest.warns(UserWarning, match=r"'limit'.* span more than any two predictions"):
        review.contributions(X)


def test_a_pair_that_we_chose_is_skipped_if_the_link_fails_there(rng):
    X = credit(rng)
    ale = ALE(lambda X: expit(8 * X["ratio"] + np.log(X["used"] * X["limit"]) / 100 + X["other"]))
    review = ale.explain(X, link="logit")
    assert "not finite" in review.skipped["limit × other"]
    assert "ratio (with used)" in review.to_html(expected={"ratio": "increasing"})
    with pytest.raises(ValueError, match="link='logit' needs"):
        ale.explain(X, link="logit", interactions=[("limit", "other")])
