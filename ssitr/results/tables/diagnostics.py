"""The diagnostics of a fitted rule, as tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ssitr.models.propensity import TOLERATED_CLIPPING
from ssitr.results.render.cells import format_p_value
from ssitr.results.render.summary import PrintsAsSummary, Section, Summary
from ssitr.scores.diagnostics import Checks

_MOST_ARMS = 4
_CLEAR, _SUGGESTIVE = 0.001, 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics(PrintsAsSummary):
    """Overlap, balance, effective sample size, and labeled against unlabeled rows."""

    checks: Checks
    arms: tuple[str, ...]
    covariates: tuple[str, ...]

    @property
    def overlap(self) -> pd.DataFrame:
        """By arm: its labeled rows, their effective number, and its propensity on all of them."""
        checks = self.checks
        columns = {"rows": checks.rows, "effective_rows": checks.effective_rows}
        columns |= dict(zip(("least", "median", "greatest"), checks.quantiles.T, strict=True))
        return pd.DataFrame(columns | {"clipped": checks.clipped}, pd.Index(self.arms, name="arm"))

    @property
    def balance(self) -> pd.DataFrame:
        """By arm and covariate: the difference from all rows in SDs, before and after weighting."""
        index = pd.MultiIndex.from_product([self.arms, self.covariates], names=["arm", "covariate"])
        return pd.DataFrame(
            {"before": self.checks.before.ravel(), "after": self.checks.after.ravel()}, index
        )

    @property
    def labeling(self) -> pd.DataFrame:
        """By covariate: the mean of labeled and of unlabeled rows, and their difference in SDs."""
        columns = {
            "labeled": self.checks.labeled_mean,
            "unlabeled": self.checks.unlabeled_mean,
            "difference": self.checks.labeled_difference,
        }
        return pd.DataFrame(columns, pd.Index(self.covariates, name="covariate"))

    def summary(self) -> Summary:
        """Return the three tables, with each covariate's balance in its worst arm."""
        checks = self.checks
        worst = self.balance.abs().groupby("covariate", sort=False).max()
        facts = {
            "Labeled rows": f"{checks.rows.sum():,}",
            "Effective rows": f"{checks.effective_rows.sum():,.0f}",
        }
        sections = [
            Section("Overlap", self.describe_overlap(), self.overlap),
            Section("Balance", "The largest difference of an arm from all rows, in SDs.", worst),
        ]
        if not np.isnan(checks.unlabeled_mean).all():
            title = "Labeled against unlabeled rows"
            sections.append(Section(title, self.describe_labeling(), self.labeling))
        return Summary("Diagnostics", facts, sections)

    def describe_overlap(self) -> str:
        """Return the overlap in a sentence or two."""
        checks = self.checks
        least, most = f"{checks.quantiles.min():.3g}", f"{checks.quantiles.max():.3g}"
        span = f"are all {least}" if least == most else f"run from {least} to {most}"
        sizes = [
            f"{checks.effective_rows[at]:,.0f} of {checks.rows[at]:,} in arm {self.arms[at]}"
            for at in np.sort(np.argsort(checks.effective_rows)[:_MOST_ARMS])
        ]
        text = (
            f"Propensities {span}. Effective rows after weighting: {'; '.join(sizes)}"
            f"{', in the smallest arms' * (len(self.arms) > _MOST_ARMS)}."
        )
        if checks.clipped.any():
            text += f" Propensities clipped for being near 0: {checks.clipped.sum():,}."
        return text

    def cautions(self) -> list[Section]:
        """Return what a summary must open with, where many rows could hardly get some arm."""
        clipped, rows = self.checks.clipped, self.checks.rows.sum()
        if clipped.max() <= TOLERATED_CLIPPING * rows:
            return []
        text = (
            f"{clipped.max():,} of the {rows:,} labeled rows had almost no chance of receiving "
            f"{self.arms[clipped.argmax()]}, given their covariates. For such patients the "
            "results below are extrapolated, and the intervals may be too narrow. Keep to "
            "patients who could have had any arm, and leave out covariates that only predict the "
            "treatment."
        )
        return [Section("The arms barely overlap", text)]

    def describe_labeling(self) -> str:
        """Return the comparison of labeled and unlabeled rows in a sentence or two."""
        differences, p_value = self.labeling["difference"].dropna(), self.checks.labeling_p_value
        shown = format_p_value(p_value)
        if p_value < _CLEAR:
            text = (
                f"Labeled and unlabeled rows differ ({shown}), so labeled rows are weighted to "
                "stand for all rows."
            )
        elif p_value < _SUGGESTIVE:
            text = f"Labeled and unlabeled rows may differ ({shown})."
        else:
            text = f"Labeled and unlabeled rows do not clearly differ ({shown})."
        if differences.empty:
            return text
        most = differences.abs().idxmax()
        return f"{text} The largest difference is {differences[most]:.2f} SD, in {most}."
