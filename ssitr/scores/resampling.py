"""Perturbation resampling: repeat an analysis under random row weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.runtime.parallel import run_tasks

Draw = TypeVar("Draw")

MOST_RESAMPLES = 100_000

_BETA_SHAPE = np.sqrt(2) - 1
_LEAST_WEIGHT = 1e-9


def _exponential(rng: np.random.Generator, size: int) -> Floats:
    return rng.standard_exponential(size)


def _beta(rng: np.random.Generator, size: int) -> Floats:
    """The paper's Beta(sqrt(2) - 1, 1), whose SD equals its mean, scaled to mean 1."""
    return np.asarray(rng.random(size) ** (1 / _BETA_SHAPE) * (1 + 1 / _BETA_SHAPE))


PERTURBATIONS = {"exponential": _exponential, "beta": _beta}


def independent_units(cluster: Ints | None, n_rows: int) -> Ints:
    """Return each row's unit: its cluster, or else itself."""
    return np.arange(n_rows) if cluster is None else cluster


def resample(
    analyse: Callable[[Floats], Draw],
    units: Ints,
    n_resamples: int,
    *,
    seed: int,
    n_jobs: int | None,
    perturbation: str = "exponential",
    prefer: str = "threads",
) -> list[Draw]:
    """Return ``analyse(multipliers)`` for each resample.

    The multipliers have mean 1 and variance 1, and rows of the same independent unit share one.
    Each resample has its own stream, so the numbers do not depend on how the work is spread.
    """
    task = _Resample(analyse, units, int(units.max()) + 1, perturbation, seed)
    return run_tasks(task, range(n_resamples), n_jobs=n_jobs, label="Resampling", prefer=prefer)


@dataclass(frozen=True, eq=False)
class _Resample(Generic[Draw]):
    analyse: Callable[[Floats], Draw]
    units: Ints
    n_units: int
    perturbation: str
    seed: int

    def __call__(self, number: int) -> Draw:
        rng = np.random.default_rng((self.seed, number))
        multipliers = PERTURBATIONS[self.perturbation](rng, self.n_units)
        multipliers += _LEAST_WEIGHT
        return self.analyse(multipliers.take(self.units))
