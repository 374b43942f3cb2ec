"""Improve a grouping by moving one arm, or joining two groups, at a time.

The lasso never undoes a fusion, so a noisy arm can join the wrong group early on its path, or
stay alone until whole groups have joined.
"""

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.scores.fusion.criterion import count_prior, criterion, likeliest_prior, size_prior
from ssitr.scores.fusion.likelihood import Likelihood


def refine(likelihood: Likelihood, groups: Ints, variances: Floats, n_groups: int | None) -> Ints:
    """Return a grouping that no proposed change improves, with `n_groups` groups if given."""
    while n_groups is not None and groups.max() >= n_groups:
        groups = _Changes(likelihood, groups, variances).best_join()
    best = criterion(likelihood, groups, variances)
    while True:
        changes = _Changes(likelihood, groups, variances)
        proposals = [changes.best_move(keep_count=n_groups is not None)]
        if n_groups is None:
            proposals.append(changes.best_join())
        scores = [criterion(likelihood, proposal, variances) for proposal in proposals]
        if not min(scores) < best - 1e-6:
            return groups
        groups, best = proposals[int(np.argmin(scores))], min(scores)


class _Changes:
    """Ranks changes with the prior held at its likeliest, where groups add up separately."""

    def __init__(self, likelihood: Likelihood, groups: Ints, variances: Floats) -> None:
        self.groups, self.sizes = groups, np.bincount(groups)
        common, self.variance = likeliest_prior(likelihood.pooled(groups), variances)
        self.arms = Likelihood(
            likelihood.precision, likelihood.shift - likelihood.precision @ common
        )
        self.pooled = self.arms.pooled(groups)
        self.scores = self._score(self.pooled.precision, self.pooled.shift, self.sizes)

    def best_move(self, keep_count: bool) -> Ints:
        """Move an arm out of a group of several, to another group or one of its own."""
        arms, pooled, own = self.arms, self.pooled, self.groups
        movable = np.flatnonzero(self.sizes[own] > 1)
        precision, shift, home = arms.precision[movable], arms.shift[movable], own[movable]
        left = self._score(
            pooled.precision[home] - precision, pooled.shift[home] - shift, self.sizes[home] - 1
        )
        arrivals = [
            self._score(pooled.precision[g] + precision, pooled.shift[g] + shift, size + 1) - score
            for g, (size, score) in enumerate(zip(self.sizes, self.scores, strict=True))
        ]
        if not keep_count and len(movable):
            price = np.diff(count_prior(arms))[own.max()]
            arrivals.append(self._score(precision, shift, np.ones_like(home)) + price)
        gains = np.array(arrivals) + left - self.scores[home]
        gains[home, np.arange(len(home))] = -np.inf
        if not np.isfinite(gains).any():
            return own
        group, arm = np.unravel_index(gains.argmax(), gains.shape)
        return _renumber(np.where(np.arange(len(own)) == movable[arm], group, own))

    def best_join(self) -> Ints:
        """Join two groups, if there are two."""
        precision, shift, sizes = self.pooled.precision, self.pooled.shift, self.sizes
        gains = np.full((len(sizes), len(sizes)), -np.inf)
        for g in range(1, len(sizes)):
            joined = self._score(
                precision[:g] + precision[g], shift[:g] + shift[g], sizes[:g] + sizes[g]
            )
            gains[g, :g] = joined - self.scores[:g] - self.scores[g]
        later, earlier = np.unravel_index(gains.argmax(), gains.shape)
        return _renumber(np.where(self.groups == later, earlier, self.groups))

    def _score(self, precision: Floats, shift: Floats, sizes: Ints) -> Floats:
        """Return each group's log marginal likelihood and its share of the log prior."""
        posterior = precision + np.diag(1 / self.variance)
        fit = np.einsum("gi,gi->g", shift, np.linalg.solve(posterior, shift[..., None])[..., 0])
        volume = np.linalg.slogdet(posterior)[1] + np.log(self.variance).sum()
        scores: Floats = (fit - volume) / 2 + size_prior(self.arms, precision, sizes)
        return scores


def _renumber(groups: Ints) -> Ints:
    """Number groups from 0 in order of first appearance."""
    _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[codes]
