"""What the evaluation needs of any rule, and of any way to learn one."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from ssitr.arrays import Floats, Ints
from ssitr.scores.cross_fit import Training


class Rule(Protocol):
    """A choice among groups of arms."""

    @property
    def groups(self) -> Ints:
        """Each arm's group."""

    def predict(self, x: Floats) -> Ints:
        """Return the group for each row of covariates."""


Learner: TypeAlias = Callable[[Floats, Training], Rule]
"""Gives a rule, from the covariates of all rows and the scores of those that it may learn from."""
