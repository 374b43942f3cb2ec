"""The table of values, and a summary's part on it."""

from collections.abc import Sequence

import pandas as pd

from ssitr.evaluation.value import Values
from ssitr.options import check_alpha
from ssitr.results.render.cells import format_coverage
from ssitr.results.render.summary import Section

RANDOM = "random"


def value_frame(values: Values, labels: Sequence[object], alpha: float = 0.05) -> pd.DataFrame:
    """Return the frame of `value()`, whose last rows give each of `labels` to all."""
    value, gain = values.value_limits(check_alpha(alpha)), values.gain_limits(alpha)
    numbers = (values.value, values.se, *value, values.gain, values.gain_se, *gain)
    names = ("value", "se", "lower", "upper", "gain", "gain_se", "gain_lower", "gain_upper")
    columns = dict(zip(names, numbers, strict=True))
    rows = ["rule", "observed", *(f"all {label}" for label in labels)]
    return pd.DataFrame(columns, rows + [RANDOM] * values.random)


def rivals(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that a rule must beat: each arm, or under a budget the first and random."""
    return frame.iloc[[2, -1]] if RANDOM in frame.index else frame.iloc[2:]


def beats_every_arm(frame: pd.DataFrame) -> bool:
    """Say whether a `value_frame` shows a gain over each of its `rivals`."""
    return bool((rivals(frame)["gain_lower"] > 0).all())


def value_section(frame: pd.DataFrame, alpha: float = 0.05) -> Section:
    """Return a summary's part on a `value_frame`; it claims only gains over every single arm."""
    arms, level = rivals(frame), format_coverage(alpha)
    same = arms.index[(arms["gain"] == 0) & (arms["gain_se"] == 0)]
    scorers = "models" if len(same) else "a rule and models"
    feasible = arms if RANDOM in frame.index else frame
    if beats_every_arm(frame) and RANDOM in frame.index:
        verdict = "The rule does better than treating nobody, or the same share at random."
    elif beats_every_arm(frame):
        verdict = "The rule does better than giving any one treatment to all."
    elif (feasible["gain_upper"] < 0).any():
        verdict = f'The rule does worse than "{feasible["gain_upper"].idxmin()}".'
    elif len(same):
        verdict = f'The rule is the same as "{same[0]}".'
    else:
        rival = arms["gain_lower"].idxmin()
        verdict = f'The data do not show that the rule does better than "{rival}".'
    table = frame[["value", "se", "gain", "gain_lower", "gain_upper"]].copy()
    table.iloc[0, 2:] = float("nan")
    text = (
        f"{verdict} Each row was scored by {scorers} fitted without it. "
        f"A gain is the rule's advantage, with its {level} interval."
    )
    return Section("Value", text, table)
