"""The package's error and warning, and phrases for messages."""

from collections.abc import Iterable
from typing import Any


class SsitrError(ValueError):
    """The root of every error that ssitr raises; the message names the cause and the remedy."""


class SsitrWarning(UserWarning):
    """A result was returned, with a caveat that the message explains."""


def listing(values: Iterable[Any], most: int = 8) -> str:
    """Quote the first few values, for a message."""
    quoted = [repr(value if len(str(value)) < 200 else str(value)[:200]) for value in values]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def counted(count: int, noun: str) -> str:
    """Return a phrase such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
