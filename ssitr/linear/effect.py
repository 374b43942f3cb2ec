"""The built-in model of two arms: a main effect, and the effect of treatment that it imputes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.linear.geometry import Geometry, unit_direction
from ssitr.linear.index import N_POWERS, Index
from ssitr.nuisance.features import Features
from ssitr.nuisance.least_squares import least_squares
from ssitr.nuisance.outcome import MAIN_EFFECT_PRICE
from ssitr.nuisance.stepwise import Family, choose_terms
from ssitr.nuisance.terms import Terms

_POWER_PRICE = 8.0
_HINGE_PRICE = 7.0
_SLOPE_SURCHARGE = 4.0
_PRICE_OF_LEAVING_THE_INDEX = 5.0
_CURVE_PRICE = 2.0
_NONE, _POWERS = np.arange(0), np.arange(N_POWERS)
_END_SHARE = 0.03
_MOST_ROUNDS = 4
_MOST_STEPS = 8
_SETTLED = 1e-6


@dataclass(frozen=True, eq=False)
class EffectModel:
    """The regression ``reward = main(x) + (A - 1/2) effect(x)``.

    The effect is an `index` of the rule's columns, plus any `slopes` on features and `curves`.
    The main effect has every feature, `main_curves`, and all that the effect has. Under weights
    ``|A - propensity|``, the effect is then right if either the main effect or the propensity is.
    """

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
    def size(self) -> int:
        """The number of the effect's columns, which come last in `design`."""
        return self.index.size + len(self.slopes) + len(self.curves)

    def effect_columns(self, features: Floats) -> Floats:
        """Return the columns that the effect is a combination of."""
        index = self.index.columns(self.geometry.axes @ features)
        return np.vstack([index, features[self.slopes], self.terms[self.curves](features)])

    def design(self, features: Floats, side: Floats | float) -> Floats:
        """Return all columns, for rows whose ``A - 1/2`` is `side`."""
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
    def rule(self) -> Floats:
        """The direction of the best threshold on the index."""
        return unit_direction(self.model.index.rule(self.coefficients[-self.model.size :]))

    def __call__(self, features: Floats) -> Floats:
        """Predict both arms' mean rewards."""
        design, size = self.model.design(features, 1.0), self.model.size
        main = self.coefficients[:-size] @ design[:-size]
        effect = self.coefficients[-size:] @ design[-size:]
        return np.column_stack([main - effect / 2, main + effect / 2])


def choose_effect_model(features: Features, geometry: Geometry, weights: Floats) -> EffectModel:
    """Fit a single index, then add what else the effect needs, with a bent link or without."""
    chooser = _Chooser(features, geometry, weights)
    straight = chooser.straighten(chooser.start())
    single = chooser.settle(straight, curve_price=np.inf)
    extended = chooser.inside(single.index).choose(single, curve_price=_PRICE_OF_LEAVING_THE_INDEX)
    if extended.is_single_index:
        return single
    chooser = replace(chooser, rich=True)
    models = [chooser.choose(straight, curve_price=_CURVE_PRICE, bend=False)]
    if extended.index.is_bent:
        models.append(chooser.settle(extended, curve_price=_CURVE_PRICE))
    return min(models, key=chooser.criterion)


@dataclass(frozen=True, eq=False)
class _Chooser:
    features: Features
    geometry: Geometry
    weights: Floats
    rich: bool = False

    @cached_property
    def side(self) -> Floats:
        sample = self.features.sample
        return np.asarray(sample.arm[: sample.n_labeled] - 0.5)

    @cached_property
    def coordinates(self) -> Floats:
        return self.geometry.axes @ self.features.labeled

    @cached_property
    def terms(self) -> Terms:
        return Terms.candidates(self.features.labeled, self.features.sample.reward, rich=self.rich)

    @cached_property
    def curves(self) -> Floats:
        return self.terms(self.features.labeled)

    def start(self) -> EffectModel:
        ones = np.ones(len(self.coordinates))
        index = Index.along(ones, self.coordinates, self.features.sample.intercept)
        return EffectModel(self.geometry, index, self.terms, _NONE, _NONE, _NONE)

    def inside(self, index: Index) -> "_Chooser":
        """Set aside the ends of a bent index, where a misfit of the link would pass for more."""
        if not index.is_bent:
            return self
        u = index.direction @ self.coordinates
        low, high = np.quantile(u, [_END_SHARE, 1 - _END_SHARE])
        return replace(self, weights=self.weights * ((low <= u) & (u <= high)))

    def straighten(self, model: EffectModel) -> EffectModel:
        """Point a straight index along the least-squares effect."""
        direction = model.index.rule(self.fit(model))
        return replace(model, index=Index.along(direction, self.coordinates, model.index.intercept))

    def fit(self, model: EffectModel) -> Floats:
        """Return the coefficients of the effect."""
        design = model.design(self.features.labeled, self.side)
        return least_squares(design, self.features.sample.reward, self.weights)[-model.size :]

    def criterion(self, model: EffectModel) -> float:
        design, reward = model.design(self.features.labeled, self.side), self.features.sample.reward
        residual = reward - least_squares(design, reward, self.weights) @ design
        n = len(reward)
        return float(n * np.log(self.weights @ residual**2 + 1e-300) + np.log(n) * len(design))

    def settle(self, model: EffectModel, *, curve_price: float) -> EffectModel:
        """Alternate between choosing terms and turning the index, until the link repeats."""
        for _ in range(_MOST_ROUNDS):
            previous, model = model, self.turn(self.choose(model, curve_price=curve_price))
            if np.array_equal(previous.index.bends, model.index.bends):
                break
        return model

    def turn(self, model: EffectModel) -> EffectModel:
        """Take Gauss-Newton steps."""
        if not model.index.is_bent:
            return self.straighten(model)
        for _ in range(_MOST_STEPS):
            before = model.index
            model = replace(model, index=before.stepped(self.fit(model), self.coordinates))
            if before.direction @ model.index.direction > 1 - _SETTLED:
                break
        return model

    def choose(self, model: EffectModel, *, curve_price: float, bend: bool = True) -> EffectModel:
        """Choose terms afresh around the present index.

        A straight link that needs any bend takes both powers, and keeps them: picking the better
        of two near twins would bias the direction. Hinges may then join them.
        """
        x, side, index = self.features.labeled, self.side, model.index
        cubic = index.with_bends(_POWERS if index.is_bent else _NONE)
        bare = EffectModel(self.geometry, cubic, self.terms, _NONE, _NONE, _NONE)
        bends = index.all_bends(self.coordinates)[: None if bend else 0]
        extent = None if np.isfinite(curve_price) else 0
        families = [
            Family(self.curves, MAIN_EFFECT_PRICE),
            Family(bends, MAIN_EFFECT_PRICE),
            Family(bends[:N_POWERS], _POWER_PRICE, side),
            Family(bends[N_POWERS:], _HINGE_PRICE, side),
            Family(x[:extent], curve_price + _SLOPE_SURCHARGE, side),
            Family(self.curves[:extent], curve_price, side),
        ]
        main, _, powers, hinges, slopes, curves = choose_terms(
            bare.design(x, side), families, self.features.sample.reward, self.weights
        )
        if index.is_bent:
            index = index.with_bends(np.r_[_POWERS, N_POWERS + hinges])
        elif len(powers) or len(hinges):
            index = index.with_bends(_POWERS)
        return EffectModel(self.geometry, index, self.terms, main, slopes, curves)
