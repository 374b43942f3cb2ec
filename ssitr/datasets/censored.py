"""The censored designs of Cui, Kosorok, Sverdrup, Wager and Zhu (2023)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from ssitr import options
from ssitr.arrays import Floats, Seed
from ssitr.datasets.outcomes import survival_mean
from ssitr.errors import SsitrError

_COLUMNS = [f"x{j}" for j in range(1, 16)]
_HORIZONS = {"rmst": (1.5, 2, 15, 3), "survival": (0.8, 1.2, 10, 2)}


@dataclass(frozen=True)
class CensoredDesign:
    """One of four scenarios of Cui et al. (2023), with 15 uniform covariates.

    Attributes
    ----------
    scenario : {1, 2, 3, 4}
        Times are continuous in the first two, and whole numbers in the others.
    estimand : {"rmst", "survival"}

    Examples
    --------
    >>> design = CensoredDesign(2)
    >>> design.options
    {'horizon': 2, 'estimand': 'rmst'}
    >>> data = design.sample(500, rng=0)
    >>> bool(((design.effect(data) > 0) == (data["x2"] < 0.5)).all())
    True
    """

    scenario: int
    estimand: str = "rmst"

    def __post_init__(self) -> None:
        options.one_of(self.estimand, "estimand", tuple(_HORIZONS))
        if self.scenario not in (1, 2, 3, 4):
            raise SsitrError(f"There is no scenario {self.scenario!r}. Choose from 1 to 4.")

    @property
    def formula(self) -> str:
        """The formula to fit."""
        return f"Surv(time, event) ~ a | {' + '.join(_COLUMNS)}"

    @property
    def options(self) -> dict[str, Any]:
        """The horizon and estimand, as keywords of `fit`."""
        return {"horizon": _HORIZONS[self.estimand][self.scenario - 1], "estimand": self.estimand}

    def sample(self, n: int, rng: Seed = None) -> pd.DataFrame:
        """Draw a data set."""
        generator = options.generator(rng)
        rows = pd.DataFrame(generator.random((n, len(_COLUMNS))), columns=_COLUMNS)
        x1, x2 = rows["x1"], rows["x2"]
        chance = expit(x1) * expit(x2) if self.scenario == 4 else (1 + 20 * x1 * (1 - x1) ** 3) / 4
        a = np.asarray(generator.random(n) < chance, int)
        time, end = (law.rvs(n, random_state=generator) for law in self._laws(rows, a))
        return rows.assign(a=a, time=np.minimum(time, end), event=(time <= end).astype(int))

    def effect(self, rows: pd.DataFrame) -> Floats:
        """Return each row's true effect on the estimand."""
        target = self.options["horizon"], self.estimand, self.scenario > 2
        untreated, treated = (survival_mean(self._laws(rows, a)[0].sf, *target) for a in (0, 1))
        return treated - untreated

    def _laws(self, rows: pd.DataFrame, a: Any) -> tuple[Any, Any]:
        """Return the distributions of the survival and the censoring time."""
        from scipy.stats import lognorm, poisson, uniform, weibull_min

        x1, x2, x3 = rows[_COLUMNS[:3]].to_numpy().T
        if self.scenario == 1:
            low, root = x1 < 0.5, np.sqrt(x2)
            centre = -1.85 - 0.8 * low + 0.7 * root + 0.2 * x3 + (0.7 - 0.4 * low - 0.4 * root) * a
            hazard = -1.75 - 0.5 * root + 0.2 * x3 + (1.15 + 0.5 * low - 0.3 * root) * a
            return lognorm(1, scale=np.exp(centre)), weibull_min(2, scale=np.exp(-hazard / 2))
        if self.scenario == 2:
            return weibull_min(0.5, scale=np.exp(-2 * (x1 + (x2 - 0.5) * a))), uniform(0, 3)
        if self.scenario == 3:
            mean = x2**2 + x3 + 6 + 2 * (np.sqrt(x1) - 0.3) * a
            return poisson(mean), poisson(12 + np.logaddexp(0, x3))
        return poisson(x2 + x3 + np.maximum(x1 - 0.3, 0) * a), poisson(1 + np.logaddexp(0, x3))
