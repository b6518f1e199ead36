"""The recipes of the manual's page on other models run, and give the known slopes."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

PAGE = Path(__file__).parents[2] / "docs" / "other_models.md"


def run(title, library="numpy"):
    pytest.importorskip(library)
    if not PAGE.exists():
        pytest.skip("the manual is not here")
    shared, *sections = PAGE.read_text(encoding="utf-8").split("\n### ")
    (section,) = (text for text in sections if text.startswith(title))
    names = {}
    for code in re.findall(r"```python\n(.*?)```", shared + section, re.DOTALL):
        exec(code, names)
    return names


def slopes(curve):
    return np.diff(curve.values[:, 0]) / np.diff(curve.grid)


def test_native_boosters():
    names = run("Native boosters", "xgboost")
    assert_allclose(names["curve"].importance, 2, rtol=0.1)
    assert_allclose(names["first_rounds"].importance, 2 * (1 - 0.7**2), rtol=0.2)


def test_statsmodels():
    names = run("statsmodels", "statsmodels")
    curve, policies = names["curve"], names["policies"]
    assert_allclose(slopes(curve), names["results"].params["a"])
    means = np.average(curve.observed[["observed", "predicted"]], 0, curve.observed["weight"])
    assert_allclose(means, policies["claims"].sum() / policies["years"].sum(), rtol=1e-6)
    assert_allclose(names["counts"].mean_prediction, policies["claims"].mean(), rtol=1e-6)


def test_offset():
    names = run("A model with an offset", "lightgbm")
    claims, years = names["claims"], names["years"]
    for curve, mean in [("rates", claims.sum() / years.sum()), ("counts", claims.mean())]:
        observed = names[curve].observed
        means = np.average(observed[["observed", "predicted"]], 0, observed["weight"])
        assert_allclose(means, mean, rtol=0.01)
        assert_allclose(np.exp(np.ptp(names[curve].values)), 2, rtol=0.1)


def test_pytorch():
    names = run("PyTorch", "torch")
    assert_allclose(slopes(names["curve"]), names["network"][1].weight[0, 0].item(), atol=1e-4)


@pytest.mark.filterwarnings("ignore:__array__ implementation")  # Keras's own, on PyTorch
def test_keras(capsys):
    names = run("Keras", "keras")
    assert_allclose(slopes(names["curve"]), names["network"].get_weights()[0][0, 0], atol=1e-4)
    assert not capsys.readouterr().out


def test_survival():
    names = run("Survival", "lifelines")
    assert_allclose(slopes(names["curve"]), names["cox"].params_["a"])
    assert names["survival"].details.context.output_names == ("0.5", "2.0")


def test_scaler():
    names = run("A scaler")
    assert_allclose(
        slopes(names["curve"]), names["regression"].coef_[0] / names["scaler"].scale_[0]
    )


def test_sequences():
    assert_allclose(slopes(run("Sequences")["curve"]), 0.6)
