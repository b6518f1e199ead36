# MOVED
from hidimstat_ale._models.refitting import Refitter as Refitter
