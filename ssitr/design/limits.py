"""The sizes past which a design is refused."""

import os
import sys

from ssitr.errors import SsitrError

MAX_COLUMNS = 1_000
MAX_LEVELS = 1_000
MAX_UNDECLARED_LEVELS = 100
MAX_ARMS = 500
MAX_INTERACTION = 6
MAX_DEGREE = 20
MAX_MAGNITUDE = 1e150  # Squares of larger values overflow.
MEMORY_SHARE = 0.5


def check_columns(count: int, source: str) -> None:
    """Refuse more design columns than any of the methods can use."""
    if count > MAX_COLUMNS:
        raise SsitrError(
            f"{source} makes at least {count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Use fewer terms, interactions or levels."
        )


def check_memory(rows: int, columns: int) -> None:
    """Refuse a matrix of floats that would leave too little memory to work on it."""
    if sys.platform == "win32":  # Windows refuses such an allocation itself.
        return
    needed, memory = 8 * rows * columns, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if needed > MEMORY_SHARE * memory:
        raise SsitrError(
            f"{rows:,} rows by {columns:,} columns need {needed / 1e9:.1f} GB, and the limit is "
            f"{MEMORY_SHARE:.0%} of this machine's {memory / 1e9:.1f} GB of memory. "
            "Use fewer terms, or a random sample of the rows."
        )
