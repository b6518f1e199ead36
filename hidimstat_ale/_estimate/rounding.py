"""Values of a column that differ by rounding alone, as the cosines of 11:00 and 13:00 may."""

import numpy as np

from hidimstat_ale._estimate.distribution import Distribution, RankedColumn

_LAST_DIGITS = 2**14  # what a chain of operations can lose, in units of the last place
_OF_A_USUAL_GAP = 1e-4  # or dense values, as of float32, would all run together
_ALWAYS_ROUNDING = 2.0**-51  # of the usual size of a value


def without_rounding(column: RankedColumn) -> RankedColumn:
    """Count values that are within rounding of each other as one: the largest of them."""
    data = column.distribution
    if data.values.dtype.kind != "f" or len(data) < 2:
        return column
    quarter = len(data) // 4
    low, high = data.values[[quarter, -1 - quarter]].tolist()
    size = max(abs(low), abs(high))
    precision = float(np.finfo(data.values.dtype).eps) * size
    tolerance = min(_LAST_DIGITS * precision, _OF_A_USUAL_GAP * (high - low) / len(data))
    tolerance = max(tolerance, _ALWAYS_ROUNDING * size)
    with np.errstate(over="ignore"):
        is_last = np.append(np.diff(data.values) > tolerance, True)
    if is_last.all() or not np.isfinite(tolerance):
        return column
    merged = Distribution(data.values[is_last], data.cumulative[is_last])
    positions = np.cumsum(is_last, dtype=np.int32) - is_last
    return RankedColumn(merged, column.per_row(positions, len(merged)), column.examples[is_last])
