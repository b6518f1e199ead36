# MOVED
from hidimstat_ale._plot.overview import MAX_FEATURES as MAX_FEATURES
from hidimstat_ale._plot.overview import plot_importance as plot_importance
