"""Many-arm simulation designs, each with its truth."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ssitr import options
from ssitr.arrays import Floats, Ints, Seed
from ssitr.datasets.covariates import quasi_uniform
from ssitr.errors import SsitrError

_SIZES = np.array([150, 125, 100, 75])
_X1_RATES = np.array([0.2, 0.4, 0.6, 0.8])
_POPULATION_LOG2 = 13
_LINEAR = np.array([[2, 1, 1, -0.5], [2, -1, -1, 0.5], [2, 0, 1, 1], [2.5, 0, -0.5, -1]])
_SIGNS = np.array([1, -1, 1, -1])
_CORNERS = np.array(list(product([-1.0, 1.0], repeat=4))) * [0.5, 1, 0.5, 0.5]


@dataclass(frozen=True)
class ManyArmDesign:
    """A population whose arms fall into groups of consecutive arms with equal mean outcomes.

    In each run of four arms the sizes are 150, 125, 100 and 75, and x1 is 1 with probability
    0.2, 0.4, 0.6 and 0.8. The covariates x2 and x3 are standard normal.

    Attributes
    ----------
    means : callable
        From the covariate matrix to the mean outcome, with a column for each group.
    n_groups, n_arms : int
    noise : float
        The SD of the outcome around its mean.
    balance : str or None
        The terms that the analyst balances; None for all.
    """

    means: Callable[[Floats], Floats]
    n_groups: int
    n_arms: int = 16
    noise: float = 1.0
    balance: str | None = None

    @property
    def formula(self) -> str:
        """The formula to fit."""
        return "y ~ arm | x1 + x2 + x3"

    @cached_property
    def groups(self) -> pd.Series:
        """The true group of each arm, both numbered from 1."""
        arms = np.arange(self.n_arms)
        index = pd.Index(arms + 1, name="arm")
        return pd.Series(arms * self.n_groups // self.n_arms + 1, index=index, name="group")

    def sample(self, n_unlabeled: int = 0, rng: Seed = None) -> pd.DataFrame:
        """Draw a data set, in which `y` is missing on the unlabeled rows, which come last."""
        generator, sizes = options.generator(rng), np.resize(_SIZES, self.n_arms)
        labeled = np.repeat(np.arange(self.n_arms), sizes)
        arm = np.append(labeled, generator.choice(labeled, n_unlabeled))
        x1 = generator.random(len(arm)) < _X1_RATES[arm % 4]
        x = np.column_stack([x1, generator.normal(size=(len(arm), 2))])
        y = generator.normal(self._arm_means(x)[np.arange(len(arm)), arm], self.noise)
        y[len(labeled) :] = np.nan
        return pd.DataFrame({"y": y, "arm": arm + 1, "x1": x[:, 0], "x2": x[:, 1], "x3": x[:, 2]})

    @cached_property
    def population(self) -> pd.DataFrame:
        """Quasi-random covariates, over which `value` averages."""
        uniform = quasi_uniform(_POPULATION_LOG2, 3)
        x1 = uniform[:, 0] < np.average(_X1_RATES, weights=_SIZES)
        x = np.column_stack([x1, ndtri(uniform[:, 1:])])
        return pd.DataFrame(x, columns=["x1", "x2", "x3"])

    def rewards(self, groups: pd.Series | None = None) -> pd.DataFrame:
        """Return the mean outcome of each group, true or fitted, on each row of `population`.

        A patient who is recommended a group gets one of its arms, as such patients now do.
        """
        x = self.population.to_numpy()
        codes, labels = pd.factorize((self.groups if groups is None else groups).sort_index())
        rates = np.resize(_X1_RATES, self.n_arms)
        odds = np.resize(_SIZES, self.n_arms) * np.where(x[:, :1] == 1, rates, 1 - rates)
        members = np.eye(len(labels))[codes]
        means = (odds * self._arm_means(x)) @ members / (odds @ members)
        return pd.DataFrame(means, columns=labels)

    def value(self, groups: pd.Series, recommended: pd.Series) -> float:
        """Return the mean outcome if each row of `population` gets its recommended group."""
        rewards = self.rewards(groups)
        chosen = rewards.columns.get_indexer(recommended)
        return float(rewards.to_numpy()[np.arange(len(rewards)), chosen].mean())

    def _arm_means(self, x: Floats) -> Floats:
        groups: Ints = self.groups.to_numpy() - 1
        return self.means(x)[:, groups]


def many_arm(name: str, n_arms: int = 16) -> ManyArmDesign:
    """Return a many-arm simulation design.

    Parameters
    ----------
    name : str
        ``"F1"``: four groups, whose means are not linear. ``"F2"``: four groups with linear
        means, and x1 left out of the balancing. ``"all different"``: 16 arms at the corners of
        a cube of coefficients. ``"all alike"``: every arm has the mean of F1's first group.
    n_arms : int
        A multiple of 16.

    Examples
    --------
    >>> design = many_arm("F1")
    >>> design.sample(rng=0).shape
    (1800, 5)
    >>> design.groups.nunique()
    4
    """
    designs = {
        "F1": ManyArmDesign(_interacting, 4, n_arms),
        "F2": ManyArmDesign(_linear, 4, n_arms, noise=2.0, balance="x2 + x3"),
        "all different": ManyArmDesign(_corners, 16, n_arms),
        "all alike": ManyArmDesign(_interacting, 1, n_arms),
    }
    if name not in designs:
        raise SsitrError(f"There is no design {name!r}. Choose from {', '.join(designs)}.")
    if n_arms < 16 or n_arms % 16:
        raise SsitrError(f"n_arms is {n_arms}. Give a positive multiple of 16.")
    return designs[name]


def _linear(x: Floats) -> Floats:
    return np.asarray(_LINEAR[:, 0] + x @ _LINEAR[:, 1:].T)


def _interacting(x: Floats) -> Floats:
    return np.asarray(_linear(x) + np.outer(1.5 * (2 * x[:, 0] - 1) * x[:, 1], _SIGNS))


def _corners(x: Floats) -> Floats:
    return np.asarray(2 + _CORNERS[:, 0] + (x - [0.5, 0, 0]) @ _CORNERS[:, 1:].T)
