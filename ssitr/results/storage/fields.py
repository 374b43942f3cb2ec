"""How each kind of value is written as JSON data, and checked when it is read back.

Sizes have names, such as "arms". The first field to use a name fixes it for the whole result.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ssitr.errors import SsitrError

Sizes = dict[str, int]
_NOT_FINITE = {"nan": math.nan, "inf": math.inf, "-inf": -math.inf}


class DamageError(Exception):
    """Stored data breaks the schema, at the keys in `path`."""

    path: tuple[str, ...] = ()


class Field(NamedTuple):
    """A writer, and the reader that undoes it."""

    write: Callable[[Any], Any]
    read: Callable[[Any, Sizes], Any]


def require(condition: Any, complaint: str) -> None:
    """Complain of damage unless the condition holds."""
    if not condition:
        raise DamageError(complaint)


def typed(stored: Any, *kinds: type) -> Any:
    """Return a JSON value that is of one of the types; a bool is no int."""
    if type(stored) not in kinds:
        raise DamageError(f"holds {type(stored).__name__} in place of {kinds[0].__name__}")
    return stored


def fix_size(sizes: Sizes, name: str | int | None, size: int) -> None:
    """Require a size to be the given number, or what its name stood for before."""
    expected = sizes.setdefault(name, size) if isinstance(name, str) else name
    require(expected in (None, size), f"has {size} entries in place of {expected}")


def _write_number(value: Any) -> float | str:
    return float(value) if math.isfinite(value) else str(float(value))


def _read_number(stored: Any, _: Sizes) -> float:
    if isinstance(stored, str) and stored in _NOT_FINITE:
        return _NOT_FINITE[stored]
    return float(typed(stored, float, int))


def _read_count(stored: Any, _: Sizes) -> int:
    require(typed(stored, int) >= 0, "is negative")
    return int(stored)


def _write_label(label: Any) -> Any:
    label = label.item() if isinstance(label, np.number | np.bool_) else label
    if isinstance(label, tuple):
        return [_write_label(part) for part in label]
    if isinstance(label, float) and not math.isfinite(label):
        return {"number": _write_number(label)}
    if not isinstance(label, str | int | float | None):
        raise SsitrError(
            f"The name {label!r} is a {type(label).__name__}, which cannot be saved. "
            "Name columns and actions by text or numbers, and fit again."
        )
    return label


def _read_label(stored: Any, sizes: Sizes) -> Any:
    if isinstance(stored, list):
        return tuple(_read_label(part, sizes) for part in stored)
    return _read_number(stored.get("number"), sizes) if isinstance(stored, dict) else stored


TEXT = Field(str, lambda stored, _: typed(stored, str))
FLAG = Field(bool, lambda stored, _: typed(stored, bool))
INTEGER = Field(int, lambda stored, _: typed(stored, int))
COUNT = Field(int, _read_count)
NUMBER = Field(_write_number, _read_number)
LABEL = Field(_write_label, _read_label)


def word(*allowed: str) -> Field:
    """One of a few words."""

    def read(stored: Any, _: Sizes) -> Any:
        require(stored in allowed, f"is none of {', '.join(allowed)}")
        return stored

    return Field(str, read)


def optional(field: Field) -> Field:
    """A field that may be None, which is written as null."""
    return Field(
        lambda value: None if value is None else field.write(value),
        lambda stored, sizes: None if stored is None else field.read(stored, sizes),
    )


def sequence(item: Field, size: str | int | None = None) -> Field:
    """A tuple, written as a list."""

    def read(stored: Any, sizes: Sizes) -> tuple[Any, ...]:
        fix_size(sizes, size, len(typed(stored, list)))
        return tuple(item.read(each, sizes) for each in stored)

    return Field(lambda values: [item.write(each) for each in values], read)


def pairs(key: Field, value: Field) -> Field:
    """A mapping, written as a list of pairs so that its order and its keys' types survive."""

    def read(stored: Any, sizes: Sizes) -> dict[Any, Any]:
        require(all(len(typed(each, list)) == 2 for each in typed(stored, list)), "is not in pairs")
        return {key.read(first, sizes): value.read(second, sizes) for first, second in stored}

    return Field(lambda items: [[key.write(k), value.write(v)] for k, v in items.items()], read)


@dataclass(frozen=True)
class _ArrayOf:
    """Arrays of one type, written as their shape and their values in row-major order."""

    item: Field
    dtype: type

    def __call__(self, *shape: str | int) -> Field:
        return Field(self._write, lambda stored, sizes: self._read(stored, sizes, shape))

    def _write(self, array: Any) -> dict[str, Any]:
        values = [self.item.write(value) for value in np.ravel(array).tolist()]
        return {"shape": list(np.shape(array)), "values": values}

    def _read(self, stored: Any, sizes: Sizes, names: tuple[str | int, ...]) -> Any:
        require(typed(stored, dict).keys() == {"shape", "values"}, "is not an array")
        shape = sequence(COUNT, len(names)).read(stored["shape"], sizes)
        for name, size in zip(names, shape, strict=True):
            fix_size(sizes, name, size)
        values = sequence(self.item, math.prod(shape)).read(stored["values"], sizes)
        return np.array(values, self.dtype).reshape(shape)


floats = _ArrayOf(NUMBER, np.float64)
integers = _ArrayOf(INTEGER, np.intp)
counts = _ArrayOf(COUNT, np.intp)
flags = _ArrayOf(FLAG, np.bool_)
