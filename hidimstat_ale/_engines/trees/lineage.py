# MOVED
from hidimstat_ale._engines.trees.coverage import Lineage as Lineage
from hidimstat_ale._engines.trees.coverage import trace as trace
