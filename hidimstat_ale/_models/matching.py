# MOVED
from hidimstat_ale._models.fitted_schema import order_of_fit as order_of_fit
