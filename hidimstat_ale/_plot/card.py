"""The figures on a report's cards. Those of a kind have one size, and each its own scale."""

from collections.abc import Callable, Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hidimstat_ale._plot import draw
from hidimstat_ale._plot.svg import to_svg
from hidimstat_ale._results.effects import Curve, Surface, transposed
from hidimstat_ale._results.wording import level_names

_MOST_LEVELS = 16  # whose names can be read on a card
_MOST_ORDERED_LEVELS = 30  # a gap in an order is worse than small print
_CURVE_SIZE = (4.6, 3.3)  # in inches, like the margins
_SURFACE_SIZE = (5.6, 3.6)
_LEFT, _BOTTOM, _RIGHT, _TOP = 0.8, 0.55, 0.15, 0.12


def effect_figure(
    curve: Curve, name: str, *, output: int | None, groups: bool, regions: bool
) -> str:
    def fill(ax: Axes) -> None:
        log_x = draw.spans_magnitudes(curve, whole_range=curve.details.tail is not None)
        draw.draw_curve(
            ax,
            curve,
            groups=groups,
            regions=regions,
            output=output,
            log_x=log_x,
            whole_range=True,
            max_levels=_most_levels(curve),
        )

    return _figure(fill, name)


def observed_figure(curve: Curve, name: str, *, output: int | None) -> str:
    def fill(ax: Axes) -> None:
        log_x = draw.spans_magnitudes(curve, whole_range=True)
        draw.draw_observed(ax, curve, output=output, log_x=log_x, max_levels=_most_levels(curve))

    return _figure(fill, name)


def surface_figure(surface: Surface, name: str, *, output: int, curves: Mapping[str, Curve]) -> str:
    """Draw a surface, with a log axis where the feature's own curve has one."""
    if _longest_level(surface, 0) > _longest_level(surface, 1):  # names read best as rows
        surface = transposed(surface)
    first, second = (
        feature in curves and draw.spans_magnitudes(curves[feature]) for feature in surface.features
    )

    def fill(ax: Axes) -> None:
        draw.draw_surface(ax, surface, output, log_axes=(first, second), max_levels=_MOST_LEVELS)

    return _figure(fill, name, _SURFACE_SIZE)


def overlay_figure(curves: Mapping[str, Curve | None], name: str, *, output: int) -> str:
    """Lay curves over each other. A model with none is None, so that the others keep their look."""
    drawn = list(filter(None, curves.values()))

    def fill(ax: Axes) -> None:
        most_levels = min(map(_most_levels, drawn))
        log_x = all(draw.spans_magnitudes(curve) for curve in drawn)
        draw.draw_curves(ax, curves, output=output, log_x=log_x, max_levels=most_levels)

    return _figure(fill, name)


def _longest_level(surface: Surface, side: int) -> int:
    if surface.kinds[side] == "continuous":
        return 0
    return max(map(len, level_names(list(surface.grids[side]))))


def _most_levels(curve: Curve) -> int:
    return _MOST_ORDERED_LEVELS if curve.details.margin.is_ordered else _MOST_LEVELS


def _figure(
    fill: Callable[[Axes], None], name: str, size: tuple[float, float] = _CURVE_SIZE
) -> str:
    """Fix the margins by hand: a layout engine would draw everything twice."""
    width, height = size

    def add_axes(figure: Figure) -> None:
        figure.subplots_adjust(
            left=_LEFT / width,
            bottom=_BOTTOM / height,
            right=1 - _RIGHT / width,
            top=1 - _TOP / height,
        )
        fill(figure.subplots())

    return to_svg(add_axes, size, name)
