"""Finding the columns that earlier columns determine."""

import numpy as np

from ssitr.arrays import Floats

TOLERANCE = 1e-7
ROUNDING = 1e-14
CHUNK_ROWS = 20_000


def find_aliased(matrix: Floats, intercept: bool) -> dict[int, list[int]]:
    """Map each column that is a linear combination of earlier ones to those columns.

    With an `intercept`, which is column 0, the answer depends on no column's origin or unit,
    and a constant column maps to no others. Where there are more columns than rows, some
    combination always exists, so only constants and multiples of one other column are found.

    Examples
    --------
    >>> x = np.array([0.0, 1.0, 3.0, 7.0])
    >>> find_aliased(np.column_stack([np.ones(4), x, 5 - 2 * x, np.full(4, 9.0)]), True)
    {2: [1], 3: []}
    """
    triangle = _triangle(matrix, intercept)
    if matrix.shape[1] > len(matrix):
        return _aliased_pairs(triangle, intercept)
    kept: list[int] = []
    basis, inverse = np.zeros_like(triangle), np.zeros((matrix.shape[1],) * 2)
    aliased = {}
    for at in range(intercept, matrix.shape[1]):
        rank, residual = len(kept), triangle[:, at]
        loadings = np.zeros(rank)
        for _ in range(2):  # Gram-Schmidt needs a second pass to stay orthogonal.
            step = residual @ basis[:, :rank]
            residual, loadings = residual - basis[:, :rank] @ step, loadings + step
        coefficients, size = inverse[:rank, :rank] @ loadings, np.linalg.norm(residual)
        if size < TOLERANCE:
            aliased[at] = [kept[k] for k in np.flatnonzero(np.abs(coefficients) > 10 * TOLERANCE)]
        else:
            basis[:, rank] = residual / size
            inverse[: rank + 1, rank] = np.append(-coefficients, 1) / size
            kept.append(at)
    return aliased


def _aliased_pairs(unit: Floats, first: int) -> dict[int, list[int]]:
    same = np.abs(unit.T @ unit) > 1 - 100 * ROUNDING
    earlier = {at: np.flatnonzero(same[at, :at])[:1].tolist() for at in range(first, len(same))}
    return {at: others for at, others in earlier.items() if others or not same[at, at]}


def _triangle(matrix: Floats, center: bool) -> Floats:
    """Return the R of a QR factorisation, its columns of unit length or, if constant, zero."""
    lowest, highest = matrix.min(axis=0), matrix.max(axis=0)
    size = np.maximum(np.abs(lowest), np.abs(highest))
    varies = (highest - lowest if center else size) > ROUNDING * size
    origin = matrix.mean(axis=0) if center else 0.0
    scale = np.divide(1, size, out=np.zeros_like(size), where=varies)
    triangle = np.empty((0, matrix.shape[1]))
    for start in range(0, len(matrix), CHUNK_ROWS):
        chunk = (matrix[start : start + CHUNK_ROWS] - origin) * scale
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, chunk]), mode="r"))
    unit: Floats = triangle / np.where(varies, np.linalg.norm(triangle, axis=0), 1.0)
    return unit
