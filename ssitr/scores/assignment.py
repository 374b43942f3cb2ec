"""Each row's chances of its arm and of its label.

Their models read no outcome, so they are fitted once, on all rows. The weights are then the same
in every fold and under every seed. Only a scikit-learn classifier, which may overfit, is
cross-fitted.
"""

from dataclasses import replace

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.sample import Sample
from ssitr.models.features import Features
from ssitr.models.labeling import Labeling
from ssitr.models.learners import Models
from ssitr.models.propensity import clip_propensity, fit_propensity, propensity_floor
from ssitr.scores.folds import make_folds
from ssitr.scores.populations import tilted
from ssitr.scores.thinning import thin

_POOL = 2, 2000
"""The pool of the propensity and labeling: rows for each labeled row, and the fewest."""


def with_chances(sample: Sample, models: Models, rng: np.random.Generator) -> Sample:
    """Return the sample with its chances filled in, and its population's weights."""
    features = Features.of(sample)
    leading = fitted = _leading_as_labeled(sample)
    if sample.surrogates is not None and models.propensity is None:
        fitted = _leading_as_labeled(thin(sample)[1])
    pool, propensity = thin(fitted, *_POOL)[1], sample.propensity
    if propensity is None:
        if models.propensity is None:
            propensity = fit_propensity(pool, features, models, rng)(sample)
        else:
            propensity = _cross_fitted(pool, features, models, rng)
        allowed = sample.allowed[: sample.n_leading]
        propensity = clip_propensity(propensity, propensity_floor(sample), allowed)
    labeling = Labeling.fit(pool, features)
    filled = replace(
        sample,
        propensity=propensity,
        chance=labeling(leading),
        unrepresented=labeling.unrepresented(leading),
    )
    return tilted(filled, known=sample.propensity is not None)


def _leading_as_labeled(sample: Sample) -> Sample:
    return replace(sample, outcome=np.zeros(sample.n_leading), surrogates=None, censoring=None)


def _cross_fitted(
    sample: Sample, features: Features, models: Models, rng: np.random.Generator
) -> Floats:
    folds, n = make_folds(sample, rng), sample.n_labeled
    propensity = np.empty((n, sample.n_arms))
    for fold in np.unique(folds[:n]):
        model = fit_propensity(sample.take(np.flatnonzero(folds != fold)), features, models, rng)
        rows = np.flatnonzero(folds[:n] == fold)
        propensity[rows] = model(sample.take(rows))
    return propensity
