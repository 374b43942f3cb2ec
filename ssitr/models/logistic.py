"""Logistic regression by Newton's method, over blocks of rows."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ssitr.arrays import Bools, Floats
from ssitr.errors import SsitrWarning
from ssitr.models.least_squares import gram, inverse, solve
from ssitr.runtime.blocks import block_total
from ssitr.runtime.lazy import cached_property

_MOST_STEPS = 200
_TRUSTED_STEPS = 15
_MOST_HALVINGS = 50
_LONGEST_STEP = 2.0
_TOLERANCE = 1e-7


def probability(index: Floats) -> Floats:
    """Return the logistic function of an index; NumPy's tanh is vectorised and cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * index)


@dataclass(frozen=True, eq=False)
class Logistic:
    """The regression of `target` on the `columns` of a sample's leading rows.

    The first column is the constant.
    """

    columns: Callable[[slice], Floats]
    target: Bools | Floats
    weights: Floats

    def fit(self, multipliers: Floats | None = None) -> Floats:
        """Return the coefficients, after one more Newton step if the weights are multiplied."""
        if multipliers is None:
            return self._estimate
        return self._estimate + self._influence @ multipliers[: len(self.weights)]

    @cached_property
    def _estimate(self) -> Floats:
        """The maximum of the likelihood.

        An outlying covariate makes full steps overshoot, so late ones must raise the likelihood.
        """
        share = np.clip(self.weights @ self.target / self.weights.sum(), 1e-9, 1 - 1e-9)
        coefficients = np.zeros(len(self.columns(slice(1))))
        coefficients[0] = np.log(share / (1 - share))
        for count in range(_MOST_STEPS):
            derivatives = self._derivatives(coefficients)
            gradient, step = derivatives[0], solve(derivatives[1:], derivatives[0])
            # A step's length is its root mean square change in log odds, whatever the units.
            rise = abs(step @ gradient)
            move = step / max(1, np.sqrt(rise / derivatives[1, 0]) / _LONGEST_STEP)
            coefficients += move if count < _TRUSTED_STEPS else self._shortened(coefficients, move)
            if rise < _TOLERANCE:
                return coefficients
        warnings.warn(
            "A logistic model did not converge, because the covariates predict treatment or "
            "labeling almost perfectly. Check the overlap, and remove covariates that do so.",
            SsitrWarning,
            stacklevel=1,
        )
        return coefficients

    @cached_property
    def _influence(self) -> Floats:
        """Each row's part in a Newton step."""
        columns = self.columns(slice(len(self.weights)))
        misses = self.target - probability(self._estimate @ columns)
        return inverse(self._derivatives(self._estimate)[1:]) @ (columns * (self.weights * misses))

    def _derivatives(self, coefficients: Floats) -> Floats:
        """Return the gradient of the log likelihood, above the information."""

        def of_block(rows: slice) -> Floats:
            block, weights = self.columns(rows), self.weights[rows]
            fitted = probability(coefficients @ block)
            gradient = block @ (weights * (self.target[rows] - fitted))
            return np.vstack([gradient, gram(block, weights * (fitted * (1 - fitted) + 1e-12))])

        return block_total(of_block, len(self.weights))

    def _loss(self, coefficients: Floats) -> float:
        """Return minus the log likelihood."""

        def of_block(rows: slice) -> float:
            index = coefficients @ self.columns(rows)
            return float(self.weights[rows] @ (np.logaddexp(0, index) - self.target[rows] * index))

        return block_total(of_block, len(self.weights))

    def _shortened(self, start: Floats, move: Floats) -> Floats:
        """Halve a move until it does not raise the loss."""
        before = self._loss(start)
        for _ in range(_MOST_HALVINGS):
            if self._loss(start + move) <= before:
                break
            move = move / 2
        return move
