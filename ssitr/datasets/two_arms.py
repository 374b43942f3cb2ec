"""Two-arm simulation designs, each with its truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, ndtri

from ssitr import options
from ssitr.arrays import Floats, Seed
from ssitr.datasets.covariates import quasi_uniform
from ssitr.errors import SsitrError

Surface = Callable[[Floats], Floats]
_POPULATION_LOG2 = 17


def _paper_covariates(uniform: Floats) -> Floats:
    """Four standard normals, a fair coin and a uniform."""
    return np.column_stack([ndtri(uniform[:, :4]), uniform[:, 4] < 0.5, uniform[:, 5]])


def _normal_noise(mean: Floats, rng: np.random.Generator) -> Floats:
    return rng.normal(mean, 0.5)


@dataclass(frozen=True)
class TwoArmDesign:
    """A population in which ``E[y | x, a] = baseline(x) + a * effect(x)``.

    Attributes
    ----------
    baseline, effect : callable
        Functions of the covariate matrix.
    best : sequence of float, or None
        The best linear rule, up to scale; None where no rule is better than another.
    intercept : bool
        Whether the rule has an intercept.
    assignment, labeling : callable or None
        The probability of treatment (one half if None) and of having an outcome.
    covariates : callable
        Turns `n_covariates` independent uniforms into covariates.
    noise : callable
        Draws outcomes around their means.
    """

    baseline: Surface
    effect: Surface
    best: Sequence[float] | None
    intercept: bool = True
    assignment: Surface | None = None
    labeling: Surface | None = None
    covariates: Surface = _paper_covariates
    n_covariates: int = 6
    noise: Callable[[Floats, np.random.Generator], Floats] = _normal_noise

    @property
    def columns(self) -> list[str]:
        """The covariates' names."""
        return [f"x{j + 1}" for j in range(self.n_covariates)]

    @property
    def formula(self) -> str:
        """The formula to fit."""
        return f"y ~ a | {' + '.join(self.columns)}{'' if self.intercept else ' - 1'}"

    @property
    def propensity(self) -> float | None:
        """What an analyst knows: one half in a trial, and nothing otherwise."""
        return 0.5 if self.assignment is None else None

    @property
    def params(self) -> pd.Series | None:
        """The best linear rule on the scale of ``norm="raw"``; see a fit's `rescale`."""
        if self.best is None:
            return None
        names = ["Intercept"] * self.intercept + self.columns
        best = np.pad(np.array(self.best, float), (0, len(names) - len(self.best)))
        return pd.Series(best / np.linalg.norm(best), index=names)

    def sample(
        self, n_labeled: int = 200, n_unlabeled: int = 500, rng: Seed = None
    ) -> pd.DataFrame:
        """Draw a data set, in which `y` is missing on the unlabeled rows.

        Where labeling depends on the covariates, only the total of the two sizes is fixed.
        """
        generator, size = options.generator(rng), n_labeled + n_unlabeled
        x = self.covariates(generator.random((size, self.n_covariates)))
        a = generator.random(size) < (0.5 if self.assignment is None else self.assignment(x))
        y = self.noise(self.baseline(x) + a * self.effect(x), generator)
        labeled = np.arange(size) < n_labeled
        if self.labeling is not None:
            labeled = generator.random(size) < self.labeling(x)
        outcomes = {"y": np.where(labeled, y, np.nan), "a": a.astype(int)}
        return pd.DataFrame(outcomes | dict(zip(self.columns, x.T, strict=True)))

    def value(self, params: ArrayLike) -> float:
        """Return the mean outcome under a linear rule, by quasi-Monte Carlo integration."""
        x, baseline, effect = self._population
        beta = np.asarray(params, float)
        index = beta[-self.n_covariates :] @ x + beta[: -self.n_covariates].sum()
        return baseline + float(effect @ (index >= 0)) / len(effect)

    def regret(self, params: ArrayLike) -> float:
        """Return the value of the best linear rule less the value of this one."""
        return 0.0 if self.best is None else self._best_value - self.value(params)

    @cached_property
    def _best_value(self) -> float:
        return self.value(np.asarray(self.params))

    @cached_property
    def _population(self) -> tuple[Floats, float, Floats]:
        x = self.covariates(quasi_uniform(_POPULATION_LOG2, self.n_covariates))
        return np.ascontiguousarray(x.T), float(self.baseline(x).mean()), self.effect(x)


def two_arm(name: str) -> TwoArmDesign:
    """Return a two-arm simulation design.

    Parameters
    ----------
    name : str
        One of `two_arm_names()`.

    Examples
    --------
    >>> design = two_arm("K")
    >>> design.sample(200, 500, rng=0)["y"].count()
    np.int64(200)
    >>> design.regret(design.params) < 1e-9
    True
    """
    if name not in _designs():
        raise SsitrError(f"There is no design {name!r}. Choose from {', '.join(_designs())}.")
    return _designs()[name]


def two_arm_names() -> list[str]:
    """Return the names of the two-arm designs."""
    return list(_designs())


_BETA = np.array([1.0, -1, 2, 1, 2, 1])
_GAMMA_1 = np.array([1.0, -1, 1, 1, -1, 1])
_GAMMA_2 = np.array([1.0, 0, -1, 0, 1, -1])


def _linear(x: Floats) -> Floats:
    return np.asarray(1 + x[:, :6] @ _GAMMA_1)


def _wavy(x: Floats) -> Floats:
    return np.asarray(1 + np.sin(x @ _GAMMA_1) + 0.5 * (x @ _GAMMA_2) ** 2)


def _quadratic(x: Floats) -> Floats:
    return 1 + x[:, 0] * x[:, 1] + 0.5 * x[:, 2] ** 2


def _paper_designs(beta: Floats) -> dict[str, TwoArmDesign]:
    def design(baseline: Surface, link: Surface) -> TwoArmDesign:
        return TwoArmDesign(baseline, lambda x: link(x @ beta), tuple(beta), intercept=False)

    return {
        "S1": design(_linear, lambda t: 2 * t),
        "S2": design(_linear, lambda t: np.exp(0.5 * t) - 1),
        "S3": design(_wavy, lambda t: 10 * t),
        "S4": design(_quadratic, lambda t: 10 * t),
        "S5": design(_wavy, lambda t: 2 * t**3),
        "S6": design(_quadratic, lambda t: 2 * t**3),
    }


def _kinked(x: Floats) -> Floats:
    return (x[:, 0] + x[:, 1] - 0.5) * np.where(x[:, 0] > 0, 3, 0.5)


def _curved(x: Floats) -> Floats:
    x1, x2, x3, x4 = x.T[:4]
    return np.asarray(-0.5 + 2 * x1 - x2 + x2**2 + x1 * x2 + 2 * x3 * x4)


def _rough(x: Floats) -> Floats:
    return np.asarray(np.exp(x[:, 0]) - 2 + 1.5 * np.sin(2 * x[:, 1]) + np.abs(x[:, 2]))


def _logistic_assignment(x: Floats) -> Floats:
    return np.asarray(expit(0.5 * x[:, 0] - 0.5 * x[:, 1] + 0.3 * x[:, 4]))


def _curved_assignment(x: Floats) -> Floats:
    return np.asarray(expit(0.6 * x[:, 0] + 0.8 * x[:, 0] * x[:, 1] + 0.5 * x[:, 2] ** 2 - 0.5))


def _stress_designs() -> dict[str, TwoArmDesign]:
    """Skewed covariates, heavy tails, a binary outcome and many covariates."""
    plain = TwoArmDesign(_linear, lambda x: x[:, 0] - x[:, 1] + x[:, 4] - 1, (-1, 1, -1, 0, 0, 1))

    def risk(x: Floats, a: int) -> Floats:
        return np.asarray(expit(0.5 * (x[:, 0] + x[:, 2]) - 0.3 + 1.5 * a * plain.effect(x)))

    skewed = replace(
        plain,
        baseline=lambda x: _linear(x) + 2 * np.sqrt(x[:, 0] * x[:, 2]),
        effect=lambda x: 2 * np.tanh(plain.effect(x)),
        covariates=lambda u: np.column_stack([-np.log(u[:, :4]), u[:, 4] < 0.5, u[:, 5]]),
    )
    return {
        "skewed": skewed,
        "skewed convex": replace(skewed, effect=lambda x: np.expm1(0.5 * plain.effect(x))),
        "heavy tails": replace(plain, noise=lambda mean, rng: mean + rng.standard_t(3, len(mean))),
        "binary": replace(
            plain,
            baseline=lambda x: risk(x, 0),
            effect=lambda x: risk(x, 1) - risk(x, 0),
            noise=lambda mean, rng: rng.binomial(1, np.clip(mean, 0, 1)).astype(float),
        ),
        "30 covariates": replace(plain, covariates=ndtri, n_covariates=30),
    }


@cache
def _designs() -> dict[str, TwoArmDesign]:
    paper = _paper_designs(_BETA / np.linalg.norm(_BETA))
    designs = paper | {f"strong {name}": d for name, d in _paper_designs(_BETA).items()}
    designs |= {
        "K": TwoArmDesign(_linear, _kinked, (-0.5, 1, 1)),
        "W": TwoArmDesign(
            _linear, lambda x: 0.3 * (x[:, 0] - x[:, 1] + x[:, 4] - 0.3), (-0.3, 1, -1, 0, 0, 1)
        ),
        "Q": TwoArmDesign(_linear, _curved, (0.292703, 0.863545, -0.410628)),
        "R": TwoArmDesign(_linear, _rough, (-0.064510, 0.880305, 0.470002)),
        "Z": TwoArmDesign(_linear, lambda x: np.zeros(len(x)), None),
    }
    for name in "QR":
        designs[f"M{name}"] = replace(designs[name], labeling=lambda x: expit(0.8 * x[:, 1] - 1))
    for j in range(1, 7):
        designs[f"O{j}"] = replace(paper[f"S{j}"], assignment=_logistic_assignment)
    for j in (1, 2):
        designs[f"P{j}"] = replace(paper[f"S{j}"], assignment=_curved_assignment)
    flat = replace(paper["S6"], intercept=True, best=(0, *_BETA))
    return designs | _stress_designs() | {"flat boundary": flat}
