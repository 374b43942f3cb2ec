"""The fields that changed since format 1, by the present name of their class.

A new field needs no entry if it has a default or is `Deferred`.
"""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, get_origin

from ssitr.results.base import Deferred

RENAMED: dict[str, dict[str, str | None]] = {}
"""For each class, the present name of each old key, or None if the field is gone."""

DERIVED: dict[str, dict[str, Callable[[dict[str, Any]], Any]]] = {}
"""For each class, how to get a new or redefined field's JSON data from the object's old data."""

_ABSENT = "This result was saved by an earlier ssitr, which did not compute this part. Fit again."


def upgrade(kind: Any, stored: dict[str, Any], version: int) -> dict[str, Any]:
    """Return the JSON data of one dataclass, with the keys of the present format."""
    if version > 1:
        return stored
    names, derived = RENAMED.get(kind.__name__, {}), DERIVED.get(kind.__name__, {})
    absent = {f.name: {"error": _ABSENT} for f in fields(kind) if get_origin(f.type) is Deferred}
    kept = {name: value for key, value in stored.items() if (name := names.get(key, key))}
    return absent | kept | {name: derive(stored) for name, derive in derived.items()}
