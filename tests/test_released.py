"""Programs written against a release keep working, and get the same numbers."""

import inspect
import json

import numpy as np
import pytest
import released
from helpers import DATA
from numpy.testing import assert_allclose

FILES = {"6377262": "released.json", "3f431c5": "released_3f431c5.json"}
RECORDED = {commit: json.loads((DATA / name).read_text()) for commit, name in FILES.items()}
CASES = released.CASES | released.SECOND_CASES


def recorded(section):
    return [
        pytest.param(name, before, id=f"{commit} {name}")
        for commit, record in RECORDED.items()
        for name, before in record[section].items()
    ]


@pytest.mark.parametrize(("name", "before"), recorded("signatures"))
def test_signature_still_takes_every_released_call(name, before):
    now = released.signatures()[name]
    positional = [parameter for parameter in before if parameter[1].startswith("POSITIONAL")]
    assert now[: len(positional)] == positional
    assert all(parameter in now for parameter in before)
    added = [parameter for parameter in now if parameter not in before]
    assert all(default != repr(inspect.Parameter.empty) for _, _, default in added)


@pytest.mark.filterwarnings("ignore:Tied columns")  # one case has a column beside its square
@pytest.mark.parametrize(("name", "before"), recorded("results"))
def test_result_is_the_released_one(name, before):
    if released.correction_file(name).exists():
        correction = json.loads(released.correction_file(name).read_text())
        kept = {part: before[part] for part in before if part not in correction["gone"]}
        before = kept | correction["parts"]
    now = released.numbers(CASES[name]())
    assert now.keys() == before.keys()
    for part, expected in before.items():
        if np.asarray(expected).dtype.kind == "U":
            assert now[part] == expected, part
        else:
            actual, expected = np.array(now[part], float), np.array(expected, float)  # None is NaN
            assert actual.shape == expected.shape, part
            # Old SciPy gives quantiles of t to about 8 digits.
            is_t_bound = name.startswith("observed") and part in ("lower", "upper")
            tolerance = 1e-8 if is_t_bound else 1e-12
            assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, err_msg=part)
