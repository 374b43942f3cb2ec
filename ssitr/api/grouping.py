"""Read the `fuse` argument of `fit_tree`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ssitr.api.fusing import fuse_design, fusion_problem
from ssitr.arrays import Ints
from ssitr.design.design import Design
from ssitr.design.frames.levels import Level, locate
from ssitr.errors import SsitrError, listing
from ssitr.results.fusion import Fusion
from ssitr.scores.fusion.fit import FusionProblem
from ssitr.scores.fusion.groups import FusionSettings


@dataclass(frozen=True, eq=False)
class Groups:
    """Each arm's code among the `labels` and, if the data chose them, how to choose again.

    A `fusion` with no `problem` was found but is not used.
    """

    codes: Ints
    labels: tuple[Level, ...]
    fusion: Fusion | None = None
    problem: FusionProblem | None = None


def read_groups(fuse: Any, design: Design, seed: int, n_jobs: int | None) -> Groups:
    """Return the groups that `fuse` gives or asks for."""
    if isinstance(fuse, bool | np.bool_ | None):
        arms = Groups(np.arange(len(design.arms)), design.arms)
        if not (len(design.arms) > 2 if fuse is None else fuse):
            return arms
        fusion = fuse_design(design, FusionSettings(), seed, n_jobs)
        if fuse is None and not fusion.grouping.is_decisive:
            return replace(arms, fusion=fusion)
        fuse = fusion
    if isinstance(fuse, Fusion):
        return Groups(*_by_arm(fuse.groups, design), fuse, _repeatable(fuse, design))
    if isinstance(fuse, Mapping | pd.Series):
        return Groups(*_by_arm(pd.Series(fuse), design))
    raise SsitrError(
        f"`fuse` is a {type(fuse).__name__}. Give None, True, False, a result of fuse(), or a "
        "mapping from each arm to its group."
    )


def _by_arm(groups: pd.Series, design: Design) -> tuple[Ints, tuple[Level, ...]]:
    groups = groups.dropna()
    positions = np.array(locate(groups.index.tolist(), design.arms), dtype=np.intp)
    if sorted(positions) != list(range(len(design.arms))):
        raise SsitrError(
            f"`fuse` groups the arms {listing(groups.index.tolist(), 40)}, but "
            f"{design.treatment!r} has {listing(design.arms, 40)}. Give each arm one group."
        )
    codes, labels = pd.factorize(groups.iloc[np.argsort(positions)])
    return codes, tuple(labels.tolist())


def _repeatable(fusion: Fusion, design: Design) -> FusionProblem:
    """Return the fusion's own problem if it has these rows, and else its settings on them."""
    own, sample = fusion.problem, design.sample
    if (
        own is not None
        and np.array_equal(own.sample.arm, sample.arm)
        and np.array_equal(own.sample.outcome, sample.outcome)
    ):
        return own
    return fusion_problem(design, fusion.settings)
