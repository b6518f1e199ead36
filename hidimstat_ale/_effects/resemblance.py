"""Whether refits predict like the model, given how they differ among themselves."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from hidimstat_ale._effects.sums import mean, spread
from hidimstat_ale._types import Array

_CHANCE = 0.005  # of a false alarm from one comparison, before the allowances below
# On held-out rows, the model's error of learning adds to that of the refits. Its squared distance
# from their mean is then 2 to 3 times their variance.
_HELD_OUT = 3
_LARGE_GAP = 0.5  # of the model's own SD; learning from half of the rows explains smaller ones
_LARGE_RATIO = 5  # of a refit's SD to the model's


def refits_resemble(
    model: Array, refits: Array, slots: Sequence[Array], weights: Array | None, noise: Array
) -> bool:
    """Compare the model's responses, (rows, outputs), with the refits', (refits, rows, outputs).

    Each of ``slots``, (rows,), places the rows along a feature. ``noise``, (outputs,), is rounding.
    """
    shares = np.ones(len(model)) if weights is None else weights
    shares = shares / shares.sum()
    chance = _CHANCE / len(noise)
    fits = np.concatenate([model[None], refits]) - mean(model, shares)
    for responses, rounding in zip(fits.T, noise, strict=True):  # (rows, 1 + refits)
        by_row = responses * np.sqrt(shares)[:, None]
        # Averaging within slots takes out the noise of flexible models, which hides a lost effect.
        by_slot = np.concatenate([_slot_means(responses, each, shares) for each in slots])
        if _lie_apart(by_row, rounding, chance) or _lie_apart(by_slot, rounding, chance):
            return False
        if _vary_far_more(spread(responses, shares), rounding, chance):
            return False
    return True


def _slot_means(responses: Array, slots: Array, shares: Array) -> Array:
    """Average in each slot, and multiply by the root of its share: (slots, 1 + refits)."""
    share = np.bincount(slots, shares)
    totals = np.column_stack([np.bincount(slots, shares * each) for each in responses.T])
    return totals[share > 0] / np.sqrt(share[share > 0, None])


def _lie_apart(fits: Array, rounding: float, chance: float) -> bool:
    """Test whether the model, the first column, is far from the mean of the other columns."""
    model, refits = fits[:, 0], fits[:, 1:]
    centre = refits.mean(axis=1)
    gap = np.linalg.norm(model - centre)
    if gap <= _LARGE_GAP * np.linalg.norm(model) + rounding:
        return False
    deviations = (refits - centre[:, None]) / gap
    products = deviations.T @ deviations  # (refits, refits)
    squares = np.trace(products)
    if squares == 0:
        return True
    # An F test, with Satterthwaite's count of the directions in which the refits vary.
    n_directions = 1 / np.sum((products / squares) ** 2)
    n_free = len(products) - 1
    limit = special.fdtri(n_directions, n_directions * n_free, 1 - chance)
    return bool(_HELD_OUT * limit * squares / n_free < 1)


def _vary_far_more(spreads: Array, rounding: float, chance: float) -> bool:
    """Find refits in larger units than the model, whose SD is first. Their scatter hides a gap."""
    if spreads.min() <= rounding:
        return False
    log_ratios = np.log(spreads[1:] / spreads[0])
    margin = special.stdtrit(len(log_ratios) - 1, 1 - chance) * log_ratios.std(ddof=1)
    return bool(log_ratios.mean() - margin > np.log(_LARGE_RATIO))
