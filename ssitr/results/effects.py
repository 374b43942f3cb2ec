"""The effects of two or more treatments."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ssitr.arrays import Floats
from ssitr.design.frames.levels import Level
from ssitr.design.matrix.patients import PatientSpec
from ssitr.design.rows.account import RowAccount
from ssitr.evaluation.contrasts import Estimates
from ssitr.models.effect import EffectModel
from ssitr.options import check_alpha
from ssitr.results.base import Deferred
from ssitr.results.estimates import estimate_frame
from ssitr.results.storage import Savable


@dataclass(frozen=True, eq=False, repr=False)
class Effects(Savable):
    """The result of `ssitr.effects`, or of a rule's ``effects()``.

    An effect is an arm's mean outcome less the reference's. It is in the outcome's units and
    direction, and net of any cost, so it is the difference of two rows of `value`.

    Attributes
    ----------
    formula, outcome, treatment : str
        As given.
    arms : tuple
        The treatment's levels, or a tree's groups of them.
    reference
        The one of `arms` that the others are compared with.
    maximize : bool
        Whether a higher outcome is better.
    account : RowAccount
        What became of each row.
    description : dict
        The models and options, in the summary's words.
    """

    formula: str
    outcome: str
    treatment: str
    arms: tuple[Level, ...]
    reference: Level
    maximize: bool
    account: RowAccount
    description: dict[str, str]
    spec: PatientSpec
    model: Deferred[EffectModel]
    averages: Deferred[Estimates]

    @property
    def compared(self) -> pd.Index:
        """The arms other than the reference."""
        return pd.Index([arm for arm in self.arms if arm != self.reference], name=self.treatment)

    def average(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return each other arm's average ``effect``, its ``se, lower, upper`` and ``pvalue``."""
        return estimate_frame(self.averages(), self.compared, alpha)

    def predict(self, new: Any, alpha: float = 0.05) -> pd.DataFrame:
        """Return the ``effect`` of each row of a frame, with its ``lower`` and ``upper`` limit.

        It is the mean effect among patients with these covariates, and with these confounders and
        prices where `new` has them. The intervals cover it on average over patients, and not for
        each one. With more than two arms, each has a block of columns.
        """
        blocks, index = self.predictions(new, alpha)
        frames = [pd.DataFrame(block, index, ["effect", "lower", "upper"]) for block in blocks]
        return frames[0] if len(frames) == 1 else pd.concat(frames, axis=1, keys=self.compared)

    def predictions(
        self, new: Any, alpha: float = 0.05, confounders: bool = True
    ) -> tuple[Floats, pd.Index]:
        """Return the numbers of `predict`, with shape (effects, rows, 3), and the rows' index."""
        reach = ndtri(1 - check_alpha(alpha) / 2) * np.array([0, -1, 1])
        x, adjust, costs, index = self.spec.read(new, confounders)
        effect, se = self.model()(x, adjust)
        net = effect - costs if self.maximize else effect + costs
        return net[..., None] + se[..., None] * reach, index

    def __repr__(self) -> str:
        return f"<Effects: {self.formula}, {self.account.labeled:,} labeled rows>"
