from hidimstat_ale._reading.subsets import *  # noqa: F403
