"""Explanations as JSON."""

import datetime
import json
import os
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import DATA
from numpy.testing import assert_allclose

from hidimstat_ale import ALE, Explanation
from hidimstat_ale._results.metadata import DisplayNames
from hidimstat_ale._results.rules import rule_text

VERSION_1 = DATA / "explanation_v1.json"
OLDER = sorted(path.name for path in DATA.glob("explanation_v[234]*.json"))
REWRITTEN = {"format_version", "shape"}  # which is read off the curve
REWRITTEN |= {"n_searched"}  # a detail of the sample that n_sampled describes
REWRITTEN |= {"relation", "n_levels"}  # which the keys of regions still show
REWRITTEN |= {"why_no_band", "n_straddling", "refits_resemble_model"}  # now one reason
REWRITTEN |= {"remedy"}  # a line of code to paste, for ties that are now kept by default
COLUMNS = {
    "float32": np.linspace(0, 1, 24, dtype="float32"),
    "huge": np.arange(24, dtype="uint64") * 10**16 + np.uint64(2**63 - 10**17 + 1),
    "flag": [True, False] * 12,
    "text": ["1", "True", None] * 8,
    "mixed": pd.Series([1, "1", 2.5] * 8, dtype=object),
    "date": pd.date_range("2020-01-01", periods=24),
    "zoned": pd.date_range("2020-03-20", periods=24, tz="Europe/Paris"),
    "duration": pd.to_timedelta(np.arange(24), unit="h"),
    "interval": pd.cut(np.arange(24), [-np.inf, 5, 9, np.inf]),
    "period": pd.period_range("2020-01", periods=3, freq="M").repeat(8),
    "clock": [datetime.time(9), datetime.time(17, 30)] * 12,
    "pair": [(1, "a"), (2, "b")] * 12,
    "graded": pd.Categorical([Decimal("1.5"), Decimal(2)] * 12, ordered=True),
}


def refuse(constant):
    raise AssertionError(f"{constant} is not strict JSON")


def explain(columns, **options):
    X = pd.DataFrame({"x": np.arange(24.0), **columns})
    return ALE(lambda X: np.c_[X["x"] * X.notna().sum(axis=1), X["x"] ** 2], tied="ignore").explain(
        X, **options
    )


@pytest.mark.parametrize("name", COLUMNS)
def test_types_survive(name):
    saved = explain({name: COLUMNS[name]}, by=name, pdp=True)
    json.loads(saved.to_json(), parse_constant=refuse)
    loaded = Explanation.from_json(saved.to_json())
    assert loaded[name].grid.dtype == saved[name].grid.dtype
    assert list(map(repr, loaded[name].grid)) == list(map(repr, saved[name].grid))
    assert list(map(repr, loaded["x"].groups)) == list(map(repr, saved["x"].groups))
    pd.testing.assert_frame_equal(loaded.to_frame(), saved.to_frame(), check_exact=True)
    assert loaded.to_json() == saved.to_json()


def test_loaded_gives_the_same_tables_figures_and_report(tmp_path):
    saved = explain({name: COLUMNS[name] for name in ("text", "zoned", "duration")} | {"c": 1})
    assert saved.to_json(tmp_path / "saved.json") is None
    for source in (tmp_path / "saved.json", str(tmp_path / "saved.json")):
        loaded = Explanation.from_json(source)
        pd.testing.assert_frame_equal(loaded.importance(), saved.importance())
        pd.testing.assert_frame_equal(loaded.interactions(), saved.interactions())
    assert loaded.to_html() == saved.to_html()


def test_version_1_opens_whole():
    """It holds f = 2x + 3 flag + x flag, on x = 0..39 with every fourth row flagged."""
    loaded = Explanation.from_json(VERSION_1)
    assert_allclose(loaded["flag"].values[:, 0], np.array([-0.25, 0.75]) * 22.5)
    assert loaded["flag"].grid.dtype == bool
    assert loaded["day"].grid[0] == np.datetime64("2024-01-02")
    assert str(loaded["zoned"].grid[0].tz) == "Europe/Paris"
    assert loaded["city"].n_missing == 10
    assert_allclose(np.diff(loaded["x"].groups[True].values[:, 0]), 3 * np.diff(loaded["x"].grid))
    assert loaded["x"].pdp is not None
    assert loaded["x", "flag"].strength > 0
    assert list(loaded.skipped) == ["same"]
    assert "<svg" in loaded.to_html()


def assert_holds(now, released):
    """Every released key is there, with its value. Others may have been added."""
    assert type(now) is type(released)
    if isinstance(released, dict):
        for key in released.keys() - REWRITTEN:
            assert_holds(now[key], released[key])
    elif isinstance(released, list):
        for entry, part in zip(now, released, strict=True):
            assert_holds(entry, part)
    else:
        assert now == released


@pytest.mark.parametrize("name", OLDER)
def test_older_versions_open_whole(name):
    """These files use every key, and so pin the names and types of the saved fields."""
    loaded = Explanation.from_json(DATA / name)
    released = json.loads((DATA / name).read_text())
    assert_holds(json.loads(loaded.to_json()), released)
    assert loaded.summary()["feature"].tolist() == list(loaded)
    assert "effect" in set(loaded.findings()["kind"])
    for curve in (loaded[name] for name in loaded):
        assert [rule_text(rule, DisplayNames()) for rule in curve.details.rules] == list(
            curve.regions or {}
        )


def test_a_rule_of_version_3_keeps_a_level_whose_name_holds_another():
    page = Explanation.from_json(DATA / "explanation_v3_ties.json").to_html()
    assert "Wed, Married, spouse absent" in page


@pytest.mark.parametrize(("name", "cause"), [("folds", "of the clusters"), ("refit", "resemble")])
def test_a_band_of_version_3_that_does_not_hold_is_kept_and_marked(name, cause):
    curve = Explanation.from_json(DATA / f"explanation_v3_{name}.json")["debt"]
    assert (curve.lower < curve.upper).all()
    assert cause in repr(curve)


def records(saved):
    """Yield each JSON object that stands for a dataclass, with its keys."""
    if isinstance(saved, dict) and "dtype" not in saved:
        yield tuple(saved), saved
        saved = list(saved.values())
    if isinstance(saved, list):
        for part in saved:
            yield from records(part)


def test_version_2_needs_every_key():
    saved = json.loads((DATA / "explanation_v2_outputs.json").read_text())
    one_of_each_kind = dict(records(saved))
    assert len(one_of_each_kind) == 14
    for keys, record in one_of_each_kind.items():
        for key in set(keys) - REWRITTEN:
            value = record.pop(key)
            with pytest.raises(ValueError, match=f"damaged: '{key}' is missing"):
                Explanation.from_json(json.dumps(saved))
            record[key] = value


def test_version_2_means_what_it_meant():
    """It holds log f = x * flag / 100 + 2 * (age < 21) + a term of city, on 200 rows."""
    loaded = Explanation.from_json(DATA / "explanation_v2.json")
    assert_allclose(np.exp(loaded["city"].values[:, 0]), [1, 2, 0.5])
    flagged = loaded["x"].regions["flag = True"]
    assert_allclose(np.diff(flagged.values[:, 0]), np.diff(flagged.grid) / 100)
    assert loaded["x"].observed["weight"].sum() == 300
    assert loaded["x", "flag"].lower is not None
    assert loaded["x"].p_value is not None
    assert {"effect"} <= set(loaded.findings()["kind"])
    assert "Age in years" in loaded.to_html()


def test_a_suffix_in_capitals_and_a_huge_dtype(tmp_path):
    text = explain({}).to_json()
    (tmp_path / "review.JSON").write_text(text)
    assert Explanation.from_json(str(tmp_path / "review.JSON")).to_json() == text
    with pytest.raises(ValueError, match="damaged"):
        Explanation.from_json(text.replace('"float64"', '"S2000000000"'))


def test_newer_version_is_refused():
    with pytest.raises(ValueError, match=r"format_version 5.*Upgrade"):
        Explanation.from_json('{"format_version": 5}')


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved.pop("format_version"),
        lambda saved: saved.update(format_version="1"),
        lambda saved: saved.update(curves=[]),
        lambda saved: saved.update(n_rows="many"),
        lambda saved: saved.update(settings=[]),
        lambda saved: saved["curves"][0].pop("grid"),
        lambda saved: saved["curves"][0].update(kind="other"),
        lambda saved: saved["curves"][0].update(lower=None),
        lambda saved: saved["curves"][0]["values"]["values"].pop(),
        lambda saved: saved["curves"][0]["values"]["values"].__setitem__(0, [None]),
        lambda saved: saved["curves"][0]["values"]["values"].__setitem__(0, [float("nan")]),
        lambda saved: saved["surfaces"][0]["counts"]["values"].pop(),
        lambda saved: saved["surfaces"][0]["features"].pop(),
    ],
)
@pytest.mark.parametrize("version", [1, 2, 3])
def test_damage_is_refused(damage, version):
    saved = json.loads((DATA / f"explanation_v{version}.json").read_text())
    damage(saved)
    with pytest.raises(ValueError, match="damaged"):
        Explanation.from_json(json.dumps(saved))


@pytest.mark.parametrize("version", [2, 3])
def test_an_empty_list_of_output_names_is_refused(version):
    saved = json.loads((DATA / f"explanation_v{version}.json").read_text())
    saved["context"]["output_names"] = []
    with pytest.raises(ValueError, match="damaged"):
        Explanation.from_json(json.dumps(saved))


def test_version_3_opens_whole_and_means_what_it_meant():
    """It holds three folds of a linear model of 2 * x + 1 where city is "b", with dummies."""
    path = DATA / "explanation_v3.json"
    loaded = Explanation.from_json(path)
    assert_holds(json.loads(loaded.to_json()), json.loads(path.read_text()))
    rows = pd.DataFrame({"x": [0, 1], "city_a": [1, 0], "city_b": [0, 1], "city_c": 0})
    terms = loaded.contributions(rows)
    assert_allclose(terms[["x", "city"]].diff().iloc[1], [2, 1], atol=0.1)
    assert loaded.directions({"x": "increasing"})["holds"].all()
    assert len(loaded["x"].folds) == 3
    assert "Bee" in loaded.to_html()


@pytest.mark.parametrize("text", ["", "[]", "null", '{"format_version": 1, "cur', b"\x80\x04\x95"])
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="not a saved Explanation"):
        Explanation.from_json(text)


@pytest.mark.parametrize("method", ["to_json", "to_html"])
def test_failed_write_leaves_the_file_whole(tmp_path, monkeypatch, method):
    target, save = tmp_path / "old", getattr(explain({}), method)
    target.write_text("precious")

    def full_disk(path, text, **_):
        path.write_bytes(text[:9].encode())
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_text", full_disk)
    with pytest.raises(OSError, match="No space"):
        save(target)
    assert target.read_text() == "precious"
    assert os.listdir(tmp_path) == ["old"]
    with pytest.raises(FileNotFoundError, match="folder"):
        save(tmp_path / "nowhere" / "new")


@pytest.mark.parametrize("name", ["explanation_v3.json", "explanation_v3_folds.json"])
@pytest.mark.parametrize("part", [lambda saved: saved["context"], lambda saved: saved["curves"][0]])
def test_a_file_without_its_folds_is_refused(name, part):
    saved = json.loads((DATA / name).read_text())
    part(saved)["folds"] = None
    with pytest.raises(ValueError, match="damaged"):
        Explanation.from_json(json.dumps(saved))


def test_version_4_means_what_it_meant():
    """It holds f = age / 10 + age2 / 100 * (1 + city_b) + hour_sin, with six hours to a cycle."""
    loaded = Explanation.from_json(DATA / "explanation_v4.json")
    assert set(loaded) == {"age", "city", "hour"}
    assert loaded["city_b"] is loaded["city"]
    assert_allclose(
        np.diff(loaded["hour"].values[:, 0]), np.diff(np.sin(np.arange(6) * np.pi / 3)), atol=1e-9
    )
    assert loaded.directions({"age2": "increasing"})["holds"].all()
    assert "age (with age2)" in loaded.to_html()
