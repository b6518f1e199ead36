"""Programs written against a release keep working, and get the same numbers."""

import inspect
import json

import numpy as np
import pytest
import released
from helpers import DATA
from numpy.testing import assert_allclose

RECORDED = {file: json.loads((DATA / file).read_text()) for file in released.RELEASES}
NEW_DEFAULTS = {  # each has its step in docs/upgrading.md
    ("method", "'predict'"): "'auto'",
    ("tied", "'warn'"): "'auto'",
    ("weight_type", "'auto'"): "'relative'",
}
SIGNATURES = [
    pytest.param(name, before, id=f"{file} {name}")
    for file, record in RECORDED.items()
    for name, before in record["signatures"].items()
]
RESULTS = [
    pytest.param(case, RECORDED[file]["results"][name], id=name)
    for file, cases in released.RELEASES.items()
    for name, case in cases.items()
]


@pytest.mark.parametrize(("name", "before"), SIGNATURES)
def test_signature_still_takes_every_released_call(name, before):
    now = released.signatures()[name]
    before = [
        [key, kind, NEW_DEFAULTS.get((key, default), default)] for key, kind, default in before
    ]
    positional = [parameter for parameter in before if parameter[1].startswith("POSITIONAL")]
    assert now[: len(positional)] == positional
    assert all(parameter in now for parameter in before)
    added = [parameter for parameter in now if parameter not in before]
    assert all(default != repr(inspect.Parameter.empty) for _, _, default in added)


@pytest.mark.parametrize(("case", "before"), RESULTS)
def test_result_is_the_released_one(case, before):
    for part, actual in released.numbers(case()).items():
        expected = before[part]
        if part == "columns":
            assert set(actual) <= set(expected) or set(expected) <= set(actual)
        elif np.asarray(expected).dtype.kind == "U":
            assert actual == expected, part
        else:
            actual, expected = np.array(actual, float), np.array(expected, float)  # None is NaN
            assert actual.shape == expected.shape, part
            tolerance = 1e-8 if part in ("lower", "upper") else 1e-11  # SciPy's quantiles of t
            assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, err_msg=part)
