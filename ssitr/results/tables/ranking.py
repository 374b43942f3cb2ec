"""How well predicted effects rank patients."""

from dataclasses import dataclass

import pandas as pd

from ssitr.evaluation.reports.ranking import N_GROUPS, SHARES, Curves
from ssitr.results.render.cells import format_coverage
from ssitr.results.render.summary import PrintsAsSummary, Section, Summary
from ssitr.results.storage import Savable
from ssitr.results.tables.estimates import estimate_frame, named_columns

_BY_FOLDS = (
    "Each fold of rows was ranked by a model of the earlier folds, so the final model ranks "
    "somewhat better."
)


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(PrintsAsSummary, Savable):
    """The result of ``ranking()``, in which patients are ranked by predicted benefit or `by`.

    A benefit is in the outcome's units, net of cost, and positive where treatment is better. With
    more than two arms it is that of each patient's most promising arm over the reference.
    """

    outcome: str
    curves: Curves
    alpha: float
    greatest: float = float("inf")
    by: str | None = None

    @property
    def curve(self) -> pd.DataFrame:
        """The ``toc`` and the ``gain`` of each top ``share``, with pointwise bands.

        The TOC is that share's mean benefit less everyone's. The gain, which is the Qini curve, is
        what treating just that share adds to the mean over all patients.
        """
        curves = {"toc": self.curves.toc, "gain": self.curves.gain}
        return pd.DataFrame({"share": SHARES} | named_columns(curves, self.alpha))

    @property
    def autoc(self) -> pd.Series:
        """The area under the TOC: its ``estimate, se, lower, upper, pvalue``."""
        return self._areas.iloc[0]

    @property
    def qini(self) -> pd.Series:
        """The area between the Qini curve and that of a random order, likewise."""
        return self._areas.iloc[1]

    @property
    def groups(self) -> pd.DataFrame:
        """The effect in each fifth, of which the first is predicted to benefit most."""
        index = pd.RangeIndex(1, N_GROUPS + 1, name="group")
        return estimate_frame(self.curves.groups, index, self.alpha, greatest=self.greatest)

    def summary(self) -> Summary:
        """Return the report, which renders as text, HTML and LaTeX."""
        how = f"Rows are ranked by {self.by}, from the highest." if self.by else _BY_FOLDS
        text = f"Both are positive where those who are ranked first benefit most. {how}"
        groups = Section("Effects by fifth", "Group 1 is predicted to benefit most.", self.groups)
        facts = {"Outcome": self.outcome, "Intervals": format_coverage(self.alpha)}
        return Summary("Ranking", facts, [Section("Areas", text, self._areas), groups])

    @property
    def _areas(self) -> pd.DataFrame:
        return estimate_frame(self.curves.areas, ["AUTOC", "Qini"], self.alpha, "estimate")
