"""A rough forecast of how long an exact search takes, from the shape of the data alone."""

from ssitr.arrays import Ints

_SECONDS_PER_STEP = 2e-9
_SECONDS_PER_CALL = 2e-5


def forecast_seconds(n_values: Ints, n_rows: float, n_groups: int, depth: int) -> float:
    """Return the seconds that one core needs, to an order of magnitude."""
    n_features = len(n_values)
    if depth <= 2:
        return _SECONDS_PER_CALL + _SECONDS_PER_STEP * n_rows * n_features**depth * n_groups
    if n_rows < 2:
        return _SECONDS_PER_CALL
    n_marks = float((n_values - 1).clip(max=n_rows**0.5).sum())
    return 2 * n_marks * forecast_seconds(n_values, n_rows / 2, n_groups, depth - 1)
