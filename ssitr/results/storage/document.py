"""A result as JSON text, under a header that says what it is and shows whether it is intact."""

import hashlib
import json
from dataclasses import fields, replace
from typing import Any

from ssitr.errors import SsitrError
from ssitr.results.base import Deferred
from ssitr.results.storage.fields import DamageError, require, typed
from ssitr.results.storage.records import LEFT_OUT
from ssitr.results.storage.schema import RESULTS, VERSION

_FORMAT = "ssitr"
_HEADER = ("format", "version", "kind", "sha256", "result")


def dumps(result: Any, *, complete: bool = True) -> str:
    """Return a result as JSON text that holds no patient rows.

    Parameters
    ----------
    result
        What `fit`, `fuse`, `fit_tree` or `policy_tree` returned.
    complete : bool
        Whether to compute the parts that wait for first use, such as the held-out value. If not,
        the loaded result raises `NotComputedError` when it is asked for one of them.

    Examples
    --------
    >>> from ssitr.api.policy_tree import policy_tree
    >>> tree = policy_tree([[1], [2]], [[0, 1], [1, 0]])
    >>> loads(dumps(tree)).predict([[1], [2]])
    array([1, 0])
    """
    kind = next((name for name, record in RESULTS.items() if record.kind is type(result)), None)
    if kind is None:
        raise SsitrError(
            f"A {type(result).__name__} cannot be saved. Give the result of fit, fuse, fit_tree "
            "or policy_tree."
        )
    stored = RESULTS[kind].write(result if complete else _as_computed(result))
    parts = (_FORMAT, VERSION, kind, checksum(stored), stored)
    return json.dumps(dict(zip(_HEADER, parts, strict=True)), allow_nan=False)


def loads(text: str | bytes) -> Any:
    """Return the result that `dumps` wrote. Nothing in the text is run or imported."""
    try:
        document = json.loads(text)
    except (ValueError, TypeError, RecursionError) as error:
        raise SsitrError(
            f"This is not a saved result, or it was cut short: it is not JSON ({error}). "
            "Use a whole file that `save` wrote."
        ) from None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise SsitrError("This JSON is not a saved ssitr result. Use a file that `save` wrote.")
    try:
        return _read(document)
    except (DamageError, OverflowError, RecursionError) as damage:
        place = ".".join(getattr(damage, "path", ())) or "it"
        reason = damage if isinstance(damage, DamageError) else "holds a value that is too large"
        raise SsitrError(
            f"The saved result is damaged: {place} {reason}. Restore the file from a copy, or "
            "fit and save again."
        ) from None


def checksum(stored: Any) -> str:
    """Return the SHA-256 of JSON data, whatever the spacing and the order of its keys."""
    text = json.dumps(stored, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def _read(document: dict[str, Any]) -> Any:
    version = document.get("version")
    require(type(version) is int and version >= 1, "has no valid version")
    if document["version"] > VERSION:
        raise SsitrError(
            f"This result was saved in format {version}, and this ssitr reads up to format "
            f"{VERSION}. Upgrade ssitr."
        )
    require(document.keys() == set(_HEADER), f"does not have just the keys {', '.join(_HEADER)}")
    require(typed(document["kind"], str) in RESULTS, "is of an unknown kind")
    require(checksum(document["result"]) == document["sha256"], "was changed after it was saved")
    return RESULTS[document["kind"]].read(document["result"], {})


def _as_computed(result: Any) -> Any:
    """Return a copy that leaves out what is yet to be computed, in any result within it too."""
    parts = {part.name: getattr(result, part.name) for part in fields(result)}
    kinds = tuple(record.kind for record in RESULTS.values())
    changes = {k: LEFT_OUT for k, v in parts.items() if isinstance(v, Deferred) and not v.known}
    changes |= {k: _as_computed(v) for k, v in parts.items() if isinstance(v, kinds)}
    return replace(result, **changes)
