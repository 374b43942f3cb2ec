"""Checks of a given propensity against the arms that the rows received."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.design.checks.chance import is_rare, log_tail, thinned
from ssitr.design.frames.levels import Level
from ssitr.design.sample import Sample
from ssitr.errors import SsitrError, counted

# However many rows show it, less than this passes, as a rounded or estimated propensity may.
OVERALL_ODDS_RATIO, LOCAL_ODDS_RATIO = 1.5, 2.5
DIFFERENCE_IF_CONSTANT, DIFFERENCE_IF_VARYING = 0.2, 0.35  # In standard deviations.


class _Assignments(NamedTuple):
    """Some rows, with an indicator and a chance of each arm, and their independent units.

    They are `selected` where others have an arm too, and labeling may then explain an imbalance.
    """

    rows: Ints
    received: Floats
    chances: Floats
    weights: Floats
    unit: Ints
    varies: bool
    selected: bool


def check_propensity(sample: Sample, arms: Sequence[Level], names: Sequence[str]) -> None:
    """Refuse a propensity that the assignments contradict.

    It must match each arm's share, overall and where it is low or high. One that differs between
    rows must also account for the arms' differences in the rule's columns, which have `names`.
    """
    if sample.propensity is None:
        return
    given = _assignments(sample, sample.propensity, sample.arm >= 0)
    finding = _miscalibration(given, arms)
    if not finding and given.varies and not given.selected:
        columns = _standardised(sample.rule[given.rows], given.weights)
        finding = _imbalance(given, arms, columns, names)
    if finding:
        raise SsitrError(
            f"The assignments contradict `propensity`: {finding}. A lone value must be the chance "
            f"of the treated arm, {arms[-1]!r}, and not of the control or of the arm received. "
            "Correct it or `treated`, or omit it to have it estimated."
        )


def check_unaffected(sample: Sample, arms: Sequence[Level], names: Sequence[str]) -> None:
    """Refuse a confounder that differs between the arms, though the propensity says it cannot."""
    if sample.propensity is None or not names:
        return
    usable = (sample.arm >= 0) & ~np.isnan(sample.adjust[:, 0])
    given = _assignments(sample, sample.propensity, usable)
    y, x = (_standardised(each[given.rows], given.weights) for each in (sample.adjust, sample.rule))
    residuals = y - x @ np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ y)  # For more power.
    if finding := _imbalance(given, arms, residuals, names):
        raise SsitrError(
            f"In `adjust`, {finding}. If it was measured after treatment, adjusting for it would "
            "bias the effect: move it to `surrogates=`. Otherwise the propensity is wrong: omit "
            "it to have it estimated."
        )


def _miscalibration(given: _Assignments, arms: Sequence[Level]) -> str:
    """Describe any rows in which an arm's share is far from its mean chance."""
    from scipy.special import logit

    for code in reversed(range(len(arms))):
        chance = given.chances[:, code]
        low, middle, high = np.quantile(chance, [0.25, 0.5, 0.75])
        groups = [chance > -1, chance <= low, chance <= middle, chance > middle, chance >= high]
        for group in filter(np.any, groups):
            weights = given.weights[group]
            expected = np.average(chance[group], weights=weights)
            observed = np.average(given.received[group, code], weights=weights)
            trials = weights.sum() ** 2 / np.sum(np.bincount(given.unit[group], weights) ** 2)
            rare = is_rare(log_tail(observed, expected, trials), len(arms) * len(groups))
            tolerated = OVERALL_ODDS_RATIO if group.all() else LOCAL_ODDS_RATIO
            if rare and abs(logit(observed) - logit(expected)) > np.log(tolerated):
                return (
                    f"in {counted(group.sum(), 'row')} it gives the arm {arms[code]!r} a mean "
                    f"chance of {expected:.2f}, but {observed:.0%} of them received it"
                )
    return ""


def _imbalance(
    given: _Assignments, arms: Sequence[Level], columns: Floats, names: Sequence[str]
) -> str:
    """Describe any column that a score test finds to predict an arm beyond its chance."""
    most = DIFFERENCE_IF_VARYING if given.varies else DIFFERENCE_IF_CONSTANT
    for code in reversed(range(len(arms))):
        chance = given.chances[:, code]
        variance = given.weights * chance * (1 - chance)
        centered = columns - variance @ columns / (variance.sum() or 1)
        residual = given.weights * (given.received[:, code] - chance)
        total = residual @ centered
        for at in np.flatnonzero(np.abs(total) > most * variance.sum()).tolist():
            by_unit = np.bincount(given.unit, residual * centered[:, at])
            # For a rare flag or a rare arm, either variance alone can be far too small.
            spread = max(by_unit @ by_unit, (given.weights * variance) @ centered[:, at] ** 2)
            if is_rare(-(total[at] ** 2) / (2 * spread), len(arms) * len(names)):
                return (
                    f"{names[at]!r} differs by {total[at] / variance.sum():+.2f} standard "
                    f"deviations in the arm {arms[code]!r}, beyond what the given propensity allows"
                )
    return ""


def _assignments(sample: Sample, propensity: Floats, usable: Bools) -> _Assignments:
    """Gather the `usable` rows whose propensity is known, which a constant one is for all."""
    varies = bool(np.ptp(propensity, axis=0).any())
    known = len(propensity) if varies else sample.n_rows
    rows = thinned(np.flatnonzero(usable[:known]))
    arm, weights = sample.arm[rows], sample.weights[rows]
    received = np.eye(sample.n_arms)[arm]
    chances = propensity[rows if varies else np.zeros_like(rows)]
    selected = bool(usable[:known].sum() < (sample.arm >= 0).sum())
    if selected:  # One arm may be labeled more often.
        shares = (weights @ received).clip(min=1e-12)
        for _ in range(20):
            chances = chances * shares / (weights @ chances)
            chances /= chances.sum(axis=1, keepdims=True)
    unit = np.arange(len(rows)) if sample.cluster is None else sample.cluster[rows]
    return _Assignments(rows, received, chances, weights, unit, varies, selected)


def _standardised(columns: Floats, weights: Floats) -> Floats:
    ranges = np.ptp(columns, axis=0)
    centered = columns - np.average(columns, axis=0, weights=weights)
    centered /= np.where(ranges > 0, ranges, np.inf)
    spread = np.sqrt(np.average(centered**2, axis=0, weights=weights))
    return np.asarray(centered / np.where(ranges > 0, spread, 1))
