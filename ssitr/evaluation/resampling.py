"""Perturbation resampling: repeat an analysis under random row weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.sample import Sample
from ssitr.runtime.parallel import run_tasks

Draw = TypeVar("Draw")

_BETA_SHAPE = np.sqrt(2) - 1
_LEAST_WEIGHT = 1e-9
_VOTES_AT_ONCE = 1 << 20


def _exponential(rng: np.random.Generator, size: int) -> Floats:
    return rng.standard_exponential(size)


def _beta(rng: np.random.Generator, size: int) -> Floats:
    """The paper's Beta(sqrt(2) - 1, 1), whose SD equals its mean, scaled to mean 1."""
    return np.asarray(rng.random(size) ** (1 / _BETA_SHAPE) * (1 + 1 / _BETA_SHAPE))


PERTURBATIONS = {"exponential": _exponential, "beta": _beta}


def resample(
    analyse: Callable[[Floats, np.random.Generator], Draw],
    sample: Sample,
    n_resamples: int,
    *,
    seed: int,
    n_jobs: int | None,
    perturbation: str = "exponential",
    prefer: str = "threads",
) -> list[Draw]:
    """Return ``analyse(multipliers, generator)`` for each resample.

    The multipliers have mean 1 and variance 1, with one for each row, shared within a cluster.
    Each resample has its own stream, so the numbers do not depend on how the work is spread.
    """
    task = _Resample(analyse, sample, perturbation, seed)
    return run_tasks(task, range(n_resamples), n_jobs=n_jobs, label="Resampling", prefer=prefer)


def share_treating(rule: Floats, resamples: Floats) -> Floats:
    """Return the share of resampled linear rules that treat each row."""
    blocks = np.array_split(rule, 1 + len(rule) * len(resamples) // _VOTES_AT_ONCE)
    return np.concatenate([(block @ resamples.T >= 0).mean(axis=1) for block in blocks])


@dataclass(frozen=True, eq=False)
class _Resample(Generic[Draw]):
    analyse: Callable[[Floats, np.random.Generator], Draw]
    sample: Sample
    perturbation: str
    seed: int

    def __call__(self, number: int) -> Draw:
        rng, cluster = np.random.default_rng((self.seed, number)), self.sample.cluster
        size = self.sample.n_rows if cluster is None else int(cluster.max()) + 1
        multipliers = PERTURBATIONS[self.perturbation](rng, size)
        multipliers += _LEAST_WEIGHT
        return self.analyse(multipliers if cluster is None else multipliers[cluster], rng)
