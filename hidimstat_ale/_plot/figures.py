# MOVED
from hidimstat_ale._plot.layout import check_axes as check_axes
