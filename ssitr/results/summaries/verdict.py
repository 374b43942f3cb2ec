"""The statement that opens the summary of a rule which the data do not identify."""

from collections.abc import Sequence

import pandas as pd

from ssitr.results.render.summary import Section
from ssitr.results.tables.value import RANDOM, rivals

TITLE = "No rule is identified"
CONSTANT = Section(
    TITLE, "The outcome is constant, so no treatment or rule is better than another."
)


def doubt(frame: pd.DataFrame, favoured: Sequence[str], guess: str, test: str = "") -> Section:
    """Say what the data show in place of a rule.

    Parameters
    ----------
    frame : DataFrame
        The `value_frame`.
    favoured : sequence of str
        The arms that the rule is not shown to beat; none, if it beats no arm at all.
    guess : str
        What the summary shows of the rule, in the plural.
    test : str
        Follows the finding.
    """
    arms = rivals(frame)
    if RANDOM in frame.index:
        finding = "The rule is not shown to beat treating nobody, or the same share at random"
        if arms["gain_lower"].iloc[0] > 0:
            finding = "The rule beats treating nobody, but is not shown to beat a random choice"
    elif favoured:
        other = "the other" if len(arms) == 2 else "another"
        finding = (
            f"One arm may be best for everyone: the data favour {' or '.join(favoured)}, and do "
            f"not show that anyone does better on {other} arm"
        )
    else:
        which = "either" if len(arms) == 2 else "any"
        finding = f"The data do not show that {which} arm is better for anyone"
    worse = f'The rule does worse than "{arms["gain_upper"].idxmin()}". '
    return Section(
        TITLE,
        f"{worse * bool(arms['gain_upper'].min() < 0)}{finding}{test}. The data therefore do not "
        f"identify a rule. The {guess} below are only a best guess, and are no evidence of who "
        "benefits.",
    )
