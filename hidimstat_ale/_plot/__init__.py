"""Tables in, artists out. This is the only code that imports matplotlib."""

from hidimstat_ale._plot.single import plot_curve, plot_observed, plot_surface

__all__ = ["plot_curve", "plot_observed", "plot_surface"]
