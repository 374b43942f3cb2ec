"""The package's error and warning."""


class SsitrError(ValueError):
    """The root of every error that ssitr raises; the message names the cause and the remedy."""


class SsitrWarning(UserWarning):
    """A result was returned, with a caveat that the message explains."""
