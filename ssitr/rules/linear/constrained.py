"""The learner of a linear rule that has a budget, a limit on its terms, or both."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ssitr.arrays import Floats
from ssitr.rules.budget import Budget
from ssitr.rules.linear.budgeted import fit_within
from ssitr.rules.linear.learn import LinearFit, LinearLearner
from ssitr.rules.linear.sparse import TermLimit, fit_sparse
from ssitr.scores.scores import Training


@dataclass(frozen=True)
class ConstrainedLearner(LinearLearner):
    """Chooses the terms first, since a price on treatment does not change that choice."""

    budget: Budget | None
    terms: TermLimit | None

    def __call__(self, x: Floats, training: Training) -> LinearFit:
        """Fit the rule."""
        plain = LinearLearner(self.intercept, self.method, norm=self.norm)
        fit: Callable[[Floats, Training], LinearFit] = plain
        if self.budget is not None:
            fit = partial(fit_within, self.budget, plain)
        if self.terms is None:
            return fit(x, training)
        return fit_sparse(self.terms, self.norm, fit, x, training)
