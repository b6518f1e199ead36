"""Links put the response on the scale on which a model's effects may add."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from hidimstat_ale._estimate.statistics import precision
from hidimstat_ale._types import Array

_DOMAINS = {"log": "above 0", "logit": "strictly between 0 and 1"}


def apply_link(link: str | None, response: Array, varied: Sequence[str] = ()) -> Array:
    """Take the link of (rows, outputs). Clipping would invent an effect, so refuse instead."""
    if link is None:
        return response
    is_outside = response <= 0
    if link == "logit":
        is_outside |= response >= 1
    if is_outside.any():
        situation = f" when {' and '.join(map(repr, varied))} is varied" if varied else ""
        raise ValueError(
            f"link={link!r} needs predictions {_DOMAINS[link]}, but those of "
            f"{is_outside.any(axis=1).sum():,} of {len(response):,} rows are not{situation}, such "
            f"as {response[is_outside][0]:g}. Leave out the link, or explain a model that stays "
            "in that range."
        )
    return np.log(response) if link == "log" else special.logit(response)


def rounding_noise(link: str | None, response: Array) -> Array:
    """Give the size, (outputs,), of an effect that rounding alone can make.

    ``response`` is (rows, outputs), before the link.
    """
    size = np.abs(apply_link(link, response)).max(axis=0)
    # A relative error e in p becomes e in log(p), and e / (1 - p) in logit(p).
    if link == "log":
        size += 1
    elif link == "logit":
        size += np.mean(1 / (1 - response), axis=0)
    return precision(response) * size
