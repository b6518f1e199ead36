"""The tables that both reports have: the numbers of a panel, and the means of the response."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from hidimstat_ale import _text
from hidimstat_ale._panels import Panel
from hidimstat_ale._reading import names
from hidimstat_ale._report.page import Cell, Table
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._results.metadata import ObservedMeans
from hidimstat_ale._types import Array

_MOST_POINTS = 21  # of a continuous feature
_LISTED_ROLES = ["effect", "region", "observed", "predicted"]


# The numbers of a panel


def numbers(panel: Panel, *, intervals: bool, counts: bool = True) -> Table:
    """Pivot a panel: a row for each value of the feature, and a column for each of its lines."""
    marks = panel.marks[panel.marks["role"].isin(_LISTED_ROLES)]
    points = marks.drop_duplicates("x").sort_values("x")  # a missing value is last
    known = np.flatnonzero(points["x"].notna())
    if not panel.scale.places and len(known) > _MOST_POINTS:
        kept = np.linspace(0, len(known) - 1, _MOST_POINTS).round().astype(int)
        points = points.iloc[[*kept, *range(len(known), len(points))]]
    x = points["x"].to_numpy()

    lines = dict(list(marks.groupby(["series", "role"], sort=False)))
    values = np.array(
        [
            [_read(panel, line, name, x) for name in ("y", "lower", "upper")]
            for line in lines.values()
        ]
    )  # (lines, 3, points)
    if not intervals:
        values[:, 1:] = np.nan
    written = np.reshape(_entries(panel, values.reshape(-1, len(x))), values.shape)

    header, columns = [panel.scale.label], [_names(panel, points)]
    for (series, role), (_, lower, upper), texts in zip(lines, values, written, strict=True):
        is_mean = role in ("observed", "predicted")
        header.append(", ".join(filter(None, [series, role * is_mean])) or panel.label)
        columns.append(texts[0].tolist())
        has_width = upper > lower
        if has_width.any():
            header.append("interval")
            spans = [f"{low} to {high}" for low, high in texts[1:].T]
            columns.append(np.where(has_width, spans, "").tolist())
    caption = "" if panel.label in header else f"{panel.label}."
    if counts:
        header.append(panel.scale.amount)
        columns.append(_counts(next(iter(lines.values())), x))
        if not panel.scale.places and panel.baseline is not None:
            caption += f" {panel.scale.amount.capitalize()}: from the value above to this one."
    return Table(header, list(zip(*columns, strict=True)), caption.strip())


def _read(panel: Panel, line: pd.DataFrame, name: str, x: Array) -> Array:
    """Read a line at these positions, of which NaN is a missing value. Levels are not joined."""
    exact = line.drop_duplicates("x").set_index("x")[name].reindex(x).to_numpy(dtype=float)
    known = line[line["x"].notna()]
    if panel.scale.places or known.empty:
        return exact
    heights = np.log(known[name]) if panel.is_ratio else known[name]
    between = np.interp(x, known["x"], heights, np.nan, np.nan)
    return np.where(np.isnan(exact), np.exp(between) if panel.is_ratio else between, exact)


def _entries(panel: Panel, values: Array) -> list[list[str]]:
    if not panel.is_ratio:
        return _text.number_columns(np.where(np.abs(values) <= panel.noise, 0, values))
    return [
        [_text.table_entry(ratio, 3 if 0.1 <= ratio < 10 else None) for ratio in column]
        for column in values
    ]


def _names(panel: Panel, points: pd.DataFrame) -> list[str]:
    if panel.scale.names is not None:
        return [panel.scale.names[level] for level in points["value"]]
    known = points["value"].dropna().infer_objects().to_numpy()
    written = _text.value_names(known, are_levels=bool(panel.scale.places))
    return written + [_text.MISSING] * (len(points) - len(known))


def _counts(line: pd.DataFrame, x: Array) -> list[str]:
    """Count the rows at each listed value, or since the one before it."""
    totals = np.bincount(np.searchsorted(x, line["x"]), line["weight"], len(x))
    return [_text.count(total) if total else "" for total in totals]


# The means of the response


class Rows(NamedTuple):
    """Some rows of the data: all of a review's, or a group's."""

    curve: Curve  # any that was computed on them
    observed: ObservedMeans | None
    cells: Mapping[str, Cell]  # what else the table says of them


def rows_of(review: ExplanationData) -> str:
    return f"{review.n_rows:,}, weighted" if review.context.is_weighted else f"{review.n_rows:,}"


def means(curve: Curve, observed: ObservedMeans | None) -> dict[str, Array]:
    """Give the means, (outputs,), by their names. A link keeps no plain mean of its own."""
    if observed is None:
        link, mean = curve.details.context.link, curve.mean_prediction
        if link is None:
            return {f"Mean {names.SCALES[curve.details.context.scale]}": mean}
        if link == "log":
            return {"Geometric mean prediction": np.exp(mean)}
        return {"Probability at the mean log odds": expit(mean)}
    return {
        "Predicted mean": np.average(observed.predicted, axis=0, weights=observed.weight),
        "Observed mean": np.average(observed.observed, axis=0, weights=observed.weight),
    }


def means_table(parts: list[Rows]) -> Table:
    """Give a row for each part and output, with means that all parts have in common."""
    like = parts[0].curve
    all_observed = all(part.observed is not None for part in parts)
    records = []
    for curve, observed, cells in parts:
        own = (
            means(curve, observed) if all_observed else means(curve, None) | means(curve, observed)
        )
        for output in range(len(like.outputs)):
            name = names.response_name(like, output) if len(like.outputs) > 1 else ""
            written = {label: _text.number(values[output]) for label, values in own.items()}
            records.append({**cells, "Output": name, **written})
    return Table.of(records)
