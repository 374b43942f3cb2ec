"""Save and load results as versioned JSON, with no pickle and no patient rows."""

from ssitr.results.storage.document import dumps, loads
from ssitr.results.storage.files import load, save
from ssitr.results.storage.records import NotComputedError

__all__ = ["NotComputedError", "dumps", "load", "loads", "save"]
