"""Numbers and labels as strict JSON, which has no infinity, no NaN and no tuple."""

import math
from collections.abc import Hashable
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import numpy as np

from ssitr.errors import SsitrError


def read_exactly(stored: Any, kind: Any) -> Any:
    """Return a JSON value that is of this type already; a bool is no int."""
    if type(stored) is not kind:
        raise ValueError(f"holds {type(stored).__name__} in place of {kind.__name__}")
    return stored


def write_number(value: float) -> float | str:
    """Return a number, or its name if it is not finite."""
    return float(value) if math.isfinite(value) else str(float(value))


def read_number(stored: Any, _: Any = float) -> float:
    """Undo `write_number`."""
    if type(stored) is int or stored in ("nan", "inf", "-inf"):
        return float(stored)
    return float(read_exactly(stored, float))


def is_label(annotation: Any) -> bool:
    """Say whether an annotation allows both text and numbers, as a level's or a name's does."""
    if get_origin(annotation) in (Union, UnionType):
        return {str} < set(get_args(annotation)) - {NoneType} <= {str, int, float, bool}
    return annotation in (Any, Hashable)


def write_label(label: Any) -> Any:
    """Return a level or name in a form that keeps its type."""
    label = label.item() if isinstance(label, np.number | np.bool_) else label
    if isinstance(label, tuple):
        return [write_label(part) for part in label]
    if isinstance(label, float) and not math.isfinite(label):
        return {"number": write_number(label)}
    if not isinstance(label, str | int | float | None):
        raise SsitrError(
            f"The name {label!r} is a {type(label).__name__}, which cannot be saved. "
            "Name columns and actions by text or numbers, and fit again."
        )
    return label


def read_label(stored: Any, _: Any = Hashable) -> Any:
    """Undo `write_label`."""
    if isinstance(stored, list):
        return tuple(map(read_label, stored))
    return read_number(stored["number"]) if isinstance(stored, dict) else stored
