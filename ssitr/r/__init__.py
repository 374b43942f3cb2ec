"""The bridge to R. Importing it starts no R, and needs no rpy2.

Where rpy2 is imported already, importing this module also calls `activate`.
"""

import sys
from typing import Any

from ssitr.r.embedded import activate, from_r, to_r
from ssitr.r.validation.table import cross_validate

__all__ = ["activate", "cross_validate", "from_r", "to_r"]


def load_ipython_extension(shell: Any) -> None:
    """Let ``%load_ext ssitr.r`` give a notebook ``%%R`` cells that can call ``ssitr()``."""
    activate()
    shell.extension_manager.load_extension("rpy2.ipython")


if "rpy2.rinterface" in sys.modules:
    activate()
