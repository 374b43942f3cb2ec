"""Groups of arms that the data do not tell apart."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ssitr.arrays import PER_PATIENT, Floats, Ints
from ssitr.design.frames.levels import Level
from ssitr.design.matrix.spec import RuleSpec
from ssitr.results.base import AnalysisResult, allowed_choice, label_series
from ssitr.results.deferred import Deferred
from ssitr.results.render.summary import Section, Summary
from ssitr.results.storage import Savable
from ssitr.results.summaries import fusion as words
from ssitr.scores.fusion.balance import Balance
from ssitr.scores.fusion.fit import FusionProblem
from ssitr.scores.fusion.groups import FusionSettings, Grouping


@dataclass(frozen=True, eq=False, repr=False)
class Fusion(AnalysisResult, Savable):
    """The result of `fuse`.

    Attributes
    ----------
    labels : tuple
        The names of the groups.
    costs : ndarray of shape (arms,)
    spec : RuleSpec
        The columns of `params`.
    settings : FusionSettings
    grouping : Grouping
        The arrays behind `groups`, `path` and `path_params`.
    coefficients : ndarray of shape (groups, terms)
        Each group's fit, turned so that higher is better.
    n_curves : int
        The number of nonlinear terms in which arms were compared.
    calibration : Balance
        The arrays behind `balance` and `arm_sizes`, over `balance_columns`.
    frequency : Deferred
        The array behind `stability`.
    estimand : str or None
        What is measured of a censored outcome.
    weights : Series or None
        The calibration weight of each labeled row; they sum to 1 in each arm.
    problem : FusionProblem or None
        The rows, from which `fit_tree` repeats the fusion. Only these last two fields hold
        anything about single patients.
    """

    labels: tuple[Level, ...]
    costs: Floats
    spec: RuleSpec
    settings: FusionSettings
    grouping: Grouping
    coefficients: Floats
    n_curves: int
    calibration: Balance
    balance_columns: tuple[str, ...]
    n_resamples: int
    frequency: Deferred[Floats]
    estimand: str | None = None
    weights: pd.Series | None = field(default=None, metadata=PER_PATIENT)
    problem: FusionProblem | None = field(default=None, metadata=PER_PATIENT)

    @property
    def codes(self) -> Ints:
        """Each arm's group, as a position in `labels`."""
        return self.grouping.groups

    @property
    def groups(self) -> pd.Series:
        """Each arm's group label."""
        return label_series(self.labels, self.codes, self._arm_index, "group")

    @property
    def n_groups(self) -> int:
        """The number of groups."""
        return len(self.coefficients)

    @property
    def params(self) -> pd.DataFrame:
        """Each arm's linear approximation of the mean outcome, net of cost; equal in a group."""
        values = self._sign * self.coefficients[self.codes]
        return pd.DataFrame(values, self._arm_index, list(self.spec.columns))

    @property
    def strength(self) -> float:
        """The strength of the penalty that the groups come from."""
        return float(self.grouping.path.strengths[self.grouping.step])

    @property
    def path(self) -> pd.DataFrame:
        """One row for each strength of the penalty; a lower `criterion` is better."""
        path, steps = self.grouping.path, np.arange(len(self.grouping.criteria))
        columns = {
            "strength": path.strengths,
            "n_groups": path.groups.max(axis=1) + 1,
            "criterion": self.grouping.criteria,
            "converged": path.converged,
            "chosen": steps == self.grouping.step,
        }
        return pd.DataFrame(columns).rename_axis("step")

    @property
    def path_params(self) -> pd.DataFrame:
        """The penalised coefficients, by step of the `path` and arm."""
        values = self._sign * self.grouping.path.coefficients
        index = pd.MultiIndex.from_product([self.path.index, self._arm_index])
        return pd.DataFrame(values.reshape(len(index), -1), index, list(self.spec.columns))

    @property
    def balance(self) -> pd.DataFrame:
        """Each arm's mean less the population's, in SDs, `before` and `after` calibration."""
        covariates = pd.Index(self.balance_columns, name="covariate")
        columns = {
            "before": self.calibration.before.ravel(),
            "after": self.calibration.after.ravel(),
        }
        return pd.DataFrame(columns, pd.MultiIndex.from_product([self._arm_index, covariates]))

    @property
    def arm_sizes(self) -> pd.DataFrame:
        """Each arm's rows, effective sample size, and largest imbalance in SDs."""
        calibration = self.calibration
        columns = {
            "rows": calibration.sizes,
            "effective": calibration.effective_sizes,
            "before": np.abs(calibration.before).max(axis=1, initial=0),
            "after": np.abs(calibration.after).max(axis=1, initial=0),
            "exact": calibration.exact,
        }
        return pd.DataFrame(columns, self._arm_index)

    def stability(self) -> pd.DataFrame:
        """Return the share of resamples that fuse each pair of arms, computed on first use."""
        return pd.DataFrame(self.frequency(), self._arm_index, self._arm_index, copy=True)

    def predict(self, new: Any) -> pd.Series:
        """Return the label of the group whose linear fit is best, missing where a covariate is."""
        matrix, index = self.spec.matrix(new)
        best = (matrix @ self.coefficients.T).argmax(axis=1)
        codes = np.where(np.isnan(matrix).any(axis=1), -1, best)
        codes = allowed_choice(self.positivity, new, codes, self.codes)
        return label_series(self.labels, codes, index, self.treatment)

    def notes(self) -> list[str]:
        """Return sentences on how the groups were chosen, and on any imbalance that is left."""
        notes = words.grouping_notes(self.settings, self.grouping, self.n_curves)
        if self.settings.gamma is not None and not self.calibration.exact.all():
            notes.append(words.imbalance_note(self.calibration, self.arms, self.balance_columns))
        return notes

    def summary(self, stability: bool = False) -> Summary:
        """Return the groups, their coefficients, the balance and, if asked, the `stability`."""
        facts = {
            "Outcome": f"{self.outcome} ({'higher' if self.maximize else 'lower'} is better)",
            **({"Estimand": self.estimand} if self.estimand else {}),
            "Treatment": self.treatment,
            "Arms": str(len(self.arms)),
            "Groups": str(self.n_groups),
            "Labeled rows": f"{self.nobs:,}",
            "Calibration": words.calibration_name(self.settings.gamma),
            "Penalty": "adaptive" if self.settings.adaptive else "L1",
            "Strength": f"{self.strength:.4g}",
            "Formula": self.formula,
        }
        params, priced = self._sign * self.coefficients, bool(self.costs.any())
        sections = [
            words.groups_section(self.arms, self.labels, self.codes, self.calibration.sizes),
            words.params_section(params, self.labels, self.spec.columns, priced),
            words.balance_section(self.arm_sizes, self.balance_columns),
        ]
        if stability:
            sections.append(words.stability_section(self.stability(), self.codes, self.n_resamples))
        notes = Section("Notes", "\n".join([*self.notes(), self.account.describe()]))
        return Summary("Treatment fusion", facts, [*sections, notes])

    def __repr__(self) -> str:
        labels = "; ".join(map(str, self.labels))
        return f"<Fusion of {len(self.arms)} arms into {self.n_groups}: {labels}>"

    @property
    def _sign(self) -> float:
        return 1.0 if self.maximize else -1.0

    @property
    def _arm_index(self) -> pd.Index:
        return pd.Index(self.arms, name=self.treatment)
