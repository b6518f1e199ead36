"""A stand-in for the ALE explainer of the alibi library: change the import, keep the numbers."""

from hidimstat_ale.compat.alibi._explainer import ALE
from hidimstat_ale.compat.alibi._explanation import Explanation
from hidimstat_ale.compat.alibi._plot_ale import plot_ale

__all__ = ["ALE", "Explanation", "plot_ale"]
