"""Who should get which treatment, how sure that is, and what the rule is worth."""

from ssitr.errors import SsitrError, SsitrWarning

__all__ = ["SsitrError", "SsitrWarning"]
