# MOVED
from hidimstat_ale._models.response import shared_warning_filters as shared_warning_filters
