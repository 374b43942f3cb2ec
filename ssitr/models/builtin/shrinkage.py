"""Adaptive shrinkage of a regression's coefficients, by expectation propagation.

A term is zero, or is drawn from a scale mixture of normals. Each block of terms has its own share
of nonzero terms and its own scale, and both are averaged over. The posterior is approximated by a
ridge regression that has one prior variance for each coefficient.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ssitr.arrays import Bools, Floats, Ints
from ssitr.runtime.jit import kernel
from ssitr.runtime.lazy import cached_property

UNPENALISED = -1

SMALLEST_SCALE = 0.6
"""The prior's least scale, in standard errors. It keeps a rule from losing its direction."""

SHARE_EXPONENTS = (-1.0, 0.5)
"""A share of nonzero terms has a power of itself as prior weight: in sparse blocks, and others."""

_N_SCALES = 10
_SHARES = 3.0 ** -np.arange(8)
_SLABS = 0.25 ** np.abs(np.subtract.outer(np.arange(_N_SCALES), np.arange(_N_SCALES)))
_MIXTURES = np.array([[1 - s, *s * slab / slab.sum()] for s in _SHARES for slab in _SLABS])


@dataclass(frozen=True, eq=False)
class Prior:
    """How the coefficients are grouped.

    Attributes
    ----------
    term : ndarray of shape (coefficients,)
        Coefficients of one term, such as a slope in each arm, are zero together.
    block : ndarray of shape (terms,)
        Each term's block, or `UNPENALISED`.
    sparse : ndarray of shape (blocks,)
        Whether few of a block's terms are expected to matter.
    omitted : ndarray of shape (blocks, 3)
        The candidates that were screened out of each block: their number, the coefficients of
        each, and their mean squared z-score. They are evidence that the block is sparse.
    largest : float
        The greatest plausible size of a coefficient.
    """

    term: Ints
    block: Ints
    sparse: Bools
    omitted: Floats
    largest: float

    @cached_property
    def support(self) -> Floats:
        """Each block's log prior weight on each mixture.

        Shares that would leave a block with far less than one term all mean that it is empty, so
        they fade out.
        """
        held = np.bincount(self.block + 1, minlength=len(self.sparse) + 1)[1:]
        expected = np.maximum(held + self.omitted[:, 0], 1)[:, None] * _SHARES
        exponent = np.where(self.sparse, *SHARE_EXPONENTS)[:, None]
        fewest = np.where(self.sparse, 0.1, 1)[:, None]
        logs = exponent * np.log(_SHARES) + 2 * np.minimum(np.log(expected / fewest), 0)
        return np.asarray(logs.repeat(_N_SCALES, axis=1))


@dataclass(frozen=True, eq=False)
class Posterior:
    """A ridge regression.

    Attributes
    ----------
    mean, variances : ndarray of shape (coefficients,)
        The coefficients, and the prior variances that give them.
    root : ndarray
        ``root.T @ root`` is the coefficients' covariance.
    retained : ndarray of shape (coefficients,)
        The share of each unshrunk estimate that is kept. Their sum is the degrees of freedom.
    """

    mean: Floats
    variances: Floats
    root: Floats
    retained: Floats

    def cavity(self) -> tuple[Floats, Floats]:
        """Return each coefficient's estimate without its own prior, and its variance."""
        return self.mean / self.retained, self.variances * (1 / self.retained - 1)


def ridge(precision: Floats, shift: Floats, variances: Floats) -> Posterior:
    """Combine the likelihood ``exp(shift @ b - b @ precision @ b / 2)`` with normal priors."""
    penalised = precision.copy()
    penalised.flat[:: len(shift) + 1] += 1 / variances + 1e-12 * precision.diagonal()
    factor = lapack.dpotrf(penalised.T, lower=True, overwrite_a=True)[0]
    root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    retained = 1 - np.einsum("ij,ij->j", root, root) / variances
    return Posterior((root @ shift) @ root, variances, root, retained.clip(1e-9, 1 - 1e-12))


def adapted_variances(posterior: Posterior, prior: Prior, error: float) -> Floats:
    """Step toward the ridge variances that give each coefficient its mean under the mixture.

    `error` is the standard error of a typical coefficient. Only half of the step is taken, on the
    log scale, since correlated columns are all updated at once.
    """
    kept, old = posterior.retained, posterior.variances
    least, noise = SMALLEST_SCALE * error, old * (1 - kept) / kept
    scales, chances, _ = _mixture(posterior.mean / kept, noise, prior, error)
    shares = (chances[prior.term, 1:] * scales**2 / (scales**2 + noise[:, None])).sum(axis=1)
    new = (noise * shares / (1 - shares + 1e-12)).clip(1e-4 * least**2, 4 * prior.largest**2)
    return np.where(prior.block[prior.term] == UNPENALISED, old, np.sqrt(new * old))


def excess_variances(posterior: Posterior, prior: Prior, error: float) -> tuple[Floats, Floats]:
    """Return what the mixture's posterior variance has beyond the ridge's.

    For each coefficient, that is the doubt about how far to shrink it. For each block, it is the
    expected sum of squares of the coefficients that were screened out.
    """
    kept = posterior.retained
    estimates, noise = posterior.mean / kept, posterior.variances * (1 - kept) / kept
    scales, chances, of_omitted = _mixture(estimates, noise, prior, error)
    shares, chances = scales**2 / (scales**2 + noise[:, None]), chances[prior.term, 1:]
    spread = (chances * shares**2).sum(axis=1) - (chances * shares).sum(axis=1) ** 2
    shares, (count, _, chi_square) = scales**2 / (scales**2 + error**2), prior.omitted.T
    squares = (of_omitted[:, 1:] * (shares + shares**2 * chi_square[:, None])).sum(axis=1)
    penalised = prior.block[prior.term] != UNPENALISED
    return penalised * spread.clip(0) * estimates**2, count * squares * error**2


def _mixture(
    estimates: Floats, noise: Floats, prior: Prior, error: float
) -> tuple[Floats, Floats, Floats]:
    """Return the scales, and the chances of 0 and of each: by term, and for omitted ones."""
    least = SMALLEST_SCALE * error
    scales = least * max(prior.largest / least, 2.0) ** (np.arange(_N_SCALES) / (_N_SCALES - 1))
    likelihood = _likelihoods(
        estimates, noise, prior.term, prior.omitted, error**2, np.append(0, scales**2)
    )
    support = prior.support.copy()
    chances = _chances(likelihood, prior.block, prior.omitted, support, _MIXTURES)
    omitted = support @ _MIXTURES * likelihood[len(prior.block) :]
    return scales, chances, omitted / omitted.sum(axis=1, keepdims=True)


@kernel
def _likelihoods(
    estimates: Floats, noise: Floats, term: Ints, omitted: Floats, typical: float, variances: Floats
) -> Floats:
    """Return each term's likelihood of each prior variance, and then each block's omitted ones'."""
    n_terms = term[-1] + 1
    logs = np.zeros((n_terms + len(omitted), len(variances)))
    for k in range(len(variances)):
        for j in range(len(term)):
            total = noise[j] + variances[k]
            logs[term[j], k] -= (np.log(total) + estimates[j] ** 2 / total) / 2
        total = 1 + variances[k] / typical
        for b in range(len(omitted)):
            logs[n_terms + b, k] -= omitted[b, 1] * (np.log(total) + omitted[b, 2] / total) / 2
    _exponentiate(logs)
    return logs


@kernel
def _chances(
    likelihood: Floats, block: Ints, omitted: Floats, support: Floats, mixtures: Floats
) -> Floats:
    """Return each term's posterior chance of each variance; `support` is updated in place."""
    n_terms, marginal = len(block), np.dot(likelihood, mixtures.T)
    for t in range(len(marginal)):
        b, count = (block[t], 1.0) if t < n_terms else (t - n_terms, omitted[t - n_terms, 0])
        if b >= 0 and count > 0:
            for h in range(len(mixtures)):
                support[b, h] += count * np.log(marginal[t, h])
    _exponentiate(support)
    for t in range(n_terms):
        for h in range(len(mixtures)):
            marginal[t, h] = support[max(block[t], 0), h] / marginal[t, h]
    chances: Floats = np.dot(marginal, mixtures)
    for t in range(n_terms):
        for k in range(chances.shape[1]):
            chances[t, k] *= likelihood[t, k]
    return chances


@kernel
def _exponentiate(logs: Floats) -> None:
    """Turn each row of logarithms into positive shares that sum to 1, in place."""
    for row in range(len(logs)):
        top, total = -np.inf, 0.0
        for k in range(logs.shape[1]):
            top = max(top, logs[row, k])
        for k in range(logs.shape[1]):
            logs[row, k] = np.exp(max(logs[row, k] - top, -200.0))
            total += logs[row, k]
        for k in range(logs.shape[1]):
            logs[row, k] /= total
