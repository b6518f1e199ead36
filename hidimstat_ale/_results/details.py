# MOVED
from hidimstat_ale._results.effects import CurveDetails as CurveDetails
from hidimstat_ale._results.effects import SurfaceDetails as SurfaceDetails
from hidimstat_ale._results.effects import Tail as Tail
from hidimstat_ale._results.metadata import Condition as Condition
from hidimstat_ale._results.metadata import Context as Context
from hidimstat_ale._results.metadata import DisplayNames as DisplayNames
from hidimstat_ale._results.metadata import Knots as Knots
from hidimstat_ale._results.metadata import Margin as Margin
from hidimstat_ale._results.metadata import ObservedMeans as ObservedMeans
from hidimstat_ale._results.metadata import Rule as Rule
