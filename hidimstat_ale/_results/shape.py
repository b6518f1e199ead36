# MOVED
from hidimstat_ale._results.effects import point_weights as point_weights
from hidimstat_ale._results.summary import shape_of as shape_of
