"""A summary's parts on effects."""

import pandas as pd

from ssitr.results.render.cells import format_coverage, format_p_value
from ssitr.results.render.summary import Section
from ssitr.results.tables.populations import describe_populations


def average_section(table: pd.DataFrame, alpha: float, priced: bool, sensitivity: str) -> Section:
    """Return the average effects, with any sentence on their `sensitivity`."""
    text = (
        f"An effect is an arm's mean outcome less the reference's{', net of cost' * priced}, with "
        f"its {format_coverage(alpha)} interval.{describe_populations(table)}\n{sensitivity}"
    )
    return Section(
        "Average effect", text.rstrip(), table.drop(columns="population", errors="ignore")
    )


def heterogeneity_section(p_value: float, alpha: float) -> Section:
    """Say whether the data show that effects differ between patients."""
    shown = format_p_value(p_value)
    if p_value < alpha:
        text = f"Effects differ between patients ({shown}); see by(), projection() and ranking()."
    else:
        text = f"The data do not show that effects differ between patients ({shown})."
    return Section("Heterogeneity", text)
