from hidimstat_ale._reading.shape import *  # noqa: F403
from hidimstat_ale._reading.summary import *  # noqa: F403
