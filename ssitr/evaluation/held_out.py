"""The one driver that refits a rule without each fold, and scores it on that fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.design.sample import take_rows
from ssitr.rules.rule import Learner, Rule
from ssitr.runtime.blocks import by_block
from ssitr.runtime.parallel import run_tasks
from ssitr.runtime.pool import on_cores
from ssitr.scores.cross_fit import CrossFit
from ssitr.scores.scores import Scores


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A rule and its alternatives, on rows that their models have never seen.

    Attributes
    ----------
    scores : Scores
        Of what the final rule chooses among.
    rule : Scores
        The one column of the rule.
    refit_spread : ndarray of shape (labeled,), or None
        The range of each row's correction, over the choices of the final and the refitted rules.
    at_random : ndarray of shape (arms,), or None
        Under a budget, the share of rows that the rule gives each column of `scores`.
    """

    scores: Scores
    rule: Scores
    refit_spread: Floats | None
    at_random: Floats | None = None

    @classmethod
    def fixed(cls, scores: Scores, choice: Ints | int) -> "HeldOut":
        """Return a rule that was not learned from these rows."""
        return cls(scores, scores.following(choice), None)

    def beside_random(self, choice: Ints) -> "HeldOut":
        """Ask for the value of random allocation, in the shares of each row's held-out `choice`."""
        shares = np.bincount(choice, self.scores.shares, self.scores.n_arms).astype(float)
        return replace(self, at_random=shares)

    def take(self, rows: Ints) -> "HeldOut":
        """Return these rows, whose positions must not decrease."""
        spread = take_rows(self.refit_spread, rows)
        return HeldOut(self.scores.take(rows), self.rule.take(rows), spread)


def refit(cross_fit: CrossFit, x: Floats, learner: Learner) -> list[Rule]:
    """Return the rule that is learned without each fold."""
    task, trainings = partial(learner, x), cross_fit.trainings
    return run_tasks(task, trainings, n_jobs=cross_fit.n_jobs, label="Refitting the rule")


def hold_out(
    cross_fit: CrossFit, x: Floats, final: Rule, refitted: Sequence[Rule], budgeted: bool = False
) -> HeldOut:
    """Score each fold under the rule that was `refitted` without it.

    A `final` rule that makes one choice for all is that choice, and has its scores. A `budgeted`
    rule is also compared with giving each arm to the same share of rows at random.
    """
    if budgeted:
        rules = cross_fit, x, final, refitted
        return hold_out(*rules).beside_random(held_out_choice(*rules))
    scores, choice = cross_fit.held_out, final.predict(x)
    if not np.ptp(choice):
        return HeldOut.fixed(scores.grouped(final.groups), int(choice[0]))
    labeled = scores.take(np.arange(scores.n_labeled))
    with on_cores(cross_fit.n_jobs):
        corrections = [
            labeled.grouped(rule.groups).following(rule.predict(x[: labeled.n_rows])).corrections
            for rule in (final, *refitted)
        ]
    spread = np.ptp(corrections, axis=0)[:, 0]
    return HeldOut(scores.grouped(final.groups), followed(cross_fit, x, refitted), spread)


def followed(cross_fit: CrossFit, x: Floats, refitted: Sequence[Rule]) -> Scores:
    """Return the one column in which each fold follows the rule `refitted` without it."""
    rows = [np.flatnonzero(cross_fit.folds == fold) for fold in range(len(refitted))]
    with on_cores(cross_fit.n_jobs):
        parts = [
            cross_fit.held_out.grouped(rule.groups).take(at).following(_choices(rule, x, at))
            for rule, at in zip(refitted, rows, strict=True)
        ]
    return Scores.joined(parts, rows)


def held_out_choice(cross_fit: CrossFit, x: Floats, final: Rule, refitted: Sequence[Rule]) -> Ints:
    """Return each row's choice as `hold_out` makes it, among the groups of the `final` rule.

    A group that only a refitted rule has counts as the final group of its first arm.
    """
    choice = np.array(final.predict(x))
    for fold, rule in enumerate(refitted if np.ptp(choice) else ()):
        rows = np.flatnonzero(cross_fit.folds == fold)
        first_arms = np.unique(rule.groups, return_index=True)[1]
        choice[rows] = final.groups[first_arms][_choices(rule, x, rows)]
    return choice


def _choices(rule: Rule, x: Floats, rows: Ints) -> Ints:
    return by_block(lambda block: rule.predict(x[rows[block]]), len(rows))
