"""Building blocks that write a value as JSON, and read it back refusing any other type."""

from collections.abc import Callable
from typing import Any, NamedTuple

from hidimstat_ale._results import labels


class Codec(NamedTuple):
    """How one kind of value is saved."""

    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def _checked(saved: Any, *types: type) -> Any:
    if type(saved) not in types:
        raise ValueError(f"found {saved!r:.40} in place of {types[0].__name__}")
    return saved


def plain(*types: type) -> Codec:
    """Save a value that JSON has a type for."""
    return Codec(labels.encode_label, lambda saved: _checked(saved, *types))


TEXT = plain(str)
FLAG = plain(bool)
INTEGER = plain(int)
NUMBER = plain(float, int)
LABEL = Codec(labels.encode_label, labels.decode_label)
ARRAY = Codec(labels.encode_array, labels.decode_array)


def optional(codec: Codec) -> Codec:
    return Codec(
        write=lambda value: None if value is None else codec.write(value),
        read=lambda saved: None if saved is None else codec.read(saved),
    )


def sequence(codec: Codec, length: int | None = None) -> Codec:
    """Save a tuple as a list."""

    def read(saved: Any) -> tuple[Any, ...]:
        entries = _checked(saved, list)
        if length not in (None, len(entries)):
            raise ValueError(f"found {len(entries)} entries in place of {length}")
        return tuple(map(codec.read, entries))

    return Codec(lambda values: [codec.write(value) for value in values], read)


def mapping(keys: Codec, entries: Codec) -> Codec:
    """Save a dict as a list of pairs, since its keys need not be text."""

    def write(value: Any) -> list[Any]:
        return [[keys.write(key), entries.write(entry)] for key, entry in value.items()]

    def read(saved: Any) -> dict[Any, Any]:
        return {keys.read(key): entries.read(entry) for key, entry in _checked(saved, list)}

    return Codec(write, read)


def record(build: Callable[..., Any], /, **keys: Codec) -> Codec:
    """Save these attributes of an object, and no others; ``build`` makes it again from them."""

    def write(value: Any) -> dict[str, Any]:
        return {key: codec.write(getattr(value, key)) for key, codec in keys.items()}

    def read(saved: Any) -> Any:
        parts = _checked(saved, dict)
        return build(**{key: codec.read(parts[key]) for key, codec in keys.items()})

    return Codec(write, read)
