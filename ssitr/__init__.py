"""Who should get which treatment, how sure that is, and what the rule is worth."""

from ssitr import datasets
from ssitr.api.fit import fit
from ssitr.errors import SsitrError, SsitrWarning

__all__ = ["SsitrError", "SsitrWarning", "datasets", "fit"]
