"""The reports that linear rules and trees share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ssitr.arrays import PER_PATIENT, Ints
from ssitr.errors import SsitrError
from ssitr.evaluation.analyses.rule import RuleAnalysis
from ssitr.evaluation.reports.contrasts import Estimates
from ssitr.evaluation.reports.sensitivity import Confounding
from ssitr.results.base import Deferred
from ssitr.results.effects import Effects
from ssitr.results.render.cells import format_values
from ssitr.results.render.summary import Section
from ssitr.results.storage import NotComputedError
from ssitr.results.tables.sensitivity import Sensitivity
from ssitr.results.tables.value import RANDOM


@dataclass(frozen=True, eq=False)
class Reports:
    """A rule's effects, its gap to the unrestricted rule, and its gains' bias against `rivals`."""

    effects: Effects
    gap: Deferred[Estimates]
    rivals: tuple[str, ...]
    confounding: Deferred[Confounding]
    analysis: RuleAnalysis | None = field(default=None, metadata=PER_PATIENT)


class Reporting:
    """Gives a rule the methods of its `reports`, which one group of arms or an old file lacks."""

    reports: Reports | None

    def effects(self) -> Effects:
        """Return the effects of what the rule chooses among, from the scores of `value`."""
        return self._reports().effects

    def sensitivity(
        self, covariate: str | Sequence[str] | None = None, alpha: float = 0.05
    ) -> Sensitivity:
        """Return how strong a hidden confounder must be to erase the rule's gains.

        The models are refitted without any `covariate`, to show its strength for comparison.
        """
        reports = self._reports()
        found = Sensitivity("gain", reports.rivals, 1.0, reports.confounding())
        measure = reports.analysis.covariate_shares if reports.analysis else None
        return found.beside(covariate, alpha, reports.effects.baseline, measure)

    def _reports(self) -> Reports:
        if self.reports is None:
            raise SsitrError(
                "This rule has no effects or gains to report: its arms form one group, or it was "
                "saved by an earlier ssitr. Fit again, with fuse=False if the arms were fused."
            )
        return self.reports

    def _with_effects(self, frame: pd.DataFrame, new: Any, choice: Ints | int = 1) -> pd.DataFrame:
        """Add the effect of the second of two arms, or else of each row's `choice` over the first.

        A rule with few terms needs only those in `new`, and then gives no effect. Nor does a
        snapshot that left out the model.
        """
        if self.reports is None or not self.reports.effects.spec.can_read(new):
            return frame
        try:
            effects = self.reports.effects.predictions(new, confounders=False)[0]
        except NotComputedError:
            return frame
        if len(effects) > 1:
            padded = np.concatenate([0 * abs(effects[:1]), effects, np.nan * effects[:1]])
            effects = padded[None, choice, np.arange(len(frame))]
        effect, lower, upper = effects[0].T
        return frame.assign(effect=effect, lower=lower, upper=upper)


def with_findings(value: Section, rule: Reporting, alpha: float) -> Section:
    """Add to a summary's part on the value: the gap, and for a cohort the sensitivity."""
    reports = rule.reports
    if reports is None or not reports.confounding().scale.any():
        return value
    gap = reports.gap()
    gain, lower, upper = format_values(np.ravel([gap.estimate, *gap.limits(alpha)]).tolist())
    within = " within the budget" * (RANDOM in reports.rivals)
    lines = [
        value.text,
        f"The unrestricted rule, which picks the best predicted arm{within}, gains {gain} "
        f"({lower} to {upper}) over this one.",
    ]
    if reports.effects.positivity:
        lines.append("The values leave out the rows where an arm was never given (see Rows).")
    if reports.effects.observational:
        lines.append(rule.sensitivity(alpha=alpha).describe())
    return replace(value, text="\n".join(lines))
