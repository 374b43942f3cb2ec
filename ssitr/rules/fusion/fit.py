"""The first stage: calibrate each arm, take out the main effect, and fuse."""

from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.design.sample import Sample
from ssitr.errors import SsitrError
from ssitr.rules.fusion.balance import Balance, arm_rows, balance_arms
from ssitr.rules.fusion.evidence import fit_arms, pseudo_inverse
from ssitr.rules.fusion.features import Features
from ssitr.rules.fusion.groups import FusionSettings, Grouping, choose_groups
from ssitr.rules.fusion.least_squares import least_squares
from ssitr.rules.fusion.working_model import working_model
from ssitr.runtime.blocks import single_threaded_blas

_LARGEST_PROBLEM = 500_000


@dataclass(frozen=True, eq=False)
class FusionProblem:
    """A sample, the `columns` to balance on each of its rows, and the user's choices."""

    sample: Sample
    columns: Floats
    settings: FusionSettings

    def take(self, rows: Ints) -> "FusionProblem":
        """Return the same problem on these rows."""
        return FusionProblem(self.sample.take(rows), self.columns[rows], self.settings)


@dataclass(frozen=True, eq=False)
class FusionFit:
    """Groups of arms and how they were found.

    Coefficients are of the reward, on a constant and the rule's columns in their own units.

    Attributes
    ----------
    grouping : Grouping
    coefficients : ndarray of shape (groups, terms)
        Refitted in each group, with no penalty.
    weights : ndarray of shape (labeled,)
        They sum to 1 in each arm.
    balance : Balance
    n_curves : int
        The number of nonlinear terms in which arms were compared.
    """

    grouping: Grouping
    coefficients: Floats
    weights: Floats
    balance: Balance
    n_curves: int


def fit_fusion(problem: FusionProblem) -> FusionFit:
    """Fuse the arms of a sample, after weighting each to the population's means.

    Every arm needs a labeled row. Arms are compared on the confounders too, but these are
    averaged out of the coefficients that are returned, which a rule may therefore use.
    """
    n_arms, width = (
        problem.sample.n_arms,
        problem.sample.rule.shape[1] + problem.sample.adjust.shape[1],
    )
    if n_arms * width**2 > _LARGEST_PROBLEM:
        raise SsitrError(
            f"Fusing {n_arms} arms on {width} columns is past the limit of {_LARGEST_PROBLEM:,} "
            "for arms x columns squared. Use fewer terms, or give fit_tree `fuse=False`."
        )
    with single_threaded_blas():
        return _fit(problem)


def _fit(problem: FusionProblem) -> FusionFit:
    sample, settings = problem.sample, problem.settings
    n, rows, features = sample.n_labeled, arm_rows(sample), Features.of(sample)
    shares, balance = balance_arms(sample, problem.columns, settings.gamma)
    weights = shares * balance.effective_sizes[sample.arm[:n]]
    center = float(sample.reward.mean())
    scale = float(sample.reward.std()) if np.ptp(sample.reward) > 0 else np.inf
    reward = (sample.reward - center) / scale
    cluster = None if sample.cluster is None else sample.cluster[:n]
    model = working_model(features.labeled, reward, weights, rows, cluster, settings.curves)
    fits = fit_arms(model.X, model.response, weights, rows, cluster)
    grouping = choose_groups(fits, settings)

    members = np.eye(grouping.groups.max() + 1)[grouping.groups].T
    inverses = pseudo_inverse(np.tensordot(members, fits.grams, 1))
    refitted = np.einsum("gij,gj->gi", inverses, members @ fits.moments)
    units = _to_rule_units(features, model.X, weights) * (scale if np.isfinite(scale) else 0)
    origin = center * np.eye(units.shape[1])[0]
    path = replace(grouping.path, coefficients=grouping.path.coefficients @ units + origin)
    coefficients = refitted @ units + origin
    return FusionFit(replace(grouping, path=path), coefficients, shares, balance, model.n_curves)


def _to_rule_units(features: Features, X: Floats, weights: Floats) -> Floats:
    """Return the regression of each column of `X` on a constant and the rule's raw columns."""
    p = features.n_rule
    units = least_squares(features.labeled[: 1 + p], X.T, weights).T.copy()
    units[:, 1:] /= features.scale[:p]
    units[:, 0] -= units[:, 1:] @ features.center[:p]
    return units
