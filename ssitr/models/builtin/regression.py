"""The built-in regression: ``link(mean) = g(z) + contrasts @ f(z)``, with adaptive shrinkage.

It starts from the covariates' lines. Each round adds the candidate terms that best explain the
residuals, and refits. Nothing in it is random, or depends on the order of the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.models.builtin.basis import Basis
from ssitr.models.builtin.candidates import Dictionary
from ssitr.models.builtin.fitting import LinkFit
from ssitr.models.builtin.links import Link
from ssitr.models.builtin.terms import MAIN, Terms
from ssitr.runtime.jit import vector_kernel

_LEAST_SIZE = 0.2
"""Added to each relative mean that divides a squared error, so that the smallest do not decide."""


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted regression.

    Attributes
    ----------
    link : Link
    directions : ndarray of shape (2, covariates)
        The indices that follow the covariates in `basis`.
    basis : Basis
    terms : Terms
    coefficients : ndarray of shape (terms, 1 + contrasts)
        Those of the main part, and then of the effect of each contrast.
    retained : ndarray of shape (terms,)
        The share of each term's unshrunk coefficients that is kept.
    leverage : ndarray of shape (rows,)
        The weight of each fitted row's outcome in its own fitted value.
    root, excess : ndarray
        The covariance of the main part's coefficients, and then of the effects', is
        ``root.T @ root + diag(excess)``. The constants' includes the terms that were left out.
    """

    link: Link
    directions: Floats
    basis: Basis
    terms: Terms
    coefficients: Floats
    retained: Floats
    leverage: Floats
    root: Floats
    excess: Floats

    def columns(self, z: Floats) -> Floats:
        """Return a row of values for each term."""
        values = self.basis(np.vstack([z, self.directions @ z]))
        return np.asarray(values[self.terms.first] * values[self.terms.second])

    def parts(self, z: Floats) -> Floats:
        """Return the main part and each contrast's effect, on the scale of the link."""
        values = self.basis(np.vstack([z, self.directions @ z]))
        return _sum_of_terms(values, self.terms.first, self.terms.second, self.coefficients)

    def __call__(self, z: Floats) -> Floats:
        """Return the mean outcome where all contrasts are 0."""
        return self.link.mean(self.parts(z)[0])


def regress(
    z: Floats,
    y: Floats,
    weights: Floats,
    links: Sequence[Link],
    contrasts: Floats | None = None,
    design_effect: float = 1.0,
    indicators: Sequence[int] = (),
) -> Regression:
    """Fit the regression on whichever of the `links` predicts best.

    Parameters
    ----------
    z : ndarray of shape (covariates, rows)
        Standardised.
    y, weights : ndarray of shape (rows,)
        Unequal weights count as their effective number of rows.
    links : sequence of Link
    contrasts : ndarray of shape (contrasts, rows), optional
        Centred codes of the arms: one row for two arms, and otherwise one for each.
    design_effect : float, optional
        The number of rows that count as one, where they lie in clusters.
    indicators : sequence of int, optional
        The rows of `z` that mark missing values, whose effects are shrunk apart from the others.

    Examples
    --------
    >>> z = np.random.default_rng(0).normal(size=(3, 500))
    >>> fitted = regress(z, z[0] * z[1] + (z[2] > 0), np.ones(500), [Link()])
    >>> fitted(np.array([[1.0], [2.0], [1.0]])).round(1)
    array([3.])
    """
    contrasts = np.empty((0, len(y))) if contrasts is None else contrasts
    covariates = z if len(z) else np.zeros((1, len(y)))
    weights = weights * weights.sum() / (weights @ weights) / design_effect
    dictionary = partial(Dictionary, covariates, weights, indicators)
    fits = [LinkFit(dictionary(), y, weights, link, contrasts) for link in links]
    first = fits[0]
    # Another link is followed up only if it predicts better from the lines alone.
    rivals = [fit for fit in fits[1:] if _predicts_better(fit, first, y, weights)]
    for fit in (first, *rivals):
        fit.complete()
    best = next((fit for fit in rivals if _predicts_better(fit, first, y, weights)), first)
    return _regression(best, len(z))


def _regression(fit: LinkFit, n_covariates: int) -> Regression:
    """Return the fit, with only the functions that it uses."""
    terms, mean = fit.terms, fit.posterior.mean
    n_main, width = int((terms.part == MAIN).sum()), sum(map(len, fit.codes))
    coefficients = np.zeros((len(terms.kind), width))
    coefficients[:n_main, 0] = mean[:n_main]
    effects = coefficients[n_main:, 1:]
    effects[:] = mean[n_main:].reshape(effects.shape) / fit.spread
    used, first, second = terms.functions()
    terms = terms._replace(first=first, second=second)
    basis, directions = fit.dictionary.basis[used], fit.dictionary.directions
    directions = directions[:, :n_covariates]
    summaries = fit.by_term(fit.posterior.retained), fit.leverage(), *fit.covariance()
    return Regression(fit.link, directions, basis, terms, coefficients, *summaries)


def _predicts_better(log: LinkFit, other: LinkFit, y: Floats, weights: Floats) -> bool:
    """Compare leave-one-out errors as for a count, so that the largest means do not decide."""
    held_out = np.array([log.leave_one_out(), other.leave_one_out()]).clip(y.min(), y.max())
    size = (held_out.mean(axis=0) - log.link.origin) / log.link.unit + _LEAST_SIZE
    own, others = ((y - held_out) / log.link.unit) ** 2 @ (weights / size)
    return bool(own < others)


@vector_kernel
def _sum_of_terms(values: Floats, first: Ints, second: Ints, coefficients: Floats) -> Floats:
    sums = np.zeros((coefficients.shape[1], values.shape[1]))
    for t in range(len(first)):
        for part in range(len(sums)):
            one, other, out = values[first[t]], values[second[t]], sums[part]
            coefficient = coefficients[t, part]
            for i in range(len(out) if coefficient != 0 else 0):
                out[i] += coefficient * one[i] * other[i]
    return sums
