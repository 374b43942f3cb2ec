"""Random designs that follow the layout of a real kind of study, with two arms or more."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from ssitr import options
from ssitr.arrays import Bools, Floats, Seed
from ssitr.datasets.outcomes import HORIZON
from ssitr.datasets.random_designs import RandomDesign
from ssitr.datasets.studies import STUDIES, Layout, Setting
from ssitr.datasets.traits import Traits

N_SITES = 30
_GAP_SHARE, _SAMPLED_CONTROLS = 0.2, 0.2


class StudyDesign(RandomDesign):
    """A `RandomDesign` whose `study` sets its assignment, clusters and sampling.

    The arms are 0, 1, and so on. In a factorial trial they are the cells of factors of two levels,
    by the bits of their numbers, and the factors' effects add. Staggered entry censors the late
    entrants before the horizon. A case-control sample has the tenth of rows with the highest
    outcome, or the earliest events, and a fifth of the others.
    """

    def __init__(self, traits: Traits, rng: np.random.Generator) -> None:
        super().__init__(traits, rng)
        self._scheme, count = STUDIES[str(traits.study)], traits.arms - 1
        self._effects = [
            self._effect,
            *(self._draw.effect(traits.form)[0] for _ in range(count - 1)),
        ]
        self._hyperplane, scheme = None, self._scheme
        known = {
            "propensity": scheme.randomised and {a: f"chance{a}" for a in range(traits.arms)},
            "available": traits.study == "platform" and {count: "period > 1"},
            "adjust": scheme.adjust,
            "cluster": scheme.cluster,
            "weights": traits.study in ("case-control", "survey") and "w",
        }
        shared = {k: v for k, v in self.options.items() if k not in known}
        self.options = shared | {name: value for name, value in known.items() if value}

    def sample(self, rng: Seed = None) -> pd.DataFrame:
        """Draw a data set, in which the outcome is missing on the unlabeled rows."""
        generator, traits = options.generator(rng), self.traits
        size = round(traits.n * (1 + traits.pool))
        count = 5 * size if "weights" in self.options else size
        normals = generator.normal(size=(count, traits.p + 1))
        x, recorded = self._covariates.transform(
            normals[:, 1:], generator.random((count, traits.p))
        )
        layout = self._layout(generator, x, N_SITES)
        a, rows = layout.assign(generator), self._frame(generator, recorded, layout)
        parameters = self._parameters(x, layout.level, means=not traits.censoring)
        y = self._outcomes(normals[:, 0], parameters[a, np.arange(count)])
        if "weights" in self.options:
            chance = 0.15 + 0.7 * expit(1.5 * self._selection(x))
            if traits.study == "case-control":
                order = -y if traits.censoring else y
                chance = np.where(order > np.quantile(order, 0.9) - 1e-9, 1, _SAMPLED_CONTROLS)
            kept = np.flatnonzero(generator.random(count) < chance)[:size]
            rows, a, y = (
                rows.assign(w=1 / chance).iloc[kept].reset_index(drop=True),
                a[kept],
                y[kept],
            )
        closes = (
            HORIZON * (2.2 - 1.5 * rows["entry"].to_numpy()) if "entry" in rows else 1.5 * HORIZON
        )
        return self._observed(generator, rows, a, y, closes)

    @cached_property
    def population(self) -> pd.DataFrame:
        """The recorded columns of 65,536 rows, over which `values` averages."""
        rng, layout = np.random.default_rng(1), self._population_layout
        return self._frame(rng, self._covariates.population(16)[1], layout)

    @cached_property
    def means(self) -> Floats:
        """The true mean outcome of each row of `population` under each arm: (rows, arms)."""
        return self._parameters(self._covariates.population(16)[0], self._population_layout.level).T

    @property
    def allowed(self) -> pd.DataFrame:
        """Whether each row of `population` could get each arm."""
        return pd.DataFrame(self.chances > 0)

    @property
    def chances(self) -> Floats:
        """The propensities of each row of `population`: (rows, arms)."""
        return self._population_layout.chances

    def values(
        self, rule: Callable[[pd.DataFrame], ArrayLike], among: Bools | slice = slice(None)
    ) -> pd.Series:
        """Return the true values `among` some rows; an arm goes to those who are allowed it."""
        chances, means = self.chances[among], self.means[among]
        earned = means[np.arange(len(means)), np.asarray(rule(self.population), int)[among]]
        arms = np.where(chances > 0, means, earned[:, None]).mean(axis=0)
        found = {"rule": earned.mean(), "observed": (chances * means).sum(axis=1).mean()}
        return pd.Series(found | {f"all {arm}": value for arm, value in enumerate(arms)})

    @cached_property
    def _population_layout(self) -> Layout:
        x = self._covariates.population(16)[0]
        return self._layout(np.random.default_rng(0), x, len(x) // 4)

    def _layout(self, rng: np.random.Generator, x: Floats, n_sites: int) -> Layout:
        index = self._draw.prognosis(x).clip(-2.5, 2.5)
        return self._scheme.layout(Setting(rng, x, index, self.traits.arms, n_sites))

    def _frame(self, rng: np.random.Generator, recorded: Floats, layout: Layout) -> pd.DataFrame:
        rows = pd.DataFrame(recorded, columns=self._covariates.names).assign(**layout.columns)
        if self.traits.study == "confounder gaps":
            rows["x1"] = rows["x1"].mask(rng.random(len(rows)) < _GAP_SHARE)
        if self._scheme.randomised:
            rows[[f"chance{a}" for a in range(self.traits.arms)]] = layout.chances
        return rows

    def _parameters(self, x: Floats, level: Floats | float, means: bool = True) -> Floats:
        """Return each arm's linear predictor or mean, of shape (arms, rows)."""
        arms, constant = np.arange(self.traits.arms), self.traits.size == "constant"
        effects = np.array([np.ones(len(x)) if constant else each(x) for each in self._effects])
        uses = arms[:, None] == arms[1:]
        if self.traits.study == "factorial":
            uses = (arms[:, None] >> arms[:-1]) % 2 == 1
        baseline = self._prognosis * self._baseline(x) + level
        predictors = self._outcome.unit * (baseline + self._size * uses @ effects)
        return self._outcome.mean(predictors) if means else predictors
