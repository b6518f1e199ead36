# MOVED
from hidimstat_ale._models.fitted_schema import categorical_columns as categorical_columns
from hidimstat_ale._models.fitted_schema import fitted_names as fitted_names
from hidimstat_ale._models.fitted_schema import fitted_width as fitted_width
