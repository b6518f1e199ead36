# MOVED
from hidimstat_ale._plot.curve_plot import plot_curve as plot_curve
from hidimstat_ale._plot.surface_plot import plot_surface as plot_surface
