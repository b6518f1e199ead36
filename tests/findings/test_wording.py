"""How numbers are written."""

import pytest

from hidimstat_ale import _text


@pytest.mark.parametrize(
    ("value", "n_refits", "text"),
    [
        (1 / 21, 20, "≤ 0.048"),
        (2 / 21, 20, "0.095"),
        (0.01, 99, "≤ 0.010"),
        (1 / 31, 30, "≤ 0.033"),
        (1.0, 20, "1.0"),
    ],
)
def test_the_least_p_value_is_a_bound(value, n_refits, text):
    assert _text.p_value(value, n_refits) == text


def test_zero_has_no_sign():
    assert _text.two_decimals(-0.001) == "0.00"
    assert _text.percent(-0.001) == "0%"
