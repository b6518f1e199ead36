"""Draw into Axes that another part of this package has laid out, as for a report's cards.

Each function fits the Axes that it gets, so give that its final size first.
"""

from collections.abc import Mapping

from matplotlib.axes import Axes

from hidimstat_ale._plot.legend import Legend
from hidimstat_ale._plot.levels import MAX_LEVELS_DRAWN
from hidimstat_ale._plot.observed import ObservedPanel
from hidimstat_ale._plot.panel import Panel
from hidimstat_ale._plot.room import keep_labels_clear
from hidimstat_ale._plot.series import View
from hidimstat_ale._plot.surface import draw_surface
from hidimstat_ale._results.effects import Curve

__all__ = ["draw_curve", "draw_curves", "draw_observed", "draw_surface", "spans_magnitudes"]

_WIDE_RATIO = 50
_CROWDED = 0.2  # the share of a linear axis into which half of the rows are squeezed


def draw_curve(
    ax: Axes,
    curve: Curve,
    *,
    groups: bool = True,
    regions: bool = False,
    output: int | None = None,
    log_x: bool = False,
    whole_range: bool = False,
    max_levels: int = MAX_LEVELS_DRAWN,
) -> None:
    """Draw one curve. ``whole_range`` draws a large tail, instead of noting that there is one."""
    if whole_range and curve.details.tail is not None:
        curve = curve.details.tail.whole
    view = View(groups=groups, regions=regions, output=output, log_x=log_x, max_levels=max_levels)
    _draw_layers(ax, {None: curve}, view)


def draw_curves(
    ax: Axes,
    curves: Mapping[str, Curve | None],
    *,
    output: int | None = None,
    log_x: bool = False,
    max_levels: int = MAX_LEVELS_DRAWN,
) -> None:
    """Lay labelled curves of one feature over each other as they are. None skips a pen."""
    view = View(
        groups=False, regions=False, pdp=False, output=output, log_x=log_x, max_levels=max_levels
    )
    _draw_layers(ax, dict(curves.items()), view)


def _draw_layers(ax: Axes, curves: Mapping[str | None, Curve | None], view: View) -> None:
    legend = Legend(above="axes")
    panel = Panel(ax, next(filter(None, curves.values())), view, legend)
    for label, curve in curves.items():
        legend.start_layer(label)
        if curve is None:
            legend.pen(())
        else:
            panel.add(curve, {})
    legend.draw(ax, from_right=panel.side.sideways)
    keep_labels_clear(ax, above=legend.height)
    panel.cover(panel.extent)  # in a smaller Axes, the counts take a larger share


def draw_observed(
    ax: Axes,
    curve: Curve,
    *,
    output: int | None = None,
    log_x: bool = False,
    max_levels: int = MAX_LEVELS_DRAWN,
) -> None:
    """Draw a curve's observed and predicted means, of all rows."""
    view = View(groups=False, output=output, log_x=log_x, max_levels=max_levels)
    panel = ObservedPanel(ax, curve, view)
    panel.add(curve, None)
    keep_labels_clear(ax, above=panel.legend.height)


def spans_magnitudes(curve: Curve, *, whole_range: bool = False) -> bool:
    """Tell whether a feature is positive, and so skewed that a log axis shows it better."""
    if curve.kind != "continuous" or curve.grid.dtype.kind not in "iuf":
        return False
    knots = curve.details.margin.knots
    values = (knots.values if whole_range and knots is not None else curve.grid).astype(float)
    low, high = values[0], values[-1]
    median = float(curve.grid[len(curve.grid) // 2])  # the grid is one of quantiles
    return bool(low > 0 and high >= _WIDE_RATIO * low and median - low < _CROWDED * (high - low))
