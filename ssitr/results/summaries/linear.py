"""A summary's parts on a linear rule."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ssitr.arrays import Floats
from ssitr.errors import counted
from ssitr.results.render.summary import Section
from ssitr.results.summaries.endpoints import WORTHWHILE_EFFICIENCY
from ssitr.rules.linear.sparse import Selection

SCALES = {
    "standardised": "Scaled to unit norm on standardised columns, and shown in their own units.",
    "raw": "Scaled to unit norm.",
}

_LEAST_DIGITS, _MOST_DIGITS = 4, 17


def coefficient_section(table: pd.DataFrame, norm: str, selection: Selection | None) -> Section:
    """Return the table of the terms that were kept, with a note on the columns that it has."""
    text = SCALES[norm]
    if "per SD" in table:
        text += " Per SD is how many SDs the index moves with one SD of the column."
    if "std err" in table:
        text += " The intervals are skewness-adjusted."
    if "std err" in table and selection:
        text += (
            f" They are for the best rule on the {counted(selection.n_kept, 'term')} shown, and "
            f"are widened for the choice from {selection.n_terms}. Other terms may matter too."
        )
    kept = table.iloc[list(selection.columns)] if selection else table
    return Section("Coefficients", text, kept)


def projection_section(
    table: pd.DataFrame, outcome: str, arms: Sequence[str], alpha: float
) -> Section:
    """Return a rule's `projection`, in the columns of its table of coefficients."""
    shown = table[["coef", "se"]].rename(columns={"se": "std err"})
    shown["P>|z|"] = table["pvalue"].map(written_p_value)
    shown[limit_names(alpha)] = table[["lower", "upper"]]
    text = (
        f"The effect on {outcome} of {arms[1]} against {arms[0]}, net of any cost, as a linear "
        "function of the columns. A slope is its change, in the outcome's units, with one unit of "
        "the column. These hold whether or not a rule is identified."
    )
    return Section("How the effect varies", text, shown)


def limit_names(alpha: float) -> list[str]:
    """Return the headings of an interval's two columns."""
    return [f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"]


def written_p_value(p: float) -> str:
    """Write a p-value to three decimals, and an unknown one as nothing."""
    return "" if np.isnan(p) else f"{p:.3f}" if p >= 0.001 else "<0.001"


def written_index(params: pd.Series, means: Floats, bands: Floats, sparse: bool) -> str:
    """Write the index in enough digits for terms that nearly cancel, as a year and an intercept do.

    `means` are those of the columns, and `bands` are typical values of the index. A `sparse`
    rule's zeros are left out.
    """
    slopes = params.drop("Intercept", errors="ignore")
    size = np.abs(slopes * means[: len(slopes)]).sum()
    cancelled = np.log10(max(size / (np.abs(bands).max() or 1), 1))
    style = f".{min(_LEAST_DIGITS + int(cancelled), _MOST_DIGITS)}g"
    terms = [
        f"{'-' if value < 0 else '+'} {abs(value):{style}}" + f" * {name}" * (name != "Intercept")
        for name, value in params.items()
        if value or not sparse
    ]
    index = " ".join(terms).removeprefix("+ ")
    return f"-{index[2:]}" if index.startswith("- ") else index


def rule_section(index: str, arms: Sequence[str], sent: Sequence[int], exception: str) -> Section:
    """Return the rule in words, and how many patients are `sent` to each of the named arms."""
    (control, treated), (to_control, to_treated), total = arms, sent, sum(sent)
    return Section(
        "Rule",
        f"Give {treated} when {index} >= 0, and otherwise {control}{exception}.\n"
        f"Of {total:,} patients, this sends {to_treated:,} ({to_treated / total:.1%}) to {treated} "
        f"and {to_control:,} ({to_control / total:.1%}) to {control}.",
    )


def unlabeled_section(table: pd.DataFrame, labeling: str) -> Section:
    """Say what rows of ``unlabeled_gain()`` show, and then how the `labeling` went."""
    gains = {"the value": table["efficiency"].iloc[0]}
    if len(table) > 1:
        gains["the coefficients"] = table["efficiency"].iloc[1:].median()
    helped = max(gains.values()) >= WORTHWHILE_EFFICIENCY
    findings = ["The unlabeled rows bought nothing in precision."]
    if helped:
        findings = [f"For {name}, the unlabeled rows {_worth(g)}." for name, g in gains.items()]
    text = f"{' '.join(findings)}\n{labeling}"
    return Section("What the unlabeled rows bought", text, table if helped else None)


def _worth(efficiency: float) -> str:
    if efficiency < WORTHWHILE_EFFICIENCY:
        return "bought nothing in precision"
    return f"were worth {efficiency - 1:.0%} more labeled rows"
