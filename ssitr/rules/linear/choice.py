"""Choose the terms of the built-in model."""

from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Floats
from ssitr.models.features import Features
from ssitr.models.least_squares import least_squares
from ssitr.models.outcome import MAIN_EFFECT_PRICE
from ssitr.models.stepwise import Family, choose_terms
from ssitr.models.terms import Terms
from ssitr.rules.linear.bends import HINGES, PLATEAUS, POWERS
from ssitr.rules.linear.effect import EffectModel, FittedEffect
from ssitr.rules.linear.geometry import Geometry
from ssitr.rules.linear.index import Index
from ssitr.rules.linear.response import Response, response_of
from ssitr.runtime.lazy import cached_property

_BEND_PRICE = 12.0
_PLATEAU_PRICE = 8.0
_HINGE_PRICE = 11.0
_SLOPE_SURCHARGE = 4.0
_PRICE_OF_LEAVING_THE_INDEX = 7.0
_CURVE_PRICE = 2.0
_NONE = np.arange(0)
_MOST_ROUNDS = 4
_MOST_STEPS = 12
_SETTLED, _SWINGING = 1e-6, 1e-4


def choose_effect_model(features: Features, geometry: Geometry, weights: Floats) -> EffectModel:
    """Fit a single index, then add what else the effect needs, with a bent link or without."""
    chooser = _Chooser(features, geometry, response_of(features), weights)
    straight = chooser.straighten(chooser.start())
    single = chooser.settle(straight, curve_price=np.inf)
    price = _PRICE_OF_LEAVING_THE_INDEX + chooser.fit(single).caution
    extended = chooser.choose(single, curve_price=price)
    if extended.is_single_index:
        return chooser.with_noise(single)
    chooser = replace(chooser, rich=True)
    models = [chooser.choose(straight, curve_price=_CURVE_PRICE, bend=False)]
    if extended.index.is_bent:
        models.append(chooser.settle(extended, curve_price=_CURVE_PRICE))
    return min(models, key=chooser.criterion)


@dataclass(frozen=True, eq=False)
class _Chooser:
    features: Features
    geometry: Geometry
    response: Response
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
        return self.bare(Index.along(ones, self.coordinates, self.features.sample.intercept))

    def bare(self, index: Index) -> EffectModel:
        return EffectModel(self.response, self.geometry, index, self.terms, _NONE, _NONE, _NONE)

    def least_squares_form(self, index: Index, design: Floats) -> tuple[Floats, Floats]:
        """Return the target and weights whose least-squares fit is that of this design."""
        sample, weights = self.features.sample, self.weights * index.taper(self.coordinates)
        working = self.response.linearised(sample, design, weights)
        return working.target(sample.reward), weights * working.precision

    def straighten(self, model: EffectModel) -> EffectModel:
        """Point a straight index along the least-squares effect."""
        direction = model.index.rule(self.fit(model).effect)
        return replace(model, index=Index.along(direction, self.coordinates, model.index.intercept))

    def fit(self, model: EffectModel) -> FittedEffect:
        design = model.design(self.features.labeled, self.side)
        target, weights = self.least_squares_form(model.index, design)
        return FittedEffect(model, least_squares(design, target, weights))

    def with_noise(self, model: EffectModel) -> EffectModel:
        """Tell the index the standard error of the mean effect."""
        design = model.design(self.features.labeled, self.side)
        target, weights = self.least_squares_form(model.index, design)
        residual = target - least_squares(design, target, weights) @ design
        noise = 2 * float(np.linalg.norm(weights * residual) / weights.sum())
        return replace(model, index=replace(model.index, noise=noise))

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
        """Take Gauss-Newton steps, and halve them once they stop shrinking.

        A hinge that rests on a row or two can keep them swinging, and is then dropped.
        """
        if not model.index.is_bent:
            return self.straighten(model)
        index, share, moved = model.index, 1.0, np.inf
        for _ in range(_MOST_STEPS):
            effect = self.fit(replace(model, index=index)).effect
            before, index = index, index.stepped(effect, self.coordinates, share)
            last, moved = moved, 1 - float(before.direction @ index.direction)
            share = 0.5 if moved > last / 2 else share
            if moved < _SETTLED:
                break
        unhinged = model.index.without_hinges()
        if moved > _SWINGING and len(unhinged.bends) < len(index.bends):
            return self.turn(replace(model, index=unhinged))
        return replace(model, index=index)

    def levels_off(self, design: Floats, sigmoid: Floats, target: Floats, weights: Floats) -> bool:
        """Say whether a sigmoid would steepen the link at the boundary, not flatten it."""
        design = np.vstack([design, sigmoid, self.side * sigmoid])
        return bool(least_squares(design, target, weights)[-1] > 0)

    def choose(self, model: EffectModel, *, curve_price: float, bend: bool = True) -> EffectModel:
        """Choose terms afresh around the present index.

        A link takes both powers or both plateau terms, and keeps them: picking the better of two
        near twins would bias the direction. Hinges may join a link that is bent already.
        """
        x, side, index = self.features.labeled, self.side, model.index
        kept = index.without_hinges()
        bends, fixed = index.all_bends(self.coordinates), self.bare(kept).design(x, side)
        target, weights = self.least_squares_form(index, fixed)
        offered = None if bend else 0
        sigmoids = int(bend and self.levels_off(fixed, bends[PLATEAUS[0]], target, weights))
        plateau_price = _BEND_PRICE if index.is_bent else _PLATEAU_PRICE
        extent = None if np.isfinite(curve_price) else 0
        families = [
            Family(self.curves, MAIN_EFFECT_PRICE),
            Family(bends[:offered], MAIN_EFFECT_PRICE),
            Family(bends[POWERS[:offered]], _BEND_PRICE, side),
            Family(bends[PLATEAUS[:sigmoids]], plateau_price, side),
            Family(bends[HINGES[:offered]], _HINGE_PRICE, side),
            Family(x[:extent], curve_price + _SLOPE_SURCHARGE, side),
            Family(self.curves[:extent], curve_price, side),
        ]
        chosen = choose_terms(fixed, families, target, weights)
        main, _, powers, plateau, hinges, slopes, curves = chosen
        added = [POWERS] if len(powers) or (len(hinges) and not index.is_bent) else []
        added += [PLATEAUS] * len(plateau) + [HINGES[hinges]] * index.is_bent
        index = index.with_bends(np.unique(np.concatenate([kept.bends, *added])))
        return replace(self.bare(index), main_curves=main, slopes=slopes, curves=curves)
