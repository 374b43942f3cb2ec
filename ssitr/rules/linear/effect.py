"""The built-in model of two arms: a main effect, and the effect of treatment that it imputes."""

from dataclasses import dataclass

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.models.terms import Terms
from ssitr.rules.linear.bends import HINGES
from ssitr.rules.linear.geometry import Geometry, unit_direction
from ssitr.rules.linear.index import Index
from ssitr.rules.linear.response import Additive, Response
from ssitr.runtime.blocks import by_block

_CAUTION = 6.0
_FLATTEST = 0.02


@dataclass(frozen=True, eq=False)
class EffectModel:
    """The regression ``main(x) + (A - 1/2) effect(x)``, on the scale of the `response`.

    The effect is an `index` of the rule's columns, plus any `slopes` on features and `curves`.
    The main effect has every feature, `main_curves`, and all that the effect has. Under weights
    ``|A - propensity|``, the effect is then right if either the main effect or the propensity is.
    """

    response: Response
    geometry: Geometry
    index: Index
    terms: Terms
    main_curves: Ints
    slopes: Ints
    curves: Ints

    @property
    def is_single_index(self) -> bool:
        """Whether the effect depends on the index alone."""
        return not len(self.slopes) and not len(self.curves)

    @property
    def n_chosen(self) -> int:
        """The number of terms that were picked from many."""
        hinges = np.intersect1d(self.index.bends, HINGES)
        return len(self.main_curves) + len(self.slopes) + len(self.curves) + len(hinges)

    @property
    def size(self) -> int:
        """The number of the effect's columns, which come last in `design`."""
        return self.index.size + len(self.slopes) + len(self.curves)

    def effect_columns(self, features: Floats) -> Floats:
        """Return the columns that the effect is a combination of."""
        index = self.index.columns(self.geometry.axes @ features)
        return np.vstack([index, features[self.slopes], self.terms[self.curves](features)])

    def contrast_columns(self, features: Floats) -> Floats:
        """Return the last columns of `design` that the arms' difference in means depends on."""
        additive = isinstance(self.response, Additive)
        return self.effect_columns(features) if additive else self.design(features, 1.0)

    def design(self, features: Floats, side: Floats | float) -> Floats:
        """Return all columns, for rows whose ``A - 1/2`` is `side`."""
        sides = np.broadcast_to(side, features.shape[1])
        return by_block(lambda rows: self._design(features[:, rows], sides[rows]), len(sides))

    def _design(self, features: Floats, side: Floats) -> Floats:
        effect, index = self.effect_columns(features), self.index
        bent = effect[index.intercept + 1 : index.size if index.is_bent else 0]
        curves = self.terms[np.union1d(self.main_curves, self.curves)](features)
        return np.vstack([features, curves, bent, side * effect])


@dataclass(frozen=True, eq=False)
class FittedEffect:
    """An `EffectModel` with its coefficients, as an outcome model."""

    model: EffectModel
    coefficients: Floats

    @property
    def effect(self) -> Floats:
        """The coefficients of the effect's columns."""
        return self.coefficients[-self.model.size :]

    @property
    def rule(self) -> Floats:
        """The direction of the best threshold on the index."""
        return unit_direction(self.model.index.rule(self.effect))

    @property
    def caution(self) -> float:
        """The further evidence, as a chi-square, that it takes to leave the index.

        Where the link is flat at the boundary, rows near it say little, and an estimate that
        relies on them alone loses far more than it does elsewhere.
        """
        steepness = self.model.index.steepness(self.effect)
        return float(-_CAUTION * np.log(np.clip(steepness, _FLATTEST, 1)))

    def __call__(self, features: Floats) -> Floats:
        """Predict both arms' mean rewards."""
        return self.means(self.model.design(features, 1.0)).T

    def contrast(self, columns: Floats) -> Floats:
        """Return the effect of treatment on the mean reward, from `contrast_columns`."""
        if len(columns) == self.model.size:
            return self.effect @ columns
        control, treated = self.means(columns)
        return np.asarray(treated - control)

    def means(self, design: Floats) -> Floats:
        """Return each arm's mean rewards in a row, from a design whose `side` is 1."""
        size = self.model.size
        main, half = self.coefficients[:-size] @ design[:-size], self.effect @ design[-size:] / 2
        return self.model.response.means(np.array([main - half, main + half]))
