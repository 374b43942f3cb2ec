"""A summary's parts on censoring and on surrogates."""

from collections.abc import Sequence

import pandas as pd

from ssitr.evaluation.value import Values
from ssitr.results.render.summary import Section
from ssitr.scores.follow_up import SurvivalReport

WORTHWHILE_EFFICIENCY = 1.05


def endpoint_sections(
    survival: SurvivalReport | None, values: Values, labels: Sequence[object], n: int
) -> list[Section]:
    """Return those that apply to an analysis of `n` labeled rows."""
    sections = [] if survival is None else [_follow_up(survival, labels)]
    if values.se_without_surrogates is not None:
        sections.append(_surrogates(values.se[0], values.se_without_surrogates, n))
    return sections


def _follow_up(report: SurvivalReport, labels: Sequence[object]) -> Section:
    left = report.events + report.censored + (0 if report.competing is None else report.competing)
    columns = {
        "rows": report.rows,
        "entered late": report.delayed,
        "events": report.events,
        "competing events": report.competing,
        "censored": report.censored,
        "reached horizon": report.rows - left,
        "median follow-up": report.median_follow_up,
    }
    text = (
        f"Events and censoring are counted up to the horizon, {report.times[-1]:g}. Censoring is "
        "taken to say nothing of survival, given the arm and the covariates."
    )
    if (codes := report.censored_codes) is not None:
        text += f" A status of {codes} counts as censoring." if codes else " No row is censored."
    if report.competing is not None:
        text += " A competing event is not censoring: it rules the event out."
    if report.delayed is not None:
        text += (
            " The time of entry is taken to say nothing of survival either. Rows are weighted for "
            "having lived to enter, so estimates are of the population at time 0."
        )
    shown = {name: column for name, column in columns.items() if column is not None}
    return Section("Follow-up", text, pd.DataFrame(shown, pd.Index(map(str, labels), name="arm")))


def _surrogates(se: float, without: float, n: int) -> Section:
    text = "The surrogates bought nothing in precision."
    if se > 0 and (efficiency := (without / se) ** 2) >= WORTHWHILE_EFFICIENCY:
        text = (
            f"The surrogates cut the standard error of the rule's value from {without:.3g} to "
            f"{se:.3g}, so the {n:,} labeled rows are worth about {n * efficiency:,.0f}."
        )
    return Section("What the surrogates bought", text)
