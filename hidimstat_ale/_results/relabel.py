# MOVED
from hidimstat_ale._results.explanation_data import relabelled as relabelled
