"""Levels, classes and grids as JSON, keeping their types."""

import datetime
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._types import Array


def encode_array(array: Array) -> dict[str, Any]:
    """Write the dtype beside the values; dates and durations are counts of their unit."""
    if array.dtype.kind in "OU":
        return {"dtype": "object", "values": [encode_label(label) for label in array]}
    numbers = array.astype(np.int64) if array.dtype.kind in "mM" else array
    return {"dtype": array.dtype.name, "values": numbers.tolist()}


def decode_array(saved: dict[str, Any]) -> Array:
    dtype, values = np.dtype(saved["dtype"]), saved["values"]
    if not isinstance(values, list):
        raise ValueError(f"an array's values are {values!r}")
    if dtype.kind == "O":
        return np.fromiter(map(decode_label, values), dtype=object)
    if dtype.kind not in "biufmM":  # text of any stated width could take all memory
        raise ValueError(f"an array has the dtype {dtype}")
    if np.array(values).dtype.kind not in ("biuf" if dtype.kind in "fu" else "bi"):
        raise ValueError(f"an array of {dtype} holds other values")
    array = np.array(values, dtype=dtype)
    if dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError("an array holds numbers that are not finite")
    return array


def encode_label(label: Any) -> Any:
    """Write what JSON has no type for as {type: parts}, and an unknown type as its text."""
    if isinstance(label, np.datetime64 | np.timedelta64):
        label = pd.Index([label])[0]
    match label.item() if isinstance(label, np.generic) else label:
        case float() as number if not math.isfinite(number):  # the open end of an interval
            return {"float": [str(number)]}
        case None | bool() | int() | float() | str() as plain:
            return plain
        case datetime.datetime():
            return {"timestamp": [label.isoformat(), _zone_name(label.tzinfo)]}
        case datetime.date():
            return {"date": [label.isoformat()]}
        case datetime.time():
            return {"time": [label.isoformat()]}
        case datetime.timedelta():
            return {"duration": [str(pd.Timedelta(label))]}
        case pd.Interval():
            return {"interval": [encode_label(label.left), encode_label(label.right), label.closed]}
        case pd.Period():
            return {"period": [label.ordinal, label.freqstr]}
        case Decimal():
            return {"decimal": [str(label)]}
        case tuple():
            return {"tuple": [encode_label(part) for part in label]}
    return str(label)


def decode_label(saved: Any) -> Any:
    if isinstance(saved, list):
        raise ValueError(f"a label is the list {saved!r}")
    if not isinstance(saved, dict):
        return saved
    ((kind, parts),) = saved.items()
    return _DECODERS[kind](*map(decode_label, parts))


def _zone_name(zone: Any) -> str | None:
    """Name a zone of zoneinfo or pytz. Any other is kept as its offset."""
    return getattr(zone, "key", None) or getattr(zone, "zone", None)


def _timestamp(text: str, zone: str | None) -> pd.Timestamp:
    return pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)


_DECODERS: dict[str, Callable[..., Any]] = {
    "float": float,
    "timestamp": _timestamp,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "duration": pd.Timedelta,
    "interval": pd.Interval,
    "period": lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    "decimal": Decimal,
    "tuple": lambda *parts: parts,
}
