# MOVED
from hidimstat_ale._engines.trees.validation_rows import of_levels as of_levels
from hidimstat_ale._engines.trees.validation_rows import of_values as of_values
