# MOVED
from hidimstat_ale._plot.alibi_plot import MarkedCurve as MarkedCurve
from hidimstat_ale._plot.alibi_plot import plot_marked as plot_marked
