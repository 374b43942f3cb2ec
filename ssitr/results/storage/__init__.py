"""Save and load results as versioned JSON, with no pickle and no patient rows."""

from ssitr.results.storage.converter import NotComputedError
from ssitr.results.storage.document import dumps, loads
from ssitr.results.storage.files import Savable, load, save

__all__ = ["NotComputedError", "Savable", "dumps", "load", "loads", "save"]
