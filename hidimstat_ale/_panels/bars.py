"""Named bars: the importances of features, and the terms of one row's prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from hidimstat_ale._reading import names
from hidimstat_ale._results.effects import Curve, beyond_rounding
from hidimstat_ale._results.explanation_data import RowTerms
from hidimstat_ale._text import counted, number

MOST_FEATURES = 30


@dataclass(frozen=True, kw_only=True)
class Bars:
    """Bars from the top down."""

    names: list[str]
    values: list[float]  # NaN if unknown
    label: str
    n_signed: int = 0  # the first so many are coloured by their sign, and the others grey
    title: str = ""
    side_label: str = ""


def importance_bars(curves: Sequence[Curve]) -> Bars:
    shown = curves[:MOST_FEATURES]
    is_cut = len(shown) < len(curves)
    return Bars(
        names=[curve.details.context.words.feature(curve.feature) for curve in shown],
        values=[beyond_rounding(curve.importance, curve) for curve in shown],
        label=f"Importance: SD of the change in {names.linked_name(curves[0])}",
        side_label=f"Top {len(shown)} of {len(curves):,} features" if is_cut else "",
    )


def row_bars(terms: RowTerms, n_terms: int) -> Bars:
    # A term that is not known leads, so that it is never hidden in a sum.
    order = np.argsort(-np.nan_to_num(np.abs(terms.values), nan=np.inf), kind="stable")
    largest, others = order[:n_terms], order[n_terms:]
    texts = [terms.names[at] for at in largest]
    values = list(terms.values[largest])
    if len(others):
        texts.append(counted(len(others), "other term"))
        values.append(terms.values[others].sum())
    texts.append("remainder")
    values.append(np.nan if terms.remainder is None else terms.remainder)

    context = terms.curve.details.context
    ends = terms.baseline + np.array([0, sum(values)])
    if context.link is not None:
        ends = np.exp(ends) if context.link == "log" else expit(ends)
    title = f"{names.response_name(terms.curve, terms.output)}: baseline {number(ends[0])}"
    return Bars(
        names=texts,
        values=[0.0 if abs(value) <= context.noise[terms.output] else value for value in values],
        label=f"Contribution to {names.linked_name(terms.curve, terms.output)}",
        n_signed=len(largest),
        title=f"{title}, this row {number(ends[1])}" if np.isfinite(ends[1]) else title,
    )
