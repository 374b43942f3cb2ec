"""The summary of effects."""

from typing import TYPE_CHECKING

from ssitr.results.render.cells import format_coverage, format_p_value
from ssitr.results.render.summary import Section, Summary

if TYPE_CHECKING:
    from ssitr.results.effects import Effects


def summarise_effects(found: "Effects", alpha: float) -> Summary:
    """Return the facts, the average effects, the test of heterogeneity and the row account."""
    account, diagnostics = found.account, found.diagnostics()
    facts = {
        "Outcome": found.outcome,
        "Better": "higher" if found.maximize else "lower",
        "Reference": f"{found.treatment} = {found.reference}",
        **account.facts(),
        **found.description,
    }
    lines = [
        "An effect is an arm's mean outcome less the reference's"
        f"{', net of cost' * bool(found.spec.prices.any())}, with its "
        f"{format_coverage(alpha)} interval."
    ]
    if found.observational:
        lines.append(found.sensitivity(alpha=alpha).describe())
    sections = [
        *diagnostics.cautions(),
        Section("Average effect", "\n".join(lines), found.average(alpha)),
        *([_heterogeneity(found, alpha)] if found.covariates else []),
        Section("Rows", f"{account.describe()}\n{diagnostics.describe_overlap()}"),
    ]
    return Summary("Treatment effects", facts, sections)


def _heterogeneity(found: "Effects", alpha: float) -> Section:
    p_value = found.heterogeneity().pvalue
    shown = format_p_value(p_value)
    if p_value < alpha:
        text = f"Effects differ between patients ({shown}); see by(), projection() and ranking()."
    else:
        text = f"The data do not show that effects differ between patients ({shown})."
    return Section("Heterogeneity", text)
