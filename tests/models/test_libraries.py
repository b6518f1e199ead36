"""Every library's models give the same effects, or are refused, however they were stored."""

import pickle
import subprocess
import sys
from importlib import import_module
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from hidimstat_ale import ALE, Explanation

N = 300
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(N, 3)), columns=list("abc"))
Y = X["a"] + 0.3 * X["b"] + 0.1 * RNG.normal(size=N)
COUNTS = pd.Series(RNG.poisson(np.exp(X["a"] / 2) * RNG.gamma(2, size=N)))
GRADES = 1 + pd.qcut(X["a"] + RNG.normal(size=N), 3, labels=False).rename("grade")
DESIGN = X.assign(const=1.0)[["const", "a", "b", "c"]]
need = pytest.importorskip


def lightgbm(**options):
    return need("lightgbm").LGBMRegressor(n_estimators=5, verbose=-1, n_jobs=1, **options)


def xgboost(**options):
    return need("xgboost").XGBRegressor(n_estimators=5, max_depth=3, n_jobs=1, **options)


def catboost():
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return need("catboost").CatBoostRegressor(5, depth=2, **quiet)


def statsmodels():
    return need("statsmodels.api")


def ordered_model():
    return need("statsmodels.miscmodels.ordinal_model").OrderedModel


# Each is fitted on DESIGN, as a frame or as an array.
FITS = {
    "linear": lambda X: LinearRegression().fit(X, Y),
    "histogram": lambda X: HistGradientBoostingRegressor(max_iter=5).fit(X, Y),
    "lightgbm": lambda X: lightgbm().fit(X, Y),
    "lightgbm booster": lambda X: lightgbm().fit(X, Y).booster_,
    "xgboost": lambda X: xgboost().fit(X, Y),
    "xgboost booster": lambda X: xgboost().fit(X, Y).get_booster(),
    "catboost": lambda X: catboost().fit(X, Y),
    "pipeline of catboost": lambda X: make_pipeline(catboost()).fit(X, Y),
    "vote of catboost": lambda X: VotingRegressor([("one", catboost())]).fit(X, Y),
    "statsmodels": lambda X: statsmodels().OLS(Y, X).fit(),
    "statsmodels on arrays": lambda X: statsmodels().OLS(Y.to_numpy(), X).fit(),
    "statsmodels glm": lambda X: statsmodels().GLM(Y, X).fit(),
    "statsmodels counts": lambda X: statsmodels().NegativeBinomial(COUNTS, X).fit(disp=0),
    "statsmodels classes": lambda X: statsmodels().MNLogit(GRADES, X).fit(disp=0),
}


def stored(name, model, path):
    """Yield the model as it is, pickled, as its library loads it, and slimmed."""
    yield "fresh", model
    yield "pickled", pickle.loads(pickle.dumps(model))
    library, file = name.split()[0], str(path / "model.json")
    if library == "lightgbm":
        getattr(model, "booster_", model).save_model(file)
        yield "loaded", import_module(library).Booster(model_file=file)
    if library in ("xgboost", "catboost"):
        model.save_model(file)
        loaded = type(model)()
        loaded.load_model(file)
        yield "loaded", loaded
    if library == "statsmodels":
        model.save(file)
        yield "loaded", statsmodels().load(file)
        model.summary()
        model.save(file, remove_data=True)
        yield "slimmed", statsmodels().load(file)


def own_effects(name, model):
    """Call the model on the columns of its fit, with no help in matching them."""

    def predict(X):
        return model.predict(need("xgboost").DMatrix(X) if name == "xgboost booster" else X)

    return lambda X: ALE(predict).compute(X, 1).values


@pytest.mark.parametrize("name", FITS)
def test_a_fit_on_a_frame_finds_its_columns(name, tmp_path):
    fitted = FITS[name](DESIGN)
    expected = own_effects(name, fitted)(DESIGN)
    assert np.ptp(expected) > 0.3
    in_front = DESIGN.assign(w=1.0)[["w", *DESIGN]]
    for way, model in stored(name, fitted, tmp_path):
        for table, options in [
            (DESIGN, {}),
            (DESIGN[["const", "b", "a", "c"]], {}),
            (in_front, {}),
            (in_front, {"sample_weight": "w"}),
        ]:
            found = ALE(model).compute(table, "a", **options).values
            assert_allclose(found, expected, atol=1e-6, err_msg=way)
        with pytest.raises(ValueError, match="missing columns"):
            ALE(model).compute(in_front.drop(columns="b"), "a")


@pytest.mark.parametrize("name", FITS)
def test_a_fit_on_an_array_counts_its_columns(name, tmp_path):
    fitted = FITS[name](DESIGN.to_numpy())
    expected = own_effects(name, fitted)(DESIGN.to_numpy())
    in_front = DESIGN.assign(w=1.0)[["w", *DESIGN]]
    for way, model in stored(name, fitted, tmp_path):
        assert_allclose(ALE(model).compute(DESIGN, "a").values, expected, atol=1e-6, err_msg=way)
        if way == "slimmed" and name != "statsmodels on arrays":
            # With y as a Series, only the lost data told that the names "x1", ... were made up.
            with pytest.raises(ValueError, match="missing columns"):
                ALE(model).compute(in_front, "a", sample_weight="w")
            continue
        found = ALE(model).compute(in_front, "a", sample_weight="w").values
        assert_allclose(found, expected, atol=1e-6, err_msg=way)
        with pytest.raises(ValueError, match="5 columns, but the model was fitted on 4"):
            ALE(model).compute(in_front, "a")


def test_a_slimmed_fit_that_has_lost_its_names_is_refused():
    results = statsmodels().OLS(Y, DESIGN).fit()
    slope = np.linalg.lstsq(DESIGN, Y)[0][1]
    results.remove_data()
    for model in (results, results.predict):
        with pytest.raises(ValueError, match="Pass a function"):
            ALE(model).compute(DESIGN[["const", "b", "a", "c"]], "a")
    curve = ALE(results).compute(DESIGN.to_numpy(), 1)
    assert_allclose(curve.importance, slope * X["a"].std(ddof=0))


def test_statsmodels_without_its_original_table():
    results = statsmodels().OLS(Y, DESIGN).fit()
    expected = results.params["a"] * X["a"].std(ddof=0)
    del results.model.data.orig_exog
    assert_allclose(ALE(results).compute(DESIGN.iloc[:, ::-1], "a").importance, expected)


def test_a_model_that_statsmodels_has_not_fitted():
    with pytest.raises(TypeError, match=r"results of statsmodels' fit\(\)"):
        ALE(statsmodels().OLS(Y, X)).compute(X, "a")


def test_histogram_boosting_is_called_if_its_encoder_is_not_found(monkeypatch):
    table = X.assign(kind=pd.Categorical(RNG.choice(list("pqr"), N)))
    model = HistGradientBoostingRegressor(max_iter=5).fit(table, Y + (table["kind"] == "q"))
    expected = ALE(model).compute(table, "kind", engine="trees").values
    monkeypatch.setattr("hidimstat_ale._trees.readers.OrdinalEncoder", SimpleImputer)
    with pytest.raises(ValueError, match="could not be read"):
        ALE(model).compute(table, "kind", engine="trees")
    assert_allclose(ALE(model).compute(table, "kind").values, expected)


def test_importing_the_package_loads_no_library_of_models():
    script = (
        "import sys, hidimstat_ale; hidimstat_ale.ALE(lambda X: X[:, 0]).explain([[0], [1]]);"
        "print({'xgboost', 'lightgbm', 'catboost', 'statsmodels'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


# The model's code for missing

AGES = X.assign(a=np.where(np.arange(N) % 10, RNG.integers(20, 80, N), np.nan))
BY_AGE = AGES["a"].fillna(120) / 20 + X["b"]


def after_columns(model):
    return make_pipeline(make_column_transformer(("passthrough", ["b", "a"])), model)


CODED = {
    "xgboost": (-999, lambda code: xgboost(missing=code)),
    "xgboost, zero": (0, lambda code: xgboost(missing=code)),
    "pipeline": (999, lambda code: after_columns(xgboost(missing=code))),
    "imputer": (-1, lambda code: make_pipeline(SimpleImputer(missing_values=code), xgboost())),
}


@pytest.mark.parametrize("engine", ["predict", "trees"])
@pytest.mark.parametrize("name", CODED)
def test_a_code_for_missing_is_as_nan(name, engine):
    code, make = CODED[name]
    coded = AGES.fillna(code)
    options = {"engine": engine, "interactions": [("a", "b")]}
    expected = ALE(make(np.nan).fit(AGES, BY_AGE)).explain(AGES, **options)
    found = ALE(make(code).fit(coded, BY_AGE)).explain(coded, **options)
    found = Explanation.from_json(found.to_json())
    assert (found.engine, found["a"].n_missing) == (engine, N // 10)
    assert_allclose(found["a"].grid, expected["a"].grid)
    assert_allclose(found["a"].missing_effect, expected["a"].missing_effect, atol=1e-5)
    for key in ("a", "b", ("a", "b")):
        assert_allclose(found[key].values, expected[key].values, atol=1e-5)
    assert_allclose(found.contributions(coded), expected.contributions(AGES), atol=1e-5)


def test_a_scorecard_knows_the_code_for_missing():
    coded = AGES.fillna(-999)
    expected = ALE(xgboost().fit(AGES, BY_AGE)).distill(AGES).predict(AGES)
    found = ALE(xgboost(missing=-999).fit(coded, BY_AGE)).distill(coded).predict(coded)
    assert_allclose(found, expected, atol=1e-5)


def test_zero_as_missing_leaves_a_flag_its_levels():
    coded = AGES.fillna(0).assign(c=(X["c"] > 0) * 1)
    ale = ALE(lightgbm(zero_as_missing=True).fit(coded, BY_AGE + coded["c"]))
    assert ale.compute(coded, "a").n_missing == N // 10
    assert ale.compute(coded, "c").grid.tolist() == [0, 1]


def test_a_code_after_an_encoder_is_not_one_of_the_table():
    levels = pd.DataFrame({"a": np.arange(N) % 3 - 1})
    model = make_pipeline(OrdinalEncoder(), xgboost(missing=-1)).fit(levels, levels["a"])
    assert ALE(model).compute(levels, "a").grid.tolist() == [-1, 0, 1]


# What statsmodels declares


@pytest.mark.parametrize("term", ["C(store)", "C( store, Sum)", "C(Q('store'))"])
def test_levels_that_a_formula_declares(term):
    table = X.assign(store=np.arange(N) % 40, day=RNG.integers(30, size=N))
    effects = RNG.normal(size=40)
    table["y"] = effects[table["store"]] + X["a"]
    results = statsmodels().OLS.from_formula(f"y ~ a + {term} + C(day // 10)", table).fit()
    curve = ALE(results).compute(table, "store")
    assert sorted(curve.grid) == list(range(40))
    expected = effects[curve.grid] - effects[table["store"]].mean()
    assert_allclose(curve.values[:, 0], expected, atol=1e-9)
    assert ALE(results).compute(table, "day").kind == "continuous"


WORDS = ["fair", "good", "great"]


@pytest.mark.parametrize(
    ("is_ordered", "has_formula", "labels"),
    [
        *product([False, True], [False, True], [[1, 2, 3]]),
        (False, False, WORDS),
        (True, False, WORDS),
        (True, True, WORDS),  # MNLogit's formula takes only numbers
    ],
)
def test_grades_name_the_outputs(is_ordered, has_formula, labels):
    kind = ordered_model() if is_ordered else statsmodels().MNLogit
    grades = GRADES.map(dict(enumerate(labels, start=1)))
    if isinstance(labels[0], str):
        grades = grades.astype(pd.CategoricalDtype(labels, ordered=True))
    table = X.assign(grade=grades)
    design = kind.from_formula("grade ~ a + b + c", table) if has_formula else kind(grades, X)
    results = design.fit(method="bfgs", disp=0)
    by_position = ALE(lambda X: np.asarray(results.predict(X))).compute(X, "a").values

    curve = ALE(results).compute(X, "a")
    assert curve.outputs == tuple(labels)
    assert_allclose(curve.values, by_position)
    best = ALE(results).explain(X, ["a"], target=labels[2], y=grades, observed=True)
    assert_allclose(best["a"].values, by_position[:, [2]])
    assert f"P({labels[2]})" in " ".join(best.findings()["message"])
    observed = best["a"].observed
    assert_allclose(np.average(observed["observed"], weights=observed["weight"]), 1 / 3)
