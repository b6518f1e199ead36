# MOVED
from hidimstat_ale._plot.report_figures import effect_figure as effect_figure
from hidimstat_ale._plot.report_figures import observed_figure as observed_figure
from hidimstat_ale._plot.report_figures import overlay_figure as overlay_figure
from hidimstat_ale._plot.report_figures import surface_figure as surface_figure
