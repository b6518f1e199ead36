from hidimstat_ale._reading.summary import *  # noqa: F403
