"""Learn a linear rule from covariates and scores, and resample it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.rules.linear.corrected import Corrected, fit_corrected
from ssitr.rules.linear.geometry import Geometry, normalised
from ssitr.rules.linear.paper import Method, PaperEstimator
from ssitr.rules.linear.perturbation import Perturbation, adjusted_about
from ssitr.scores.resampling import resample
from ssitr.scores.scores import Training

METHODS = ("corrected", "supervised", "weighted", "pooled")


@dataclass(frozen=True, eq=False)
class LinearFit:
    """The rule that treats when ``params @ x >= 0``, with the fits that gave it."""

    params: Floats
    corrected: Corrected
    paper: PaperEstimator | None

    @property
    def groups(self) -> Ints:
        """The two arms."""
        return np.arange(2)

    @property
    def substitutes(self) -> Ints:
        """For each arm, the other."""
        return np.array([1, 0])

    def predict(self, x: Floats) -> Ints:
        """Return each row's arm."""
        return (x @ self.params >= 0).view(np.int8)

    def objective(self, params: Floats) -> float:
        """Return the method's estimate of what a rule gains over treating nobody."""
        if self.paper is not None:
            return self.paper.objective(params)
        return float(self.corrected.gains @ (self.corrected.geometry.x @ params >= 0))

    def resamples(
        self, count: int, perturbation: str, seed: int, n_jobs: int | None
    ) -> tuple[Floats, Floats]:
        """Return perturbed rules of unit norm, and each coefficient's adjusted resamples."""
        if count == 0:
            return np.empty((0, len(self.params))), np.empty((0, len(self.params)))
        linear, units = Perturbation.of(self.corrected), self.corrected.scores.units
        task = partial(self.redraw, linear)
        drawn = resample(task, units, count, seed=seed, n_jobs=n_jobs, perturbation=perturbation)
        starts, ends = np.swapaxes(drawn, 0, 1)
        if self.paper is not None and self.paper.method.name == "supervised":
            return ends, adjusted_about(self.params, ends)
        return normalised(ends), linear.adjusted(starts) + normalised(ends) - normalised(starts)

    def start(self, linear: Perturbation, multipliers: Floats) -> Floats:
        """Return the default estimator's coefficients under these row weights."""
        return linear(multipliers)

    def redraw(self, linear: Perturbation, multipliers: Floats) -> tuple[Floats, Floats]:
        """Return a resample's start, and the method's estimate from there."""
        start, geometry = self.start(linear, multipliers), self.corrected.geometry
        if self.paper is None:
            return start, start
        return start, geometry.params(self.paper.redraw(geometry.direction(start), multipliers))


@dataclass(frozen=True)
class LinearLearner:
    """Fits a `method`; the first column is the constant 1 if there is an `intercept`."""

    intercept: bool
    method: Method

    def __call__(self, x: Floats, training: Training) -> LinearFit:
        """Fit the rule."""
        x, scores = x[training.rows], training.scores
        geometry = Geometry.of(x, scores.n_labeled, self.intercept)
        corrected = fit_corrected(geometry, scores)
        if self.method.name == "corrected":
            return LinearFit(geometry.params(corrected.direction), corrected, None)
        paper = PaperEstimator(x, training.contrasts, corrected, self.method)
        return LinearFit(geometry.params(paper.direction), corrected, paper)
