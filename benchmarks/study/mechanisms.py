"""The mechanisms of the default analysis, and how the ablation turns each off or triples it."""

from typing import Any, NamedTuple

import numpy as np


class Mechanism(NamedTuple):
    """A name under ssitr, and what takes its place without it; None if it cannot be turned off."""

    path: str
    without: Any = None


def nothing_added(weights, scores):
    return np.zeros(weights.shape[:-1]), np.full(weights.shape[:-1], 1e6)


def unweighted(received, propensity, weights):
    return weights


MECHANISMS = {
    "overlap weights": Mechanism("models.outcome.overlap_weights", unweighted),
    "design effects": Mechanism("models.dependence.design_effects", lambda *_: np.ones(1)),
    "propensity floor": Mechanism("models.propensity.FLOOR_SHARE", 1e-9),
    "floor on the chance of a label": Mechanism("numerics.weights.floored", np.asarray),
    "within transformation": Mechanism("numerics.strata.find_strata", lambda *_: None),
    "gaps in confounders": Mechanism("design.checks.confounded_gaps.PREDICTS_ARM", 0.0),
    "ranges without an arm": Mechanism("design.checks.positivity.SMALL_PART", 0.0),
    "admission of a term": Mechanism("models.builtin.admission.ADMISSION"),
    "shortlist of ramps": Mechanism("models.builtin.interactions.SHORTLIST"),
    "refitted knots": Mechanism("models.builtin.rounds._Rounds.move_knots", lambda _: False),
    "refitted indices": Mechanism("models.builtin.rounds._Rounds.free_indices", lambda _: None),
    "window of the rule": Mechanism("rules.linear.corrected.FINE_WIDTH"),
    "threshold in place of the rule": Mechanism("rules.linear.corrected.CLEAR_GAIN", 1e6),
    "a window for each coefficient": Mechanism("rules.linear.inversion.REFIT_COLUMNS", 0),
    "Wald's interval within the test's": Mechanism("evaluation.coefficients.WALD_POWER", 1e6),
    "leave-one-out residuals": Mechanism("numerics.weights.retained_share", np.ones_like),
    "targeted update": Mechanism("scores.targeting.targeted", lambda found: found),
    "pooled variance": Mechanism("scores.variance.small_sample_terms", nothing_added),
    "pooled variance's weight": Mechanism("scores.variance.PRIOR_ROWS"),
    "common support": Mechanism(
        "evaluation.estimate.unsupported_weights", lambda scores, _: np.zeros(scores.n_arms)
    ),
    "skewness": Mechanism("evaluation.intervals.limited_skew", lambda skew, _: 0 * skew),
    "limit on skewness": Mechanism("evaluation.intervals.MOST_SKEW", 100.0),
    "refit variance": Mechanism("evaluation.held_out.REFIT_MULTIPLE", 0.0),
    "penalty of a split": Mechanism("rules.tree.learn.POSTERIOR_PENALTY", 1e-9),
}
