"""Random baselines, effects and propensities, as functions of the covariates."""

import numpy as np
from scipy.special import expit

from ssitr.arrays import Floats
from ssitr.datasets.two_arms import Surface


class Mechanisms:
    """Draws functions, and centres and scales them on the `pilot` rows."""

    def __init__(self, pilot: Floats, rng: np.random.Generator) -> None:
        self._pilot, self._rng = pilot, rng
        self.prognosis = self.index()
        self._cuts = rng.uniform(-0.5, 0.7, 2)

    def index(self) -> Surface:
        """Return a standardised linear index of x1 and a few other columns, or of all."""
        rng, p = self._rng, self._pilot.shape[1]
        slopes = rng.choice([-1, 1], p) * rng.uniform(0.4, 1, p)
        ranks = np.append(0, 1 + rng.permutation(p - 1))
        slopes *= 1 / np.sqrt(1 + ranks) if rng.random() < 0.3 else ranks <= rng.integers(1, 4)
        return self._standardised(lambda x: x @ slopes)

    def baseline(self, form: str, corner: bool) -> Surface:
        """Return a standardised baseline, which jumps in the `corner` if that confounds."""
        term, jump = self._term(form), 1.5 * corner
        return self._standardised(lambda x: self.prognosis(x) + term(x) + jump * self._corner(x))

    def effect(self, form: str) -> tuple[Surface, Floats | None]:
        """Return an effect of SD 1, and any hyperplane on which it changes sign."""
        rng, index = self._rng, self.index()
        shift, side, term = rng.uniform(-0.9, 0.9), rng.choice([-1, 1]), self._term(form)
        bend = (np.tanh, lambda t: side * (np.logaddexp(0, 2 * side * t) - np.log(2)))[
            rng.integers(2)
        ]

        def effect(x: Floats) -> Floats:
            t = index(x) + shift
            if form == "bent":
                return np.asarray(bend(t))
            if form == "kinked":
                return t * np.where(side * x[:, 1] > 0, 1, 0.3)
            return t + term(x)

        scale, p = effect(self._pilot).std(), self._pilot.shape[1]
        origin = index(np.zeros((1, p)))
        plane = np.append(origin + shift, index(np.eye(p)) - origin)
        return lambda x: effect(x) / scale, None if form in ("stepped", "products") else plane

    def propensity(self, confounding: str, allocation: float) -> Surface:
        """Return a chance of treatment that follows prognosis, and averages `allocation`."""
        from scipy.optimize import brentq

        strength = self._rng.choice([-1, 1]) * self._rng.uniform(0.4, 0.9)
        curve = self._term("curved" if confounding == "curved" else "linear")

        def score(x: Floats) -> Floats:
            if confounding == "corner":
                return np.asarray(2.5 * strength * self._corner(x))
            smooth = np.clip(self.prognosis(x) + curve(x), -2.5, 2.5)
            return np.asarray(strength * (confounding != "none") * smooth)

        scores = score(self._pilot)
        level = brentq(lambda c: expit(c + scores).mean() - allocation, -20, 20)
        return lambda x: expit(level + score(x))

    def _term(self, form: str) -> Surface:
        """Return a centred departure from linearity, in the first two columns."""
        first, second = self._rng.choice([-1, 1], 2) * self._rng.uniform(0.4, 0.8, 2)

        def term(x: Floats) -> Floats:
            u, v = np.clip(x[:, :2], -3, 3).T
            if form == "curved":
                return np.asarray(first * u**2 / 1.5 + second * np.sin(2 * v))
            if form == "stepped":
                return np.asarray(2 * (first * (u > self._cuts[0]) + second * (v > self._cuts[1])))
            return np.asarray(first * u * v * (form == "products"))

        centre = term(self._pilot).mean()
        return lambda x: term(x) - centre

    def _corner(self, x: Floats) -> Floats:
        return np.asarray((x[:, :2] > self._cuts).all(axis=1), float)

    def _standardised(self, surface: Surface) -> Surface:
        values = surface(self._pilot)
        centre, scale = values.mean(), values.std()
        return lambda x: (surface(x) - centre) / scale
