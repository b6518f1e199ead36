"""Programs written against the first release keep working, and get the same numbers."""

import inspect
import json

import numpy as np
import pytest
import released
from helpers import DATA
from numpy.testing import assert_allclose

RECORDED = json.loads((DATA / "released.json").read_text())


@pytest.mark.parametrize("name", RECORDED["signatures"])
def test_signature_still_takes_every_released_call(name):
    before, now = RECORDED["signatures"][name], released.signatures()[name]
    positional = [parameter for parameter in before if parameter[1].startswith("POSITIONAL")]
    assert now[: len(positional)] == positional
    assert all(parameter in now for parameter in before)
    added = [parameter for parameter in now if parameter not in before]
    assert all(default != repr(inspect.Parameter.empty) for _, _, default in added)


@pytest.mark.parametrize("name", RECORDED["results"])
def test_result_is_the_released_one(name):
    before, now = RECORDED["results"][name], released.numbers(released.CASES[name]())
    assert now.keys() == before.keys()
    for part, expected in before.items():
        if np.asarray(expected).dtype.kind == "U":
            assert now[part] == expected, part
        else:
            assert np.shape(now[part]) == np.shape(expected), part
            assert_allclose(now[part], expected, rtol=1e-12, atol=1e-12, err_msg=part)
