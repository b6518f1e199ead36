"""Write a value as JSON by its type hint, and read it back refusing any other type.

=========================================  ===========================================
Hint                                       Saved as
=========================================  ===========================================
``bool``, ``int``, ``float``, ``str``      itself; a union of them too
``X | None``                               ``X``, or null
``Array``                                  its dtype and its values
``Any``                                    a label: a level or a class, with its type
``tuple[X, ...]``, ``tuple[X, Y]``         a list
``dict[K, V]``, ``Mapping[K, V]``          a list of pairs, since keys need not be text
a dataclass or a NamedTuple (a "record")   an object with a key for each field
``NotSaved[X]``, as a field                nothing
=========================================  ===========================================
"""

import datetime
import inspect
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, is_dataclass
from decimal import Decimal
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd

from hidimstat_ale._types import Array

_T = TypeVar("_T")
_NOT_SAVED = "not saved"
NotSaved = Annotated[_T, _NOT_SAVED]

_PLAIN_TYPES = (bool, int, float, str)


def encode(value: Any, hint: Any) -> Any:
    """Turn a value of the type ``hint`` into what ``json.dumps`` takes."""
    if value is None:
        return None
    hint = _alternatives(hint)[0]  # only plain types have others, and all are written alike
    if hint is Any or hint in _PLAIN_TYPES:
        return _encode_label(value)
    if hint == Array:
        return _encode_array(value)
    if get_origin(hint) is tuple:
        entry_hints = _entry_hints(hint, len(value))
        return list(map(encode, value, entry_hints))
    if get_origin(hint) in (dict, Mapping):
        key_hint, entry_hint = get_args(hint)
        return [[encode(key, key_hint), encode(entry, entry_hint)] for key, entry in value.items()]
    saved_fields = [field for field in _fields(hint) if field.is_saved]
    return {field.name: encode(getattr(value, field.name), field.hint) for field in saved_fields}


@dataclass(frozen=True)
class Decoder:
    """Undoes ``encode``. A field that has a default may be absent, unless it is ``required``."""

    required: Mapping[type, Collection[str]]  # names of fields, by record
    supplied: Mapping[str, Any]  # values for the fields that are not saved, by name

    def decode(self, saved: Any, hint: Any) -> Any:
        alternatives = _alternatives(hint)
        if saved is None and NoneType in alternatives:
            return None
        hint = alternatives[0]
        if hint in _PLAIN_TYPES:
            return checked(saved, *alternatives)
        if hint is Any:
            return _decode_label(saved)
        if hint == Array:
            return _decode_array(saved)
        if get_origin(hint) is tuple:
            entries = checked(saved, list)
            entry_hints = _entry_hints(hint, len(entries))
            return tuple(map(self.decode, entries, entry_hints))
        if get_origin(hint) in (dict, Mapping):
            key_hint, entry_hint = get_args(hint)
            return {
                self.decode(key, key_hint): self.decode(entry, entry_hint)
                for key, entry in checked(saved, list)
            }
        return self._decode_record(checked(saved, dict), hint)

    def _decode_record(self, saved: dict[str, Any], record: type) -> Any:
        values = {}
        for field in _fields(record):
            name = field.name
            is_required = not field.has_default or name in self.required.get(record, ())
            if field.is_saved and (is_required or name in saved):
                values[name] = self.decode(saved[name], field.hint)
            elif is_required:
                values[name] = self.supplied[name]
        return record(**values)


def checked(saved: Any, *types: type) -> Any:
    """Refuse a JSON value of any other type. A whole number may stand for a float."""
    is_whole_number = type(saved) is int and float in types
    if type(saved) not in types and not is_whole_number:
        raise ValueError(f"found {saved!r:.40} in place of {types[0].__name__}")
    return saved


# Type hints


@dataclass(frozen=True)
class _Field:
    name: str
    hint: Any
    has_default: bool
    is_saved: bool


@cache
def _fields(record: Any) -> list[_Field]:
    """List the fields of a dataclass or a NamedTuple, in their order."""
    if not (is_dataclass(record) or hasattr(record, "_fields")):
        raise TypeError(f"There is no saved form for {record}.")
    hints = get_type_hints(record, include_extras=True)
    return [
        _Field(
            name=name,
            hint=hints[name],
            has_default=parameter.default is not parameter.empty,
            is_saved=_NOT_SAVED not in get_args(hints[name]),
        )
        for name, parameter in inspect.signature(record).parameters.items()
    ]


def _alternatives(hint: Any) -> list[Any]:
    """List the members of a union, with None last. Any other hint is its own only member."""
    if get_origin(hint) not in (Union, UnionType):
        return [hint]
    return sorted(get_args(hint), key=lambda member: member is NoneType)


def _entry_hints(tuple_hint: Any, n_entries: int) -> tuple[Any, ...]:
    hints = get_args(tuple_hint)
    if hints[-1] is Ellipsis:
        return hints[:1] * n_entries
    if n_entries != len(hints):
        raise ValueError(f"found {n_entries} entries in place of {len(hints)}")
    return hints


# Arrays and labels: grids, levels and classes keep their types


def _encode_array(array: Array) -> dict[str, Any]:
    """Write the dtype beside the values; dates and durations are counts of their unit."""
    if array.dtype.kind in "OU":
        return {"dtype": "object", "values": [_encode_label(label) for label in array]}
    numbers = array.astype(np.int64) if array.dtype.kind in "mM" else array
    return {"dtype": array.dtype.name, "values": numbers.tolist()}


def _decode_array(saved: dict[str, Any]) -> Array:
    dtype, values = np.dtype(saved["dtype"]), saved["values"]
    if not isinstance(values, list):
        raise ValueError(f"an array's values are {values!r}")
    if dtype.kind == "O":
        return np.fromiter(map(_decode_label, values), dtype=object)
    if dtype.kind not in "biufmM":  # text of any stated width could take all memory
        raise ValueError(f"an array has the dtype {dtype}")
    if np.array(values).dtype.kind not in ("biuf" if dtype.kind in "fu" else "bi"):
        raise ValueError(f"an array of {dtype} holds other values")
    array = np.array(values, dtype=dtype)
    if dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError("an array holds numbers that are not finite")
    return array


def _encode_label(label: Any) -> Any:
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
            return {
                "interval": [_encode_label(label.left), _encode_label(label.right), label.closed]
            }
        case pd.Period():
            return {"period": [label.ordinal, label.freqstr]}
        case Decimal():
            return {"decimal": [str(label)]}
        case tuple():
            return {"tuple": [_encode_label(part) for part in label]}
    return str(label)


def _decode_label(saved: Any) -> Any:
    if isinstance(saved, list):
        raise ValueError(f"a label is the list {saved!r}")
    if not isinstance(saved, dict):
        return saved
    ((kind, parts),) = saved.items()
    return _DECODERS[kind](*map(_decode_label, parts))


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
