from hidimstat_ale._reading.subsets import *  # noqa: F403
from hidimstat_ale._results.rules import *  # noqa: F403
