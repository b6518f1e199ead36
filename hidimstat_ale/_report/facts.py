"""What was explained: the model, its data and its response."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from hidimstat_ale._report.page import Table, model_name
from hidimstat_ale._results import wording
from hidimstat_ale._results.review import ExplanationData
from hidimstat_ale._types import Array


class Fact(NamedTuple):
    """An entry at the head of a report."""

    label: str
    value: str
    remark: str


def facts(review: ExplanationData) -> list[Fact]:
    kind_of_model = review.model if review.context.words.model else ""
    return [
        Fact("Model", model_name(review), kind_of_model),
        Fact("Data", wording.counted(review.n_rows, "row"), _about_data(review)),
        Fact("Response", wording.response_name(review.curves[0]), _about_response(review)),
        _coverage(review),
    ]


def _about_data(review: ExplanationData) -> str:
    settings = review.settings
    parts = [wording.counted(review.n_features, "feature")]
    if len(review.curves) < review.n_features:
        parts[0] += f", {len(review.curves):,} explained"
    if review.context.is_weighted:
        parts.append("weighted")
    if settings.n_clusters is not None:
        parts.append(wording.counted(settings.n_clusters, "cluster"))
    if settings.subsample == review.n_rows:
        parts.append("a sample")
    return "; ".join(parts)


def _about_response(review: ExplanationData) -> str:
    outputs = review.curves[0].outputs
    if len(outputs) > 1:
        is_class = review.context.scale != "prediction"
        return f"{len(outputs):,} {'classes' if is_class else 'outputs'}"
    return "; ".join(f"{name.lower()}: {wording.number(mean[0])}" for name, mean in means(review))


def means(review: ExplanationData) -> list[tuple[str, Array]]:
    """Name each level of the response that is known, (outputs,), on the response's own scale."""
    overall = review.observed_overall  # of a classifier's probability, whatever its response is
    if overall is not None and review.context.scale in ("prediction", "probability"):
        return [("Predicted mean", overall.predicted[0]), ("Observed", overall.observed[0])]
    return [mean_prediction(review)]


def mean_prediction(review: ExplanationData) -> tuple[str, Array]:
    mean = review.curves[0].mean_prediction
    if review.context.link == "log":
        return "Geometric mean", np.exp(mean)
    if review.context.link == "logit":
        return "Of a row at the mean log odds", expit(mean)
    return "Mean", mean


def _coverage(review: ExplanationData) -> Fact:
    remark = "by main effects"
    if review.surfaces:
        pairs = wording.counted(len(review.surfaces), "pair")
        remark += f"; {wording.r_squared(review.r2_pairs)} with {pairs}"
    value = f"R² {wording.r_squared(review.r2_main)}"
    return Fact("Model's variance shown (not accuracy)", value, remark)


def output_table(review: ExplanationData) -> Table:
    first = review.curves[0]
    levels = means(review)
    shares = [("R², main effects", review.r2_main)]
    if review.surfaces:
        shares.append(("R², with pairs", review.r2_pairs))
    rows = [
        [
            wording.response_name(first, output),
            *(wording.number(level[output]) for _, level in levels),
            *(wording.r_squared(share[[output]]) for _, share in shares),
        ]
        for output in range(len(first.outputs))
    ]
    return Table(["Output", *(name for name, _ in levels + shares)], rows)


def settings(review: ExplanationData) -> dict[str, str]:
    return review.settings.describe() | {"engine": review.engine}
