"""Logistic regression by Newton's method, over blocks of rows."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ssitr.arrays import Bools, Floats
from ssitr.errors import SsitrWarning
from ssitr.nuisance.least_squares import gram, solve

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
    """The regression of `target` on the `columns` of each block, the first being the constant."""

    columns: Callable[[slice], Floats]
    blocks: Sequence[slice]
    target: Bools | Floats
    weights: Floats

    def fit(self, multipliers: Floats | None = None) -> Floats:
        """Return the coefficients, after one more Newton step if the weights are multiplied."""
        if multipliers is None:
            return self._estimate
        return self._estimate + self._influence @ multipliers

    @cached_property
    def _estimate(self) -> Floats:
        """The maximum of the likelihood.

        An outlying covariate makes full steps overshoot, so late ones must raise the likelihood.
        """
        share = np.clip(self.weights @ self.target / self.weights.sum(), 1e-9, 1 - 1e-9)
        coefficients = np.zeros(len(self._first_block))
        coefficients[0] = np.log(share / (1 - share))
        for count in range(_MOST_STEPS):
            gradient, information = self._derivatives(coefficients)
            step = solve(information, gradient)
            move = step / max(1, np.abs(step).max() / _LONGEST_STEP)
            coefficients += move if count < _TRUSTED_STEPS else self._shortened(coefficients, move)
            if step @ gradient < _TOLERANCE:
                return coefficients
        warnings.warn(
            "A logistic model of treatment or labeling did not converge, because the covariates "
            "predict it almost perfectly. Check the overlap, and remove covariates that "
            "determine it.",
            SsitrWarning,
            stacklevel=2,
        )
        return coefficients

    @cached_property
    def _influence(self) -> Floats:
        """Each row's part in a Newton step."""
        columns = np.hstack([self._block(rows) for rows in self.blocks])
        pulls = columns * (self.weights * (self.target - probability(self._estimate @ columns)))
        return np.ascontiguousarray(solve(self._derivatives(self._estimate)[1], pulls))

    @cached_property
    def _first_block(self) -> Floats:
        return self.columns(self.blocks[0])

    def _block(self, rows: slice) -> Floats:
        return self._first_block if rows.start == 0 else self.columns(rows)

    def _derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Return the gradient of the log likelihood, and the information."""
        gradient, information = np.zeros(len(coefficients)), np.zeros((len(coefficients),) * 2)
        for rows in self.blocks:
            block, weights = self._block(rows), self.weights[rows]
            fitted = probability(coefficients @ block)
            gradient += block @ (weights * (self.target[rows] - fitted))
            information += gram(block, weights * (fitted * (1 - fitted) + 1e-12))
        return gradient, information

    def _loss(self, coefficients: Floats) -> float:
        """Return minus the log likelihood."""
        index = np.concatenate([coefficients @ self._block(rows) for rows in self.blocks])
        return float(self.weights @ (np.logaddexp(0, index) - self.target * index))

    def _shortened(self, start: Floats, move: Floats) -> Floats:
        """Halve a move until it does not raise the loss."""
        before = self._loss(start)
        for _ in range(_MOST_HALVINGS):
            if self._loss(start + move) <= before:
                break
            move = move / 2
        return move
