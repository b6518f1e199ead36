"""Links put the response on the scale on which a model's effects may add."""

from typing import NamedTuple

import numpy as np
from scipy import special

from hidimstat_ale._types import Array

_DOMAINS = {"log": "above 0", "logit": "strictly between 0 and 1"}


class _Precision(NamedTuple):
    """Relative errors of a model's arithmetic."""

    of_sums: float  # of many terms, some of which cancel
    of_result: float


_SINGLE = _Precision(of_sums=2e-6, of_result=2.4e-7)
_DOUBLE = _Precision(of_sums=1e-9, of_result=2e-13)


class NotFiniteError(ValueError):
    """A response that is not finite, or whose link would not be."""


def apply_link(link: str | None, response: Array, situation: str = "", remedy: str = "") -> Array:
    """Take the link of (rows, outputs). Clipping would invent an effect, so refuse instead."""
    if link is None:
        return response
    is_outside = response <= 0
    if link == "logit":
        is_outside |= response >= 1
    if is_outside.any():
        raise NotFiniteError(
            f"link={link!r} needs predictions {_DOMAINS[link]}, but those of "
            f"{is_outside.any(axis=1).sum():,} of {len(response):,} rows are not{situation}, such "
            f"as {response[is_outside][0]:g}. Leave out the link, or explain a model that stays "
            f"in that range.{remedy}"
        )
    return np.log(response) if link == "log" else special.logit(response)


def invert_link(link: str | None, linked: Array) -> Array:
    if link is None:
        return linked
    return np.exp(linked) if link == "log" else special.expit(linked)


def rounding_by_row(link: str | None, response: Array) -> Array:
    """Give the change, (rows, outputs), that rounding can make. ``response`` has no link yet."""
    precision = _SINGLE if _is_single_precision(response) else _DOUBLE
    linked = apply_link(link, response)
    size = np.abs(linked).max(axis=0)
    if link is None:
        # A constant that is added last is rounded once. Only what varies goes through long sums.
        error = precision.of_sums * np.ptp(linked, axis=0) + precision.of_result * size
    else:
        # A relative error e in p becomes e in log(p), and e / (1 - p) in logit(p).
        error = precision.of_sums * (size + 1)
    if link == "logit":
        return error + precision.of_result / 2 / (1 - response)
    return np.broadcast_to(error, response.shape)


def least_change(linked: Array) -> Array:
    """Give the change, (outputs,), up to which a response counts as exactly the same.

    Even a model that ignores a feature may add its terms in another order in another batch.
    """
    return _DOUBLE.of_result * np.abs(linked).max(axis=0)


def _is_single_precision(response: Array) -> bool:
    with np.errstate(over="ignore"):
        fits_single = (response.astype(np.float32) == response).all()
    are_whole = (response == np.rint(response)).all()  # these fit any precision
    return bool(fits_single and not are_whole)
