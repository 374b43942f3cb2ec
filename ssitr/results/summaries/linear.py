"""The summary of a linear rule."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ssitr.design.checks.positivity import EXCEPTION
from ssitr.design.frames.levels import counted
from ssitr.results.render.cells import format_p_value
from ssitr.results.render.summary import Section, Summary
from ssitr.results.reports import with_findings
from ssitr.results.summaries.endpoints import WORTHWHILE_EFFICIENCY, endpoint_sections
from ssitr.results.summaries.verdict import CONSTANT, TITLE, doubt
from ssitr.results.tables.value import beats_every_arm, value_section

if TYPE_CHECKING:
    from ssitr.results.linear import LinearRule

_LEAST_DIGITS, _MOST_DIGITS = 4, 17


def summarise(rule: "LinearRule", alpha: float) -> Summary:
    """Return the facts, the coefficients, the rule in words, its value and the row account."""
    control, treated = (f"{rule.treatment} = {arm}" for arm in rule.arms)
    account, diagnostics = rule.account, rule.diagnostics()
    facts = {
        "Outcome": rule.outcome,
        "Better": "higher" if rule.maximize else "lower",
        "Treated": treated,
        "Control": control,
        **account.facts(),
        "Method": rule.method,
        **rule.description,
    }
    sections = [
        *diagnostics.cautions(),
        *([] if rule.identified else [_doubt(rule, alpha)]),
        _coefficients(rule, alpha),
        Section("Rule", _in_words(rule, control, treated)),
        with_findings(value_section(rule.value(alpha), alpha), rule, alpha),
        *([_unlabeled(rule)] if account.unlabeled else []),
        *endpoint_sections(rule.survival, rule.values(), rule.arms, rule.nobs),
        Section("Rows", f"{account.describe()}\n{diagnostics.describe_overlap()}"),
    ]
    return Summary("Linear treatment rule", facts, sections)


def _doubt(rule: "LinearRule", alpha: float) -> Section:
    evidence, frame = rule.evidence(), rule.value(alpha)
    if evidence.verdict == "constant":
        return CONSTANT
    if beats_every_arm(frame):
        return Section(
            TITLE,
            "The held-out value below favours a rule over either arm for all, but the tests of "
            "who benefits are inconclusive. The coefficients are therefore only a best guess.",
        )
    best = f"{rule.treatment} = {rule.arms[evidence.verdict == 'treated']}"
    shown = format_p_value(evidence.heterogeneity_p_value)
    test = f" (test that the effect is the same for all: {shown})"
    return doubt(frame, [best] * (evidence.verdict != "none"), "coefficients", test)


def _coefficients(rule: "LinearRule", alpha: float) -> Section:
    table = pd.DataFrame({"coef": rule.params})
    scale = "Scaled to unit norm."
    if rule.per_sd is not None:
        table["per SD"] = rule.params_per_sd
        scale += " Per SD is how many SDs the index moves with one SD of the column."
    if rule.selection:
        table = table.iloc[list(rule.selection.columns)]
    if not len(rule.draws) or 0 in rule.recommended:
        return Section("Coefficients", scale, table)
    table["std err"] = rule.bse
    if rule.identified:
        table["P>|z|"] = rule.pvalues.map(lambda p: f"{p:.3f}" if p >= 0.001 else "<0.001")
    table[[f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"]] = rule.conf_int(alpha)
    text = f"{scale} The intervals are skewness-adjusted."
    if rule.selection:
        text += (
            f" They are for the best rule on the {counted(rule.selection.n_kept, 'term')} shown, "
            f"and are widened for the choice from {rule.selection.n_terms}. Other terms may matter "
            "too."
        )
    return Section("Coefficients", text, table)


def _in_words(rule: "LinearRule", control: str, treated: str) -> str:
    style = f".{_digits(rule)}g"
    terms = [
        f"{'-' if value < 0 else '+'} {abs(value):{style}}" + f" * {name}" * (name != "Intercept")
        for name, value in rule.params.items()
        if value or not rule.selection
    ]
    index = " ".join(terms).removeprefix("+ ")
    index = f"-{index[2:]}" if index.startswith("- ") else index
    to_control, to_treated = rule.recommended
    total = to_control + to_treated
    exception = EXCEPTION * bool(rule.positivity)
    return (
        f"Give {treated} when {index} >= 0, and otherwise {control}{exception}.\n"
        f"Of {total:,} patients, this sends {to_treated:,} ({to_treated / total:.1%}) to {treated} "
        f"and {to_control:,} ({to_control / total:.1%}) to {control}."
    )


def _digits(rule: "LinearRule") -> int:
    """Return enough digits for terms that nearly cancel, as a year and the intercept do."""
    slopes, bands = rule.params.drop("Intercept", errors="ignore"), rule.evidence().index
    size = np.abs(slopes * rule.checks().labeled_mean[: len(slopes)]).sum()
    cancelled = np.log10(max(size / (np.abs(bands).max() or 1), 1))
    return min(_LEAST_DIGITS + int(cancelled), _MOST_DIGITS)


def _unlabeled(rule: "LinearRule") -> Section:
    diagnostics, table = rule.diagnostics(), rule.unlabeled_gain()
    gains = {"the value": table["efficiency"].iloc[0]}
    if not rule.identified:
        table = table.iloc[:1]
    if len(table) > 1:
        gains["the coefficients"] = table["efficiency"].iloc[1:].median()
    helped = max(gains.values()) >= WORTHWHILE_EFFICIENCY
    findings = ["The unlabeled rows bought nothing in precision."]
    if helped:
        findings = [f"For {name}, the unlabeled rows {_worth(g)}." for name, g in gains.items()]
    text = f"{' '.join(findings)}\n{diagnostics.describe_labeling()}"
    return Section("What the unlabeled rows bought", text, table if helped else None)


def _worth(efficiency: float) -> str:
    if efficiency < WORTHWHILE_EFFICIENCY:
        return "bought nothing in precision"
    return f"were worth {efficiency - 1:.0%} more labeled rows"
