"""The grids of an earlier explanation, fitted to new rows: ``grid_points=an_explanation``."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from hidimstat_ale._data.columns import Column
from hidimstat_ale._data.distribution import Distribution
from hidimstat_ale._effects.edges import repair_edges
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._results.metadata import FullRange
from hidimstat_ale._ties.sample import Precedent
from hidimstat_ale._types import Array


@dataclass(frozen=True, eq=False)
class EarlierBins:
    """A continuous feature's edges, as the user sees them."""

    edges: Array  # all that were saved
    shown: Array  # those of the window

    def fits(self, column: Column) -> bool:
        """Whether the column still holds numbers, or dates, or durations."""
        times = {"M": "M", "O": "M", "m": "m"}  # dates with a time zone are objects
        return times.get(self.edges.dtype.kind) == times.get(column.values.dtype.kind)

    def covering(
        self, column: Column, data: Distribution, own: Array, own_window: slice
    ) -> tuple[Array, slice]:
        """Give edges and their window. Beyond the earlier range, the data's ``own`` are used."""
        earlier = column.encode_edges(self.edges)
        beyond = own[(own < earlier[0]) | (own > earlier[-1])]
        edges, _ = repair_edges(data, np.append(earlier, beyond))
        if edges.dtype != column.values.dtype:
            edges = column.encode_edges(edges)

        low, high = column.encode_edges(self.shown[[0, -1]])
        own_low, own_high = own[own_window][[0, -1]]
        if own_low < earlier[0]:
            low = own_low
        if own_high > earlier[-1]:
            high = own_high
        if own_high <= low or own_low >= high:  # the earlier window would show few of these rows
            low, high = min(low, own_low), max(high, own_high)

        # An end of the window is gone if its bin was empty. The next edge outwards stands in.
        first = np.clip(np.searchsorted(edges, low, side="right") - 1, 0, len(edges) - 2)
        last = np.clip(np.searchsorted(edges, high), first + 1, len(edges) - 1)
        return edges, slice(int(first), int(last) + 1)


@dataclass(frozen=True, eq=False)
class EarlierGrids:
    """What an explanation tells of each feature's grid, by the feature's name."""

    orders: dict[str, Array]  # of the levels that had one
    curve_bins: dict[str, EarlierBins]
    surface_bins: dict[str, EarlierBins]  # which are coarser
    precedent: Precedent

    @classmethod
    def of(cls, review: ExplanationData) -> Self:
        grids = cls({}, {}, {}, _precedent(review))
        for surface in reversed(review.surfaces):  # the strongest has the last word
            for axis, name in enumerate(surface.features):
                if surface.kinds[axis] == "continuous":
                    full = surface.details.full_range
                    grids.surface_bins[name] = _bins(surface.grids[axis], full, axis)
        for curve in (*review.curves, *review.unlisted):
            if curve.kind == "continuous":
                grids.curve_bins[curve.feature] = _bins(curve.grid, curve.details.full_range, 0)
            elif curve.details.margin.is_ordered:
                grids.orders[curve.feature] = curve.grid
        return grids

    def order(self, name: str, column: Column, labels: Array) -> Array | None:
        """Order today's sorted levels. New ones come last, so the earlier steps stay."""
        if name not in self.orders:
            return None
        earlier = pd.Index(self.orders[name], tupleize_cols=False)
        places = pd.Index(labels, tupleize_cols=False).get_indexer(earlier)
        known, everything = places[places >= 0], np.arange(len(labels))
        if column.nature != "nominal" and (np.diff(known) > 0).all():
            return everything  # a new level has its place in the column's own order
        return np.append(known, np.setdiff1d(everything, known))

    def bins(self, name: str, column: Column, *, for_surface: bool) -> EarlierBins | None:
        bins = (self.surface_bins if for_surface else self.curve_bins).get(name)
        return bins if bins is not None and bins.fits(column) else None

    def all_edges(self, name: str) -> list[object]:
        """List the edges of a feature's curve and surfaces together."""
        known = [each[name] for each in (self.curve_bins, self.surface_bins) if name in each]
        return [edge for bins in known for edge in bins.edges]


def _precedent(review: ExplanationData) -> Precedent:
    """The ties that were found. Declared ones belong to the call that declares them."""
    found = [tie for tie in review.ties or () if not tie.is_declared]
    readings = review.layout.readings.values()
    periods = {each.columns: each.period for each in readings if each.is_angle}
    searched = {curve.feature for curve in review.curves}.union(*(tie.columns for tie in found))
    searched.difference_update(*(tie.columns for tie in review.ties or () if tie.is_declared))
    was_searched = bool(found) or review.ties == ()
    return Precedent(found, periods, frozenset(searched if was_searched else ()), review.n_rows)


def _bins(shown: Array, full: FullRange | None, axis: int) -> EarlierBins:
    """Files before version 3 have only the window."""
    return EarlierBins(shown if full is None else full.grids[axis], shown)
