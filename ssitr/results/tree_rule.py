"""A fitted tree that recommends an arm or a group of arms."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from ssitr.arrays import PER_PATIENT, Floats, Ints
from ssitr.design.checks.positivity import Positivity
from ssitr.design.frames.levels import Level
from ssitr.design.matrix.gaps import split_variable
from ssitr.design.matrix.spec import RuleSpec
from ssitr.design.rows.account import RowAccount
from ssitr.evaluation.analyses.tree import Stability, TreeValues
from ssitr.evaluation.intervals import mean_interval
from ssitr.evaluation.reports.diagnostics import Checks
from ssitr.evaluation.reports.evidence import VERDICT_LEVEL
from ssitr.evaluation.reports.survival import SurvivalReport
from ssitr.options import check_alpha
from ssitr.results.base import Deferred, label_series
from ssitr.results.fusion import Fusion
from ssitr.results.policy_tree import PolicyTree
from ssitr.results.render.summary import Summary
from ssitr.results.reports import Reporting, Reports
from ssitr.results.storage import Savable
from ssitr.results.summaries.tree import summarise_tree
from ssitr.results.tables.diagnostics import Diagnostics
from ssitr.results.tables.labels import label_plan
from ssitr.results.tables.value import beats_every_arm, value_frame


class TreeStability(NamedTuple):
    """How a tree changes when it is learned again under perturbed weights.

    Attributes
    ----------
    splits : Series
        The share of those trees that split on each covariate.
    rows : Series or None
        For each labeled row, the share that give it the same arm. It is never saved.
    agreement : float
        The mean of `rows`.
    """

    splits: pd.Series
    rows: pd.Series | None
    agreement: float


@dataclass(frozen=True, eq=False, repr=False)
class TreeRule(Reporting, Savable):
    """The result of `fit_tree`.

    Attributes
    ----------
    formula, outcome, treatment : str
        As given.
    arms, labels : tuple
        The treatment's levels, and what the tree may recommend.
    codes, arm_rows : ndarray of shape (arms,)
        Each arm's position in `labels`, and its labeled rows.
    account : RowAccount
        What became of each row.
    description : dict
        The models and options, in the summary's words.
    covariates : tuple of str
        The columns of the nuisance models.
    tree : PolicyTree
        It splits on the columns of `spec`. Its `total_reward`, `optimal` and `gap` are of the
        rewards that were searched, which are optimistic; `value` is not.
    fusion : Fusion or None
    fusion_unused : bool
        Whether the evidence for `fusion` was too weak, so that the tree chooses among all arms.
    depth : int
        The depth that was allowed.
    by_depth : ndarray or None
        The array behind `depths`.
    followed : ndarray of shape (leaves,)
        How many of each leaf's labeled rows received what it recommends.
    budget : float or None
        The greatest share that may get any arm but the first.
    positivity : Positivity or None
        Where an arm was never given, and is not recommended whatever the leaf.
    recommended : ndarray of shape (labels,), or None
        In that case, how many labeled rows get each label.
    """

    formula: str
    outcome: str
    treatment: str
    arms: tuple[Level, ...]
    labels: tuple[Level, ...]
    codes: Ints
    arm_rows: Ints
    maximize: bool
    account: RowAccount
    description: dict[str, str]
    spec: RuleSpec
    covariates: tuple[str, ...]
    tree: PolicyTree
    fusion: Fusion | None
    depth: int
    by_depth: Floats | None
    followed: Ints
    values: Deferred[TreeValues]
    checks: Deferred[Checks]
    perturbed: Deferred[Stability]
    fusion_unused: bool = False
    reports: Reports | None = None
    budget: float | None = None
    index: pd.Index | None = field(default=None, metadata=PER_PATIENT)
    survival: Deferred[SurvivalReport] | None = None
    positivity: Positivity | None = None
    recommended: Ints | None = None
    fitted_outcomes: Floats | None = field(default=None, metadata=PER_PATIENT)
    row_scores: Callable[[], pd.DataFrame] | None = field(default=None, metadata=PER_PATIENT)

    @property
    def scores(self) -> pd.DataFrame | None:
        """The cross-fitted AIPW score of each labeled row under each label; None once loaded.

        It is in the outcome's units and direction, net of cost.
        """
        return None if self.row_scores is None else self.row_scores()

    @property
    def groups(self) -> pd.Series:
        """Each arm's label; without fusion, the arm itself."""
        index = pd.Index(self.arms, name=self.treatment)
        return label_series(self.labels, self.codes, index, "group")

    @property
    def nobs(self) -> int:
        """The number of labeled rows."""
        return self.account.labeled

    @property
    def depths(self) -> pd.DataFrame | None:
        """Under ``depth="cv"``, each depth's cross-validated gain over the best, and its SE."""
        if self.by_depth is None:
            return None
        return pd.DataFrame(self.by_depth, columns=["gain", "se"], copy=True).rename_axis("depth")

    @property
    def identified(self) -> bool:
        """Whether the data show that the tree does better than giving any one arm to all."""
        return beats_every_arm(self.value(VERDICT_LEVEL))

    def predict(self, new: Any) -> pd.Series:
        """Return the recommended label for each row; missing where an unforeseen gap decides it."""
        return label_series(self.labels, *self._choose(new), self.treatment)

    def recommend(self, new: Any) -> pd.DataFrame:
        """Return each row's ``treatment``, and an ``effect`` with ``lower`` and ``upper`` limits.

        Of two labels, the effect is the second's over the first. Of more, it is that of the
        recommended one over the first. It is averaged over any confounders.
        """
        choice, index = self._choose(new)
        frame = label_series(self.labels, choice, index, "treatment").to_frame()
        return self._with_effects(frame, new, choice)

    def value(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the held-out value of the rule, of observed care and of each label for all.

        The columns ``value, se, lower, upper`` are in the outcome's units, net of any cost. The
        ``gain`` columns pair the rule with each row, and are positive where the rule is better.
        The fusion, the scores and the search are all repeated without the rows that they are
        judged on. A tree with no split has the value of its arm.
        """
        return value_frame(self.values().overall, self.labels, alpha)

    def leaves(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return each leaf's rule, size, and the gain of its action over observed care there."""
        values, nodes = self.values(), self.tree.nodes
        gain = values.leaf_gain, values.leaf_se, values.leaf_skew
        lower, upper = mean_interval(*gain, check_alpha(alpha), values.leaf_freedom)
        return nodes.loc[nodes["is_leaf"], ["rule", "action", "n"]].assign(
            followed=self.followed,
            gain=values.leaf_gain,
            se=values.leaf_se,
            lower=lower,
            upper=upper,
        )

    def plan_labels(self, further: Any, alpha: float = 0.05) -> pd.DataFrame:
        """Forecast what each number of `further` labels, chosen like the others, would buy.

        ``gain_se`` is that of the ``gain`` ``against`` the best single arm other than the rule
        itself, and ``chance`` is that of the gain's interval then lying above zero.
        """
        return label_plan(self.values().overall, self.labels, self.account, further, alpha)

    def stability(self) -> TreeStability:
        """Return how often each covariate splits and each row keeps its arm, in 50 resamples.

        Each repeats the models, the fusion and the search, at the depth allowed. Their weights
        halve the effective sample size, so weak splits are dropped. `save` keeps the result only
        if it has been computed.
        """
        found, levels = self.perturbed(), self.spec.indicators
        names = [levels[c][0] if c in levels else split_variable(c) for c in self.spec.columns]
        splits = pd.DataFrame(found.splits.T, names).groupby(level=0, sort=False).any().mean(axis=1)
        rows = None if found.kept is None else pd.Series(found.kept, self.index, copy=True)
        return TreeStability(splits.rename_axis("covariate"), rows, found.agreement)

    def diagnostics(self) -> Diagnostics:
        """Return overlap, balance, effective sample size, and labeled against unlabeled rows."""
        return Diagnostics(self.checks(), tuple(map(str, self.labels)), self.covariates)

    def summary(self, alpha: float = 0.05, stability: bool = False) -> Summary:
        """Return the report; `stability` adds how often each pair of arms fuses in resamples."""
        return summarise_tree(self, check_alpha(alpha), stability)

    def __repr__(self) -> str:
        return f"<TreeRule: {self.formula}, depth {self.tree.depth}, {self.nobs:,} labeled rows>"

    def _choose(self, new: Any) -> tuple[Ints, pd.Index]:
        matrix, index = self.spec.matrix(new)
        codes = self.tree.tree.predict_with_gaps(matrix)
        if self.positivity:
            codes = self.positivity.overruled(matrix.T, codes, self.codes)
        return codes, index
