"""The corrected objective, which is smooth, and its maximiser."""

from typing import Any, NamedTuple, cast

import numpy as np
from numba.extending import overload

from ssitr.arrays import Floats
from ssitr.runtime.blocks import in_threads, row_blocks
from ssitr.runtime.jit import as_int, kernel, vector_kernel

_REACH = 3.0
_MOST_STEPS = 100
_LONGEST_STEP = 0.5
_SETTLED = 3e-4
_CACHED_ROWS = 2048
_COMPILED_ROWS = 1 << 19


class Smoothed(NamedTuple):
    """The objective ``sum(imputed * G(t / fine)) + sum(missed * G(t / wide))``.

    Here t is the rule's index at mean square 1, and G is the distribution function of the
    triweight kernel with unit variance. `missed` covers the labeled rows, which come first.
    """

    rule: Floats
    to_params: Floats
    imputed: Floats
    missed: Floats
    fine: float
    wide: float

    def __call__(self, direction: Floats) -> float:
        """Return the objective at a direction of unit norm."""
        return _evaluate(self, direction)[0]

    def maximise(self, start: Floats) -> Floats:
        """Return the local maximum that BFGS reaches from a direction of unit norm."""
        # Past a few blocks, the same steps run in Python, so that threads share each evaluation.
        many = len(self.imputed) > _COMPILED_ROWS
        return cast(Floats, cast(Any, _climb).py_func(self, start)) if many else _climb(self, start)


@vector_kernel
def _add_term(index: Floats, gains: Floats, bandwidth: float, slopes: Floats) -> float:
    """Return one sum of the objective, and add its derivative in each row's index to `slopes`."""
    total, scale = 0.0, 1 / (_REACH * bandwidth)
    for i in range(len(gains)):
        u = min(max(index[i] * scale, -1.0), 1.0)
        square = u * u
        total += gains[i] * (0.5 + u * (35 - square * (35 - square * (21 - 5 * square))) / 32)
        slopes[i] += gains[i] * (35 / 32 * scale) * (1 - square) * (1 - square) * (1 - square)
    return total


@kernel
def _evaluate_rows(
    objective: Smoothed, direction: Floats, first: int, last: int
) -> tuple[float, Floats]:
    """Return these rows' part of the objective, and of its gradient along the unit sphere."""
    params = np.dot(objective.to_params, direction)
    value, pull = 0.0, np.zeros(len(direction))
    for start in range(first, last, _CACHED_ROWS):
        stop = min(start + _CACHED_ROWS, last)
        index, slopes = np.dot(objective.rule[start:stop], params), np.zeros(stop - start)
        value += _add_term(index, objective.imputed[start:stop], objective.fine, slopes)
        value += _add_term(index, objective.missed[start:stop], objective.wide, slopes)
        pull = _plus(pull, 1.0, np.dot(slopes, objective.rule[start:stop]))
    gradient = np.dot(pull, objective.to_params)
    return value, _plus(gradient, -np.dot(gradient, direction), direction)


def _evaluate(objective: Smoothed, direction: Floats) -> tuple[float, Floats]:
    """Return the objective and its gradient along the unit sphere."""
    blocks = row_blocks(len(objective.imputed), _COMPILED_ROWS)
    parts = in_threads(lambda b: _evaluate_rows(objective, direction, b.start, b.stop), blocks)
    values, gradients = zip(*parts, strict=True)
    return sum(values), np.sum(gradients, axis=0)


@overload(_evaluate)
def _evaluate_compiled(objective, direction):  # type: ignore[no-untyped-def]
    return lambda objective, direction: _evaluate_rows(
        objective, direction, as_int(0), len(objective.imputed)
    )


@kernel
def _climb(objective: Smoothed, start: Floats) -> Floats:
    direction, size = start, len(start)
    value, gradient = _evaluate(objective, direction)
    inverse = np.zeros((size, size))
    for j in range(size):
        inverse[j, j] = 2 / (_absolute_sum(objective.imputed) + 1e-300)
    for _ in range(_MOST_STEPS):
        step = np.dot(inverse, gradient)
        length = np.sqrt(np.dot(step, step))
        share = min(1.0, _LONGEST_STEP / (length + 1e-300))
        while True:
            trial = _plus(direction, share, step)
            trial = _plus(trial, 1 / np.sqrt(np.dot(trial, trial)) - 1, trial)
            trial_value, trial_gradient = _evaluate(objective, trial)
            if trial_value >= value or not share * length > _SETTLED:
                break
            share *= 0.3
        if not share * length > _SETTLED:
            return trial if trial_value >= value else direction
        _update(inverse, _plus(trial, -1.0, direction), _plus(gradient, -1.0, trial_gradient))
        direction, value, gradient = trial, trial_value, trial_gradient
    return direction


@kernel
def _update(inverse: Floats, moved: Floats, fall: Floats) -> None:
    """Apply the BFGS update; where the objective curves the wrong way, lengthen the steps."""
    curvature, bent = np.dot(moved, fall), np.dot(inverse, fall)
    stretch = 1 + np.dot(fall, bent) / curvature
    for j in range(len(moved)):
        for k in range(len(moved)):
            if curvature > 0:
                mixed = moved[j] * bent[k] + bent[j] * moved[k]
                inverse[j, k] += (stretch * moved[j] * moved[k] - mixed) / curvature
            else:
                inverse[j, k] *= 2


@kernel
def _plus(vector: Floats, times: float, other: Floats) -> Floats:
    """Return ``vector + times * other``; a loop compiles much faster than array arithmetic."""
    result = np.zeros(len(vector))
    for j in range(len(vector)):
        result[j] = vector[j] + times * other[j]
    return result


@vector_kernel
def _absolute_sum(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += abs(values[i])
    return total
