"""How numbers, levels and rules are written."""

import pytest

from hidimstat_ale._results import wording
from hidimstat_ale._results.metadata import Condition, DisplayNames
from hidimstat_ale._results.subsets import rule_text, short_rule


@pytest.mark.parametrize(
    ("value", "n_refits", "text"),
    [
        (1 / 21, 20, "p ≤ 0.048"),
        (2 / 21, 20, "p = 0.095"),
        (0.01, 99, "p ≤ 0.010"),
        (1 / 31, 30, "p ≤ 0.033"),
        (1.0, 20, "p = 1.0"),
    ],
)
def test_the_least_p_value_is_a_bound(value, n_refits, text):
    assert wording.quoted_p_value(value, n_refits) == text


def test_zero_has_no_sign():
    assert wording.two_decimals(-0.001) == "0.00"
    assert wording.percent(-0.001) == "0%"


@pytest.mark.parametrize(
    ("relation", "n_levels", "text"),
    [
        ("= M", 0, "sex = Men"),
        ("!= M or missing", 0, "sex != Men or missing"),
        ("in {F, M, MM}", 3, "sex in {M, Men, MM}"),
        ("= 1", 0, "sex = one"),
        ("> 1", 0, "sex > 1"),
    ],
)
def test_rules_use_the_users_words_for_levels(relation, n_levels, text):
    words = DisplayNames(levels={"sex": {"M": "Men", "F": "M", 1: "one"}})
    rule = (Condition("sex", relation, n_levels),)
    assert rule_text(rule, words) == short_rule(rule, words) == text
