from hidimstat_ale._reading.names import *  # noqa: F403
from hidimstat_ale._text import *  # noqa: F403
