# MOVED
from hidimstat_ale._engines.trees.forest import all_outputs as all_outputs
from hidimstat_ale._engines.trees.forest import votes as votes
