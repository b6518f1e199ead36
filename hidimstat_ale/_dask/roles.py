"""Where rows are not in memory, what belongs to each row must be a column."""

from typing import Any

from hidimstat_ale._inputs.features import Feature, FeatureIndex
from hidimstat_ale._inputs.options import Options, is_sequence


def named_columns(catalogue: FeatureIndex, options: Options) -> dict[str, list[Feature]]:
    """Find the columns that ``sample_weight``, ``y``, ``by`` and ``clusters`` name."""
    found = {}
    for option in ("sample_weight", "y", "by", "clusters"):
        given = getattr(options, option)
        may_combine = option in ("by", "clusters")
        names = given if may_combine and isinstance(given, list | tuple) else [given]
        if given is not None and not all(_is_key(name, names, may_combine) for name in names):
            raise TypeError(
                f"X is not in memory, so {option} must name one of its columns; got "
                f"{type(given).__name__}. Add the values to X as a column."
            )
        found[option] = [] if given is None else [catalogue.find(name) for name in names]
    return found


def _is_key(name: Any, among: Any, may_be_position: bool) -> bool:
    return isinstance(name, str) or (may_be_position and len(among) == 1 and not is_sequence(name))
