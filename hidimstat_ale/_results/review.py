# MOVED
from hidimstat_ale._results.explanation_data import ExplanationData as ExplanationData
from hidimstat_ale._results.explanation_data import Offset as Offset
