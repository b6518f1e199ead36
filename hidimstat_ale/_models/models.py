# MOVED
from hidimstat_ale._models.wrappers import built_on as built_on
from hidimstat_ale._models.wrappers import classes as classes
from hidimstat_ale._models.wrappers import core as core
from hidimstat_ale._models.wrappers import describe as describe
from hidimstat_ale._models.wrappers import layers as layers
from hidimstat_ale._models.wrappers import library as library
from hidimstat_ale._models.wrappers import parameters as parameters
from hidimstat_ale._models.wrappers import parts as parts
from hidimstat_ale._models.wrappers import receivers as receivers
