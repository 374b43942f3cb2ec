"""Designs on which to measure each patient's effect: published ones, and probes of our own."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import toeplitz
from scipy.special import expit, ndtr


def gaussian(p, correlation=0.0):
    factor = np.linalg.cholesky(toeplitz(correlation ** np.arange(p)))
    return lambda rng, n: factor @ rng.normal(size=(p, n))


def uniform(p):
    return lambda rng, n: rng.random((p, n))


def hahn_covariates(rng, n):
    return np.vstack([rng.normal(size=(3, n)), rng.integers(2, size=n), rng.integers(1, 4, n)])


TEN_NORMALS = gaussian(10)


def zero(x):
    return np.zeros(x.shape[1])


def two_lines(x):
    return x[0] + x[3] / 2


@dataclass(frozen=True)
class EffectDesign:
    """y = baseline + (a - reference) effect + noise; x has a row for each covariate.

    The analyst knows the chance of treatment where it is a number, and not where it is a function.
    """

    effect: Callable
    baseline: Callable = two_lines
    covariates: Callable = TEN_NORMALS
    chance: float | Callable = 0.5
    noise: float = 1.0
    reference: float = 0.5

    @property
    def propensity(self):
        return None if callable(self.chance) else self.chance

    def patients(self, rng, n):
        """Return covariates, and their true effects."""
        x = self.covariates(rng, n)
        return pd.DataFrame(x.T, columns=[f"x{j + 1}" for j in range(len(x))]), self.effect(x)

    def sample(self, rng, n):
        data, effect = self.patients(rng, n)
        x = data.to_numpy().T
        a = 1 * (rng.random(n) < (self.propensity or self.chance(x)))
        mean = self.baseline(x) + (a - self.reference) * effect
        return data.assign(a=a, y=rng.normal(mean, self.noise))


def hahn_baseline(x):
    return 6 * abs(x[2] - 1) - 6 + np.choose(x[4].astype(int) - 1, [2, -1, -4])


def friedman(x):
    return 10 * (np.sin(np.pi * x[0] * x[1]) + 2 * (x[2] - 0.5) ** 2 + x[3] + x[4] / 2)


def corner(x):
    return x[:3].min(axis=0) > 0


def six_leaves(x):
    right = np.where(x[1] > 0.3, np.sign(x[2]), -0.5)
    return np.where(x[0] > 0, right, np.where(x[3] > -0.3, np.sign(0.5 - x[4]), 0.5))


KUNZEL_SLOPES = np.random.default_rng(2019).uniform(-5, 5, 20)

STANDARD = {
    # Wager and Athey (2018); Athey, Tibshirani and Wager (2019).
    "aw1": EffectDesign(
        zero, lambda x: 2 * x[0] - 1, uniform(10), lambda x: 0.25 + 5 * x[0] * (1 - x[0]) ** 3
    ),
    "aw2": EffectDesign(lambda x: (1 + expit(20 * (x[:2] - 1 / 3))).prod(0), zero, uniform(10)),
    # Athey and Imbens (2016).
    "ai2": EffectDesign(
        lambda x: x[:2].clip(0).sum(0), lambda x: x[:6].sum(0) - x[:2].sum(0) / 2, noise=0.1
    ),
    # Kunzel et al. (2019).
    "kunzel_rare": EffectDesign(
        lambda x: 8.0 * (x[1] > 0.1),
        lambda x: KUNZEL_SLOPES @ x + 5 * (x[0] > 0.5),
        gaussian(20, 0.5),
        chance=0.01,
        reference=0,
    ),
    "kunzel_nonlinear": EffectDesign(
        lambda x: 4 * expit(12 * (x[:2] - 0.5)).prod(0), zero, gaussian(20, 0.5)
    ),
    # Hahn, Murray and Carvalho (2020), with the propensity's uniform jitter at its mean.
    "hahn": EffectDesign(
        lambda x: 1 + 2 * x[1] * x[3],
        hahn_baseline,
        hahn_covariates,
        lambda x: 0.1 + 0.8 * ndtr(hahn_baseline(x) / 1.8 - x[0] / 2),
        reference=0,
    ),
    # Friedman's (1991) function as the effect.
    "friedman": EffectDesign(lambda x: (friedman(x) - 14.4) / 5, covariates=uniform(10)),
    # Tian et al. (2014).
    "tian": EffectDesign(
        lambda x: 1.6 * (0.5 + x[0] - x[1] + x[2] - x[3] + x[0] * x[1]),
        lambda x: (2 + x[2:10].sum(0)) ** 2 / 24,
        gaussian(20),
        noise=np.sqrt(2),
    ),
    "own_corner3": EffectDesign(lambda x: 2 * corner(x) - 0.5),
    "own_tree3": EffectDesign(six_leaves),
    "own_xor": EffectDesign(lambda x: np.sign(x[1] * x[2])),
}

FURTHER = {
    "oblique": EffectDesign(lambda x: np.sign(x[1] + x[2] - x[4] - 0.5)),
    "disc": EffectDesign(lambda x: 2.0 * (np.hypot(x[1], x[2]) < 1.2)),
    "maximum": EffectDesign(lambda x: x[:4].max(axis=0) - 1),
    "wave": EffectDesign(lambda x: np.sin(2 * x[1]) * np.cos(x[2])),
    "triple": EffectDesign(lambda x: x[1] * x[2] * x[4]),
    "corner4": EffectDesign(lambda x: 2.0 * (x[1:5].min(axis=0) > -0.4)),
    "gated_line": EffectDesign(lambda x: 1.5 * x[4] * (x[1] > 0.4) * (x[2] < 0.7)),
    "confounded_corner": EffectDesign(
        zero, lambda x: 2.0 * corner(x), chance=lambda x: 0.3 + 0.5 * corner(x)
    ),
}
"""Shapes that the standard designs lack, most of which no few terms of the regression match."""

DESIGNS = STANDARD | FURTHER
