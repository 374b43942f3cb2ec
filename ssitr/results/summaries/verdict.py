"""The statement that opens the summary of a rule which the data do not identify."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ssitr.evaluation.reports.evidence import Evidence
from ssitr.results.render.cells import format_p_value
from ssitr.results.render.summary import Section
from ssitr.results.tables.value import RANDOM, beats_every_arm, rivals

_MOST_NAMED = 3
_TITLE = "No rule is identified"
_CONSTANT = Section(
    _TITLE, "The outcome is constant, so no treatment or rule is better than another."
)


def linear_doubt(frame: pd.DataFrame, evidence: Evidence, arms: Sequence[str]) -> Section:
    """Return the statement for a linear rule, given its `value_frame` and its named arms."""
    if evidence.verdict == "constant":
        return _CONSTANT
    if beats_every_arm(frame):  # At an alpha above the verdict's, or in a file of format 1.
        return Section(
            _TITLE,
            "The held-out value below favours a rule over either arm for all, but the evidence is "
            "too weak to identify one. The coefficients are therefore only a best guess.",
        )
    favoured = [] if evidence.verdict == "none" else [arms[evidence.verdict == "treated"]]
    shown = format_p_value(evidence.heterogeneity_p_value)
    test = f" (test that the effect is the same for all: {shown})"
    return doubt(frame, favoured, "coefficients", test)


def tree_doubt(frame: pd.DataFrame, labels: Sequence[str]) -> Section:
    """Return the statement for a tree, given its `value_frame` and its named arms or groups."""
    if frame.loc["observed", "se"] <= 1e-9 * abs(frame.loc["observed", "value"]):
        return _CONSTANT
    unbeaten = np.flatnonzero(rivals(frame)["gain_lower"] <= 0).tolist()
    few = len(unbeaten) < len(labels) and len(unbeaten) <= _MOST_NAMED
    return doubt(frame, [labels[at] for at in unbeaten if few], "recommendations")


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
        _TITLE,
        f"{worse * bool(arms['gain_upper'].min() < 0)}{finding}{test}. The data therefore do not "
        f"identify a rule. The {guess} below are only a best guess, and are no evidence of who "
        "benefits.",
    )
