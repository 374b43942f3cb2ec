"""A whole analysis of a linear rule: the estimate, its resamples and its held-out value."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.design.sample import Sample
from ssitr.evaluation.diagnostics import Checks, run_checks
from ssitr.evaluation.resampling import resample
from ssitr.evaluation.value import Policy, Values, estimate_values, refitting_variance
from ssitr.rules.linear.estimator import Estimator, Settings
from ssitr.runtime.blocks import by_block, on_cores
from ssitr.runtime.lazy import cached_property
from ssitr.scores.folds import fit_by_fold, make_folds, thin
from ssitr.scores.scores import Nuisance, fit_nuisance, held_out_scores

_COMPARISON_RESAMPLES = 200
_FITTING, _RESAMPLING, _VALUING = range(3)


@dataclass(frozen=True, eq=False)
class LinearAnalysis:
    """Each part has its own random stream, so the order in which they are run changes nothing."""

    sample: Sample
    settings: Settings
    perturbation: str
    seed: int
    n_jobs: int | None

    @cached_property
    def estimator(self) -> Estimator:
        """The method, fitted to all rows."""
        return self._fit(self.sample)

    def resamples(self, count: int) -> Floats:
        """Return perturbed estimates, one in each row.

        A large unlabeled pool is thinned, and its multipliers are damped so that it varies as
        the whole pool would. The resamples are then moved onto the estimate from all rows.
        """
        whole = part = self.estimator
        if count == 0:
            return np.empty((0, len(whole.params)))
        rng = self._stream(_RESAMPLING)
        seed, sample, n = int(rng.integers(2**63)), thin(self.sample, rng), self.sample.n_labeled
        redraw = whole.redraw
        if sample is not self.sample:
            part = self._fit(sample)
            kept = (sample.n_rows - n) / (self.sample.n_rows - n) if sample.cluster is None else 1
            redraw = partial(_redraw_damped, part, np.sqrt(kept))
        directions = resample(
            redraw,
            sample,
            count,
            seed=seed,
            n_jobs=self.n_jobs,
            perturbation=self.perturbation,
            prefer=self.settings.models.prefer,
        )
        return whole.geometry.params(np.array(directions) + whole.direction - part.direction)

    def errors_without_unlabeled(self, resamples: Floats) -> Floats:
        """Return the standard errors that the labeled rows alone would have given.

        The first resamples are repeated on those rows under the same multipliers, and the ratio
        of the two spreads scales the standard errors.
        """
        settings = replace(self.settings, labeled_share=1.0)
        alone = replace(self, sample=self.sample.labeled_only(), settings=settings)
        paired = resamples[:_COMPARISON_RESAMPLES]
        ratio = alone.resamples(len(paired)).std(axis=0) / np.maximum(paired.std(axis=0), 1e-300)
        return np.asarray(resamples.std(axis=0, ddof=1) * ratio)

    def values(self) -> Values:
        """Refit the rule and its models without each fold in turn, and score that fold."""
        sample, rng, n = self.sample, self._stream(_VALUING), self.sample.n_labeled
        folds, prefer = make_folds(sample, rng), self.settings.models.prefer
        learn = partial(_learn_fold, self.settings)
        fits = fit_by_fold(sample, folds, learn, rng=rng, n_jobs=self.n_jobs, prefer=prefer)
        with on_cores(self.n_jobs):
            scores = held_out_scores(sample, folds, [nuisance for _, nuisance in fits])
            rules = np.array([params for params, _ in fits])
            choices = (rules @ sample.rule[:n].T >= 0).astype(np.intp)
            shake = refitting_variance(sample, scores, list(choices))
            rule = Policy.following(scores, _held_out_choices(sample, folds, rules))
            return estimate_values(sample, scores, rule, shake)

    def checks(self) -> Checks:
        """Return the diagnostics of the weights that the estimate used."""
        fitted = self.estimator.nuisances.fitted
        with on_cores(self.n_jobs):
            return run_checks(self.sample, fitted.propensities, fitted.label_weights)

    def _fit(self, sample: Sample) -> Estimator:
        with on_cores(self.n_jobs):
            return Estimator(sample, self.settings, self._stream(_FITTING))

    def _stream(self, part: int) -> np.random.Generator:
        return np.random.default_rng((self.seed, part))


def _held_out_choices(sample: Sample, folds: Ints, rules: Floats) -> Ints:
    """Return the arm that each row gets from the rule of its own fold."""

    def of_block(rows: slice) -> Ints:
        index = np.einsum("ij,ij->i", sample.rule[rows], rules[folds[rows]])
        return np.asarray(index >= 0, np.int8)

    return by_block(of_block, sample.n_rows)


def _redraw_damped(
    estimator: Estimator, damping: float, multipliers: Floats, rng: np.random.Generator
) -> Floats:
    pool = multipliers[estimator.sample.n_labeled :]
    pool[:] = 1 + damping * (pool - 1)
    return estimator.redraw(multipliers, rng)


def _learn_fold(
    settings: Settings, sample: Sample, rng: np.random.Generator
) -> tuple[Floats, Nuisance]:
    estimator = Estimator(sample, settings, rng)
    fitted = estimator.nuisances.fitted.outcome.model, estimator.nuisances.propensity_model
    return estimator.params, fit_nuisance(settings.models, sample, rng, *fitted)
