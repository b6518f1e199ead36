"""The saved form of a record follows from its fields alone."""

from dataclasses import dataclass, field

import numpy as np
import pytest

from hidimstat_ale._results.codecs import Decoder, NotSaved, encode
from hidimstat_ale._types import Array

DECODER = Decoder(required={}, supplied={"unit": "kg"})


@dataclass
class Earlier:
    unit: NotSaved[str]
    size: float


@dataclass
class Later(Earlier):
    ends: tuple[int, str | None] | None = None
    weights: dict[str, Array] = field(default_factory=dict)


def test_each_field_is_a_key():
    saved = encode(Later("g", np.float32(2), (1, None), {"a": np.arange(2.0)}), Later)
    weights = [["a", {"dtype": "float64", "values": [0, 1]}]]
    assert saved == {"size": 2, "ends": [1, None], "weights": weights}
    loaded = DECODER.decode(saved, Later)
    assert (loaded.unit, loaded.size, loaded.ends) == ("kg", 2, (1, None))
    assert loaded.weights["a"].tolist() == [0, 1]


def test_an_older_file_gives_new_fields_their_defaults():
    assert DECODER.decode(encode(Earlier("g", 2), Earlier), Later) == Later("kg", 2, None, {})


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ({"size": None}, "found None in place of float"),
        ({"size": True}, "found True in place of float"),
        ({"size": 2, "ends": [1.5, "a"]}, "found 1.5 in place of int"),
        ({"size": 2, "ends": [1]}, "found 1 entries in place of 2"),
        ({"size": 2, "weights": {}}, "found {} in place of list"),
    ],
)
def test_another_type_is_refused(saved, message):
    with pytest.raises(ValueError, match=message):
        DECODER.decode(saved, Later)


def test_a_hint_without_a_saved_form_is_named():
    with pytest.raises(TypeError, match=r"no saved form for set\[int\]"):
        encode({1}, set[int])
