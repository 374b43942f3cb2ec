"""The nuisance models of one sample, and the scores that they give to any rows."""

from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.sample import Sample
from ssitr.models.features import Features, covariates
from ssitr.models.labeling import Labeling
from ssitr.models.learners import Models
from ssitr.models.outcome import Outcome, fit_outcome
from ssitr.models.propensity import Propensity, clip_propensity, fit_propensity, propensity_floor
from ssitr.runtime.blocks import by_block
from ssitr.scores.endpoints import Endpoint, fit_endpoint
from ssitr.scores.scores import Scores
from ssitr.scores.thinning import thin

_POOL = 2, 2000
"""The pool of the propensity and labeling: rows for each labeled row, and the fewest."""


@dataclass(frozen=True, eq=False)
class Nuisance:
    """The fitted models; there is no `outcome` where the user gave its predictions."""

    endpoint: Endpoint
    features: Features
    propensity: Propensity
    floor: Floats
    outcome: Outcome | None
    labeling: Labeling

    @classmethod
    def fit(
        cls, sample: Sample, models: Models, lacking: bool, rng: np.random.Generator
    ) -> "Nuisance":
        """Fit all of them; `lacking` says that some rows to be scored lack the confounders."""
        features, floor = Features.of(sample, lacking), propensity_floor(sample)
        assigned = sample if sample.surrogates is not None else thin(sample, *_POOL)[1]
        propensity, outcome = fit_propensity(assigned, features, models, rng), None
        chances = clip_propensity(propensity(sample), floor)
        endpoint = fit_endpoint(sample, chances[: sample.n_labeled])
        numeric = endpoint(sample, fitted=True)
        if sample.means is None:
            own = None if models.outcome is not None else endpoint.outcome_model(sample, chances)
            known = _measured(endpoint, sample) if models.classifies_outcome else numeric
            outcome = own or fit_outcome(known, features, models, chances, rng)
        labeling = Labeling.fit(thin(numeric, *_POOL)[1], features)
        return cls(endpoint, features, propensity, floor, outcome, labeling)

    def score(self, sample: Sample, *, fitted: bool = False) -> Scores:
        """Score a sample, which is the one that the models were `fitted` on or is held out."""
        known, chance = self.endpoint.measured(sample)
        measured = None if known is None else sample.sign * known - sample.paid
        recorded = sample.sign * self.endpoint.recorded(sample) - sample.paid
        sample = self.endpoint(sample, fitted=fitted)
        n, sign, (imputed, means) = sample.n_labeled, sample.sign, self.predict(sample)
        seen = np.array(sample.bounds or sample.outcome) * sign
        return Scores(
            imputed=sign * imputed - sample.prices,
            prices=sample.prices,
            means=sign * means - sample.prices[:n],
            propensity=clip_propensity(self.propensity(sample), self.floor),
            received=sample.arm[:n, None] == np.arange(sample.n_arms),
            reward=sample.reward,
            recorded=recorded,
            leverage=np.zeros(n) + (self.outcome.leverage if fitted and self.outcome else 0),
            chance=self.labeling(sample),
            arm=sample.arm,
            weights=sample.target_weights,
            cluster=sample.cluster,
            sign=sign,
            limits=(seen.min(initial=np.inf), seen.max(initial=-np.inf)),
            shrunk=self.outcome is not None and self.outcome.shrunk,
            measured=measured,
            measured_chance=chance,
        )

    def predict(self, sample: Sample) -> tuple[Floats, Floats]:
        """Return the means of all rows from what all have, and of labeled rows from everything."""
        outcome, features, n = self.outcome, self.features, sample.n_labeled
        if outcome is None:
            return np.asarray(sample.means), np.asarray(sample.means)[:n]

        def impute(rows: slice) -> Floats:
            return outcome(features.shared(covariates(sample, rows))).T

        imputed = by_block(impute, sample.n_rows).T
        if features.regression is None:
            return imputed, imputed[:n]
        return imputed, by_block(lambda rows: outcome(covariates(sample, rows)).T, n).T


def _measured(endpoint: Endpoint, sample: Sample) -> Sample:
    """Return rows whose outcomes are classes, weighted to stand for those with only surrogates."""
    labeled, chance = sample.labeled_only(), endpoint.measured(sample)[1]
    return sample if chance is None else replace(labeled, weights=labeled.weights / chance)
