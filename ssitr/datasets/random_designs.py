"""Random two-arm designs, each with its truth."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, ndtr

from ssitr import options
from ssitr.arrays import Floats, Ints, Seed
from ssitr.datasets.best_rule import SMALLEST_SHARE, best_linear_rule
from ssitr.datasets.covariates import MARGINS, MOST_INCOMPLETE, Covariates
from ssitr.datasets.mechanisms import Mechanisms
from ssitr.datasets.outcomes import HORIZON, OUTCOMES, survival_time
from ssitr.datasets.traits import Traits

_SIZES = {"none": (0, 0), "constant": (0.15, 0.4), "weak": (0.15, 0.35), "strong": (0.6, 1.2)}


class RandomDesign:
    """A population with two arms, 0 and 1, in which a higher outcome is better.

    Attributes
    ----------
    traits : Traits
    formula : str
    options : dict
        What an analyst knows, as keywords of `fit`: the propensity in a trial, the columns of
        clusters, weights and the surrogate, and the horizon and estimand.
    """

    def __init__(self, traits: Traits, rng: np.random.Generator) -> None:
        continuous = rng.choice(list(MARGINS)[:3])
        others = rng.choice(list(MARGINS), traits.p - 2, p=[0.3, 0.1, 0.25, 0.25, 0.1])
        margins = ("normal", continuous, *others)
        self._covariates = Covariates(margins, traits.correlation, traits.missing)
        self._draw = draw = Mechanisms(self._covariates.population(12)[0], rng)
        self._baseline = draw.baseline(traits.baseline, traits.confounding == "corner")
        self._effect, self._hyperplane = draw.effect(traits.form)
        self._propensity = draw.propensity(traits.confounding, traits.allocation)
        self._selection, self._labeling, self._dropout = draw.index(), draw.index(), draw.index()
        self._prognosis, self._size = rng.uniform(0.3, 1.2), rng.uniform(*_SIZES[traits.size])
        self._better_arm, self._within_site = rng.integers(2), rng.uniform(0.05, 0.3)
        self._outcome = OUTCOMES[traits.outcome]
        if traits.censoring:
            self._outcome = survival_time(traits.censoring, traits.tied, rng.uniform(0.8, 1.6))

        response = "Surv(time, event)" if traits.censoring else "y"
        known = {
            "propensity": traits.confounding == "none" and traits.allocation,
            "cluster": traits.clusters and "site",
            "weights": traits.weights and "w",
            "horizon": traits.censoring and HORIZON,
            "estimand": traits.censoring,
            "surrogates": traits.surrogate is not None and "s",
        }
        self.traits = traits
        self.formula = f"{response} ~ a | {' + '.join(self._covariates.names)}"
        self.options: dict[str, Any] = {name: value for name, value in known.items() if value}

    def sample(self, rng: Seed = None) -> pd.DataFrame:
        """Draw a data set, in which the outcome is missing on the unlabeled rows."""
        generator, traits = options.generator(rng), self.traits
        x, rows, noise = self._rows(generator)
        known, size = np.nan_to_num(rows[self._covariates.names].to_numpy()), len(rows)
        a = (generator.random(size) < self._propensity(known)).astype(int)
        parameters = self._predictors(x) if traits.censoring else self._means(x)
        y = self._outcomes(np.choose(a, noise), np.choose(a, parameters))
        return self._observed(generator, rows, a, y, 1.5 * HORIZON)

    def _outcomes(self, noise: Floats, parameters: Floats) -> Floats:
        return np.asarray(self._outcome.quantile(ndtr(noise), parameters), float)

    def _observed(
        self, generator: np.random.Generator, rows: pd.DataFrame, a: Ints, y: Any, closes: Any
    ) -> pd.DataFrame:
        """Censor the outcomes, at the latest when the study `closes`, and choose those to label."""
        traits, size, treated = self.traits, len(rows), a / (self.traits.arms - 1)
        known = np.nan_to_num(rows[self._covariates.names].to_numpy())
        outcomes = pd.DataFrame({"y": y}, dtype=float)
        score = 0.6 * np.clip(self._labeling(known), -2.5, 2.5) + 0.4 * treated
        if traits.censoring:
            rate = (
                0.4 * np.exp(0.5 * np.tanh(self._dropout(known)) + 0.4 * (treated - 0.5)) / HORIZON
            )
            end = np.minimum(generator.exponential(1 / rate), closes)
            end = np.ceil(end) if traits.tied else end
            outcomes = pd.DataFrame({"time": np.minimum(y, end), "event": y <= end}, dtype=float)
            y = np.minimum(y, HORIZON) if traits.censoring == "rmst" else y > HORIZON
        if traits.surrogate is not None:
            error = np.sqrt(1 - traits.surrogate**2) * generator.normal(size=size)
            rows["s"] = traits.surrogate * (y - y.mean()) / y.std() + error
            score += 0.6 * np.tanh(rows["s"].to_numpy())
        priority = score * (traits.labeling == "dependent") + generator.logistic(size=size)
        outcomes.iloc[np.argsort(-priority)[traits.n :]] = np.nan
        return pd.concat([outcomes.assign(a=a), rows], axis=1)

    @cached_property
    def population(self) -> pd.DataFrame:
        """The recorded covariates of 65,536 quasi-random rows, over which `values` averages."""
        return pd.DataFrame(self._covariates.population(16)[1], columns=self._covariates.names)

    @property
    def effect(self) -> Floats:
        """The true effect of each row of `population`, given even its unrecorded covariates."""
        return np.asarray(self._truth[1] - self._truth[0])

    def effect_of(self, rows: pd.DataFrame) -> Floats:
        """Return the true effect of rows whose covariates are all recorded."""
        untreated, treated = self._means(rows[self._covariates.names].to_numpy(float))
        return treated - untreated

    def values(self, rule: Callable[[pd.DataFrame], ArrayLike]) -> pd.Series:
        """Return the true values of a rule, of observed care and of each arm.

        `rule` maps a frame to arms, as a fit's `predict` does. The index is that of `value()`.
        """
        treated = np.asarray(rule(self.population), float)
        shares: dict[str, Any] = {
            "rule": treated,
            "observed": self._truth[2],
            "all 0": 0,
            "all 1": 1,
        }
        return pd.Series({k: np.mean(self._truth[0] + v * self.effect) for k, v in shares.items()})

    @cached_property
    def params(self) -> pd.Series | None:
        """The best linear rule at unit raw norm, indexed as a fit's `params` is.

        It is None where one arm is best for 95% or more, or the optimum is ill defined. A missing
        covariate is set to its mean, and has an indicator.
        """
        names, incomplete = self._covariates.names, self._covariates.incomplete
        if min(np.mean(self.effect > 0), np.mean(self.effect < 0)) < SMALLEST_SHARE:
            return None
        best = self._hyperplane
        if best is None or incomplete:
            x, recorded = self._covariates.population(18, seed=1)
            gaps, (untreated, treated) = np.isnan(recorded), self._means(x)
            filled = np.where(gaps, np.nanmean(recorded, axis=0), recorded)
            best = best_linear_rule(np.hstack([filled, gaps[:, incomplete]]), treated - untreated)
        index = ["Intercept", *names, *(f"is.na({names[j]})" for j in incomplete)]
        return None if best is None else pd.Series(best / np.linalg.norm(best), index)

    @cached_property
    def _truth(self) -> tuple[Floats, Floats, Floats]:
        """Each arm's mean outcome and the propensity, in `population`."""
        x, recorded = self._covariates.population(16)
        return *self._means(x), self._propensity(np.nan_to_num(recorded))

    def _predictors(self, x: Floats) -> tuple[Floats, Floats]:
        effect = 2 * self._better_arm - 1 if self.traits.size == "constant" else self._effect(x)
        baseline, unit = self._prognosis * self._baseline(x), self._outcome.unit
        return unit * baseline, unit * (baseline + self._size * effect)

    def _means(self, x: Floats) -> tuple[Floats, Floats]:
        outcome, (untreated, treated) = self._outcome, map(self._outcome.mean, self._predictors(x))
        if self.traits.size != "constant" or self.traits.censoring:
            return untreated, treated
        step = float(np.diff(outcome.mean(np.array([0, outcome.unit * self._size])))[0])
        worse = untreated * (1 - step * outcome.bounded)
        return worse + step * (1 - self._better_arm), worse + step * self._better_arm

    def _rows(self, rng: np.random.Generator) -> tuple[Floats, pd.DataFrame, Floats]:
        """Draw the true covariates, the recorded columns, and normal noise for each arm."""
        traits = self.traits
        size = round(traits.n * (1 + traits.pool))
        candidates = 4 * size + 100 if traits.weights else size
        normals, columns = rng.normal(size=(candidates, traits.p + 2)), {}
        if traits.clusters:
            shares = rng.dirichlet(np.full(max(30, traits.n // 20), 3))
            columns["site"] = site = rng.choice(len(shares), candidates, p=shares)
            shared = rng.normal(size=(len(shares), traits.p + 2))[site]
            normals = np.sqrt(1 - self._within_site) * normals + np.sqrt(self._within_site) * shared
        uniforms = rng.random((candidates, MOST_INCOMPLETE))
        x, recorded = self._covariates.transform(normals[:, 2:], uniforms)
        kept = np.arange(size)
        if traits.weights:
            chance = 0.15 + 0.7 * expit(1.5 * self._selection(np.nan_to_num(recorded)))
            columns["w"], kept = 1 / chance, np.flatnonzero(rng.random(candidates) < chance)[:size]
        rows = pd.DataFrame(recorded, columns=self._covariates.names).assign(**columns)
        return x[kept], rows.iloc[kept].reset_index(drop=True), normals[kept, :2].T
