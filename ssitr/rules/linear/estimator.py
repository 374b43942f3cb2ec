"""The four estimators of a linear rule: their objectives, estimates and resamples."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.design.sample import Sample
from ssitr.models.learners import Models
from ssitr.rules.linear.contrast import Contrast, Nuisances
from ssitr.rules.linear.corrected import Corrected
from ssitr.rules.linear.geometry import rotated, unit
from ssitr.rules.linear.kernel import default_bandwidth, smooth
from ssitr.rules.linear.step import annealing, climbing, maximise_steps
from ssitr.runtime.blocks import by_block, in_threads
from ssitr.runtime.lazy import cached_property

METHODS = ("corrected", "supervised", "weighted", "pooled")

_SEARCHES, _SEARCH_LINES = 4, 1250
_RESAMPLE_LINES = 60
_RESAMPLE_NOISE = 1.15
_HEAT = 0.7
_TIE = 1e-9
_ANNEALING_REACH = 4.0
_CLIMBING_REACH = 1 / 3


@dataclass(frozen=True)
class Settings:
    """How to estimate a linear rule.

    Attributes
    ----------
    labeled_share : float
        The paper's lambda, for the weighted method.
    bandwidth : float or None
        The kernel imputation's bandwidth on the scale of ``params @ x``; None sets it by rule.
    """

    method: str = "corrected"
    models: Models = field(default_factory=Models)
    labeled_share: float = 1.0
    bandwidth: float | None = None


def optimal_labeled_share(sample: Sample) -> float:
    """Return the paper's ``rho**2 / (1 + rho**2)``, where rho is n / N."""
    n = sample.n_labeled
    return n**2 / (n**2 + (sample.n_rows - n) ** 2)


class Estimator:
    """One method, fitted to one sample.

    Attributes
    ----------
    corrected : Corrected
        The default method's fit, from which the paper's methods set out.
    direction, params : ndarray
        The estimate, in the coordinates of `geometry` and as coefficients.
    """

    def __init__(self, sample: Sample, settings: Settings, rng: np.random.Generator) -> None:
        self.sample, self.settings = sample, settings
        self.nuisances = Nuisances(sample, settings.models, rng)
        self.geometry = self.nuisances.geometry
        self.corrected = Corrected(self.nuisances)
        self.direction = self._estimate(self.nuisances.fitted, self.corrected.direction)
        self.params = self.geometry.params(self.direction)

    def redraw(self, multipliers: Floats, rng: np.random.Generator) -> Floats:
        """Repeat the estimate under perturbed weights, nuisance models and start included."""
        contrast = self.nuisances.perturbed(multipliers, rng)
        start = self.corrected.redraw(contrast, multipliers)
        if self.settings.method != "supervised":
            return self._estimate(contrast, start)
        # The step objective's own noise is taken out, or the resamples would cling to its peak.
        # What replaces it peaks at the corrected estimate, so they are turned back from there.
        # That peak is sharper than the truth's, so the fresh noise is scaled up.
        noise = _RESAMPLE_NOISE * (contrast.scored_gains - self.nuisances.fitted.scored_gains)
        found = self._anneal(noise + self.corrected.noiseless_gains, start, _RESAMPLE_LINES)
        return rotated(found, self.corrected.direction, self.direction)

    def objective(self, params: Floats) -> float:
        """Return the method's estimate of what a rule gains over treating nobody."""
        if self.settings.method == "corrected":
            return self.corrected.objective(params)
        fitted, index = self.nuisances.fitted, self.sample.rule @ params
        gains = fitted.scored_gains
        if self.settings.method != "supervised":
            gains = self._kernel_gains(fitted, index, np.arange(len(index)), precise=True)
        return float(gains @ (index[: len(gains)] >= 0))

    def _estimate(self, contrast: Contrast, start: Floats) -> Floats:
        if self.settings.method == "corrected":
            return start
        if self.settings.method == "supervised":
            return self._global_optimum(contrast.scored_gains, start)
        return self._two_steps(contrast, start)

    def _two_steps(self, contrast: Contrast, start: Floats) -> Floats:
        """Impute along the start's index, then climb with the imputations held fixed."""
        coefficients, reach = self.geometry.to_params @ start, _CLIMBING_REACH * self._rate
        index = self.sample.rule @ coefficients
        movable = np.flatnonzero(np.abs(index) < reach * self._leeway)
        gains = self._kernel_gains(contrast, index / np.linalg.norm(coefficients), movable)
        rule, schedule = self.sample.rule.take(movable, axis=0), climbing(len(start), reach)
        return maximise_steps(rule, self.geometry.to_params, gains, start, schedule)

    def _kernel_gains(
        self, contrast: Contrast, index: Floats, rows: Ints, *, precise: bool = False
    ) -> Floats:
        """Return the part of `rows` in the weighted or pooled objective, imputed along `index`."""
        n, shares = self.sample.n_labeled, contrast.shares
        bandwidth = self.settings.bandwidth or default_bandwidth(index[:n])
        known = contrast.scores, contrast.label_weights
        # The quick smoother works from left to right, which must not depend on `treated`.
        index = index * np.sign(index[np.abs(index[:n]).argmax()])
        gains = shares[rows] * smooth(index, *known, bandwidth, rows, precise=precise)
        if self.settings.method == "pooled":
            return gains
        labeled = rows[: np.searchsorted(rows, n)]
        if self.nuisances.labeling_is_random and n < len(shares):
            gains[: len(labeled)] = 0
            gains /= shares[n:].sum()
        gains *= 1 - self.settings.labeled_share
        gains[: len(labeled)] += self.settings.labeled_share * contrast.scored_gains[labeled]
        return gains

    def _global_optimum(self, gains: Floats, start: Floats) -> Floats:
        """Anneal from a rounded start, and compare with treating all or none."""
        search = partial(self._anneal, gains, unit(start.round(2)), _SEARCH_LINES)
        ends = np.array(in_threads(search, range(_SEARCHES)))
        reached = (ends @ self.nuisances.coordinates >= 0) @ gains
        best = int((reached >= reached.max() - _TIE * np.abs(gains).mean()).argmax())
        found, gain = np.asarray(ends[best]), reached[best]
        if not self.sample.intercept or gain > max(gains.sum(), 0):
            return found
        return np.pad([1.0 if gains.sum() > 0 else -1.0], (0, len(found) - 1))

    def _anneal(self, gains: Floats, start: Floats, n_lines: int, seed: int = 0) -> Floats:
        schedule = annealing(len(start), n_lines, _ANNEALING_REACH * self._rate, _HEAT, seed)
        rule = self.sample.rule[: len(gains)]
        return maximise_steps(rule, self.geometry.to_params, gains, start, schedule)

    @cached_property
    def _leeway(self) -> Floats:
        """How far each row's index can move in one pass along the axes, per unit of reach."""
        rule, to_params = self.sample.rule, self.geometry.to_params
        lengths = by_block(lambda rows: np.linalg.norm(rule[rows] @ to_params, axis=1), len(rule))
        return np.asarray(np.sqrt(2 * len(to_params)) * lengths)

    @property
    def _rate(self) -> float:
        """The scale on which a step objective's peak varies."""
        return float(self.sample.n_labeled ** (-1 / 3))
