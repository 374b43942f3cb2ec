"""How strong an unmeasured confounder must be to erase a gain or an effect."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ssitr.arrays import Bools, Floats
from ssitr.design.frames.r_session import native
from ssitr.design.subgroups import Baseline
from ssitr.errors import SsitrError
from ssitr.evaluation.reports.sensitivity import Confounding
from ssitr.options import check_alpha, is_number
from ssitr.results.render.cells import format_coverage
from ssitr.results.render.summary import PrintsAsSummary, Section, Summary
from ssitr.results.storage import Savable


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(PrintsAsSummary, Savable):
    """The result of ``sensitivity()``.

    A confounder's strength is two shares: of the outcome's residual variance, and of the mean
    square of the inverse-propensity weights, that knowing it would explain.

    Attributes
    ----------
    quantity : {"gain", "effect"}
    names : tuple
        What the rule is compared with, or each effect's arm.
    sign : float
        Turns a reward into the direction that is shown.
    covariate : str or None
    shares : ndarray of shape (names, 2), or None
        The covariate's own strength.
    """

    quantity: str
    names: tuple[str, ...]
    sign: float
    confounding: Confounding
    alpha: float = 0.05
    covariate: str | None = None
    shares: Floats | None = None

    @property
    def table(self) -> pd.DataFrame:
        """Each estimate, and the equal shares that would bring it or its limit to zero.

        Those are ``robustness`` and ``robustness_limit``. With a covariate, ``outcome_share`` and
        ``treatment_share`` are its strength, and ``bound`` is the estimate after the greatest bias
        of a confounder as strong.
        """
        found, sides = self.confounding, self._sides
        columns = {
            self.quantity: self.sign * found.estimates.estimate,
            "robustness": found.robustness(sides, None),
            "robustness_limit": found.robustness(sides, self.alpha),
        }
        if self.shares is not None:
            outcome, treatment = self.shares.T
            bound = self.sign * found.moved(outcome, treatment, -sides).estimate
            columns |= {"outcome_share": outcome, "treatment_share": treatment, "bound": bound}
        return pd.DataFrame(columns, list(self.names))

    @property
    def robustness_value(self) -> float:
        """The least ``robustness`` in `table`."""
        return float(self.confounding.robustness(self._sides, None).min())

    def bounds(self, outcome_share: float, treatment_share: float) -> pd.DataFrame:
        """Return the ``least`` and ``greatest`` estimate under a confounder of this strength.

        ``lower`` and ``upper`` add their sampling error.
        """
        if not all(is_number(each) and 0 <= each < 1 for each in (outcome_share, treatment_share)):
            raise SsitrError(
                f"The shares are {outcome_share!r} and {treatment_share!r}. Give each as a number "
                "that is at least 0 and below 1, such as 0.03."
            )
        down, up = (self.confounding.moved(outcome_share, treatment_share, way) for way in (-1, 1))
        ends = down.limits(self.alpha)[0], down.estimate, up.estimate, up.limits(self.alpha)[1]
        ordered = self.sign * np.array(ends)[:: int(self.sign)].T
        return pd.DataFrame(ordered, list(self.names), ["lower", "least", "greatest", "upper"])

    def describe(self) -> str:
        """Return the weakest comparison in a sentence; a rule is not compared with itself."""
        table = self.table
        differs = table.iloc[:, 0] != 0
        table = table[differs] if differs.any() else table
        name, row = min(table.iterrows(), key=lambda each: each[1]["robustness"])
        what = f'the gain over "{name}"' if self.quantity == "gain" else f"the effect of {name}"
        if not row["robustness"]:
            return f"No hidden confounder is needed to explain {what}, which is not above zero."
        limit = row["robustness_limit"]
        interval = f"{limit:.1%} would bring its interval to" if limit else "its interval includes"
        return (
            f"To erase {what}, a hidden confounder would have to explain {row['robustness']:.1%} "
            f"of what is left of both the outcome and the treatment; {interval} zero."
        )

    def summary(self) -> Summary:
        """Return the report, which renders as text, HTML and LaTeX."""
        table, lines = self.table, [self.describe()]
        if self.covariate is not None:
            erased = self._sides * self.sign * table["bound"] <= 0
            verb = "could" if erased.any() else "could not"
            lines.append(f"A confounder as strong as {self.covariate} {verb} erase it.")
        title = "Sensitivity to unmeasured confounding"
        facts = {"Intervals": format_coverage(self.alpha)}
        return Summary(title, facts, [Section("Robustness values", " ".join(lines), table)])

    def with_covariate(
        self,
        covariate: str | Sequence[str] | None,
        alpha: float,
        baseline: Baseline | None,
        measure: Callable[[Bools], Floats] | None,
    ) -> "Sensitivity":
        """Return the result at another `alpha`, with the strength of any covariate."""
        found, given = replace(self, alpha=check_alpha(alpha)), native(covariate)
        if given is None:
            return found
        if baseline is None or measure is None:
            raise SsitrError("A saved result holds no patient rows. Refit it to name a covariate.")
        names = list(given) if isinstance(given, list | tuple) else [given]
        return replace(
            found, shares=measure(baseline.computed_from(names)), covariate=" and ".join(names)
        )

    @property
    def _sides(self) -> Floats:
        """A gain counts only if it is positive, and an effect on either side of zero."""
        below = (self.confounding.estimates.estimate < 0) & (self.quantity == "effect")
        return np.where(below, -1.0, 1.0)
