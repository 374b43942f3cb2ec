"""What a budgeted rule is compared with: giving each arm to the same share of rows, at random."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.evaluation.estimate import Estimate
from ssitr.evaluation.held_out import HeldOut
from ssitr.rules.rule import Rule
from ssitr.scores.cross_fit import CrossFit


def beside_random(held_out: HeldOut, choice: Ints) -> HeldOut:
    """Ask for the value of random allocation, in the shares of each row's held-out `choice`."""
    scores = held_out.scores
    shares = np.bincount(choice, scores.shares, scores.n_arms).astype(float)
    return replace(held_out, at_random=shares)


def held_out_choice(cross_fit: CrossFit, x: Floats, final: Rule, refitted: Sequence[Rule]) -> Ints:
    """Return each row's choice as `hold_out` makes it, among the groups of the `final` rule.

    A group that only a refitted rule has counts as the final group of its first arm.
    """
    choice = np.array(final.predict(x))
    for fold, rule in enumerate(refitted if np.ptp(choice) else ()):
        rows, first_arms = cross_fit.folds == fold, np.unique(rule.groups, return_index=True)[1]
        choice[rows] = final.groups[first_arms][rule.predict(x[rows])]
    return choice


def mixture(arms: Sequence[Estimate], shares: Floats) -> Estimate:
    """Return the value of drawing each row's arm with these probabilities."""
    parts = ([getattr(arm, field.name) for arm in arms] for field in fields(Estimate))
    return Estimate(*(shares @ np.array(part) for part in parts))
