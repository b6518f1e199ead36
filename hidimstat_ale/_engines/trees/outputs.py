"""Do with the sums of the trees what the model's method does."""

from collections.abc import Callable

import numpy as np

from hidimstat_ale._engines.trees.coverage import TreeModel
from hidimstat_ale._engines.trees.forest import LINKS, Forest
from hidimstat_ale._models.filters import shared_warning_filters
from hidimstat_ale._models.response import Response
from hidimstat_ale._types import Array


def all_outputs(margins: Array, forest: Forest, model: TreeModel, response: Response) -> Array:
    """Turn margins into all of the response's outputs; class shares are still probabilities."""
    scores = margins
    if response.method != "decision_function" and forest.link != "identity":
        scores = LINKS[forest.link](margins * forest.link_scale)
    for transformer in model.target_transformers:
        with shared_warning_filters():
            restored = transformer.inverse_transform(scores)
        scores = np.array(restored, dtype=float).reshape(len(margins), -1)
    if response.scale == "prediction":
        return scores
    if response.scale == "share":
        return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores
    return response.read(scores, len(margins))


def votes(
    probabilities: Array, tolerance: float, response: Response, ask: Callable[[Array], Array]
) -> Array:
    """Mark each row's likeliest class. ``ask`` gives the model's answer for some of the rows."""
    n_classes = probabilities.shape[1]
    values = response.keep(np.eye(n_classes)[probabilities.argmax(axis=1)])
    # Rounding decides a tie, and only the model knows its own.
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    tied = np.flatnonzero(first - second <= 10 * tolerance)
    if len(tied):
        values[tied] = ask(tied)
    return values
