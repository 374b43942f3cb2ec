"""Effects as means and regressions of the held-out scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from ssitr.arrays import Floats, Ints
from ssitr.evaluation.estimate import Estimate, Moments
from ssitr.evaluation.intervals import mean_interval, mean_p_values
from ssitr.scores.scores import GREATEST_LEVERAGE, Scores


@dataclass(frozen=True, eq=False)
class Estimates:
    """Several estimates, with the skewness and degrees of freedom that their intervals need."""

    estimate: Floats
    se: Floats
    skew: Floats
    freedom: Floats

    @classmethod
    def of(cls, moments: Sequence[Moments] | Floats, sign: float = 1.0) -> "Estimates":
        """Gather estimates of rewards; their `sign` gives the outcome's direction."""
        mean, se, skew, freedom = np.transpose(moments)
        return cls(sign * mean, se, sign * skew, freedom)

    def limits(self, alpha: float) -> tuple[Floats, Floats]:
        """Return the intervals."""
        return mean_interval(self.estimate, self.se, self.skew, alpha, self.freedom)

    @property
    def p_values(self) -> Floats:
        """The least alpha at which each interval leaves out zero."""
        return mean_p_values(self.estimate, self.se, self.skew, self.freedom)


def others(n_arms: int, reference: int) -> list[int]:
    """Return the arms that have an effect."""
    return [arm for arm in range(n_arms) if arm != reference]


def mean_effects(scores: Scores, reference: int) -> list[Estimate]:
    """Return each other arm's mean reward less that of the reference."""
    means = [Estimate.of(scores.following(arm)) for arm in range(scores.n_arms)]
    return [means[arm] - means[reference] for arm in others(scores.n_arms, reference)]


def subgroup_effects(scores: Scores, reference: int, level: Ints) -> tuple[Estimates, float]:
    """Return the effects at each `level` of the rows, and the p-value that no level differs.

    An effect is NaN where its subgroup has fewer than two units, or nobody on one of its arms.
    """
    arms, found = others(scores.n_arms, reference), {}
    moments = np.full((level.max() + 1, len(arms), len(Moments._fields)), np.nan)
    for at in np.unique(level[: scores.n_measured]):
        rows = np.flatnonzero(level == at)
        within = scores.take(rows)
        seen = within.received[: within.n_measured].sum(axis=0)
        for k, effect in enumerate(mean_effects(within, reference) if within.freedom else ()):
            if seen[arms[k]] and seen[reference]:
                found[at, k] = _within_all(effect, within, scores, rows)
                moments[at, k] = found[at, k].moments(scores)
                moments[at, k, -1] = min(moments[at, k, -1], within.freedom)
    estimates = Estimates.of(moments.reshape(-1, moments.shape[-1]), scores.sign)
    return estimates, _interaction(found, moments, scores.unit)


def projection(scores: Scores, reference: int, columns: Floats) -> Estimates:
    """Regress each effect on the `columns` of all rows, with HC3 standard errors.

    The imputations are regressed over all rows, and their corrections over the labeled ones.
    """
    n = scores.n_labeled
    found: list[Estimate] = []
    over_all, over_labeled = (
        _LeastSquares(columns[: len(w)], w) for w in (scores.shares, scores.label_weights)
    )
    scale = np.sqrt(1 + (scores.cluster is not None) / max(scores.freedom, 1)) / scores.unit
    for arm in others(scores.n_arms, reference):
        contrast = np.eye(scores.n_arms)[arm] - np.eye(scores.n_arms)[reference]
        plug_in, influence = over_all(scores.imputed @ contrast)
        correction, labeled = over_labeled(scores.corrections @ contrast)
        influence[:, :n] += labeled
        totals = scale * scores.unit_totals(influence)
        weights = over_labeled.inverse[:, None] * (scores.variance_weights @ contrast)
        found += map(Estimate, plug_in + correction, totals, weights)
    return Estimates.of([each.moments(scores) for each in found], scores.sign)


class _LeastSquares:
    """Gives the coefficients of an outcome, and each row's leave-one-out influence on them."""

    def __init__(self, columns: Floats, weights: Floats) -> None:
        root, size = np.sqrt(weights), np.abs(columns).max(axis=0)
        self.columns = columns
        self.inverse = np.linalg.pinv(columns / size * root[:, None]) * root / size[:, None]
        self.kept = 1 - np.minimum(np.einsum("ij,ji->i", columns, self.inverse), GREATEST_LEVERAGE)

    def __call__(self, y: Floats) -> tuple[Floats, Floats]:
        coefficients = self.inverse @ y
        return coefficients, self.inverse * ((y - self.columns @ coefficients) / self.kept)


def _within_all(effect: Estimate, within: Scores, scores: Scores, rows: Ints) -> Estimate:
    """Lay out the estimate from some `rows` on the units and the rows of all."""
    totals, weights = np.zeros(scores.units.max() + 1), np.zeros((2, scores.n_labeled))
    units = rows if scores.cluster is None else np.arange(len(effect.totals))
    totals[units] = effect.totals * (within.unit / scores.unit)
    weights[:, rows[: within.n_labeled]] = effect.weights
    return Estimate(effect.mean, totals, weights)


def _interaction(found: dict[tuple[int, int], Estimate], moments: Floats, unit: float) -> float:
    """Return the p-value of Wald's test that each arm's effect is the same at every level."""
    arm = np.array([k for _, k in found])
    first = (arm[:, None] == arm).argmax(axis=1) if found else arm
    if not (later := first < np.arange(len(arm))).any():
        return np.nan
    mean, se, _, freedom = np.transpose([moments[cell] for cell in found])
    totals = np.array([each.totals for each in found.values()])
    covariance = totals @ totals.T
    np.fill_diagonal(covariance, (se / unit) ** 2)
    differences = (np.eye(len(arm)) - np.eye(len(arm))[first])[later]
    gaps, size = differences @ mean / unit, later.sum()
    wald = gaps @ np.linalg.lstsq(differences @ covariance @ differences.T, gaps)[0]
    return float(fdtrc(size, len(arm) / (1 / freedom).sum(), wald / size))
