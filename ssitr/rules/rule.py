"""What the evaluation needs of any rule, and of any way to learn one."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from ssitr.arrays import Bools, Floats, Ints
from ssitr.rules.allowed import among_allowed
from ssitr.scores.scores import Training


class Rule(Protocol):
    """A choice among groups of arms."""

    @property
    def groups(self) -> Ints:
        """Each arm's group."""

    @property
    def substitutes(self) -> Ints:
        """For each group, the one to give where it is not allowed."""

    def predict(self, x: Floats) -> Ints:
        """Return the group for each row of covariates."""


Learner: TypeAlias = Callable[[Floats, Training], Rule]
"""Gives a rule, from the covariates of all rows and the scores of those that it may learn from."""


def choose(rule: Rule, x: Floats, allowed: Bools) -> Ints:
    """Return the rule's choice for each row, among the groups that the row is `allowed`."""
    choice = rule.predict(x)
    return choice if allowed.all() else among_allowed(choice, allowed, rule.substitutes[choice])
