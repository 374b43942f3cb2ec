"""Finding the rows of `unlabeled` that repeat rows of `data`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ssitr.arrays import Ints
from ssitr.design.checks.chance import is_rare, log_tail
from ssitr.design.frames.levels import Coded
from ssitr.design.frames.table import Rows

FEWEST_MATCHES = 10  # Fewer are never beyond chance.


def find_repeats(data: Sequence[Rows], pool: Rows, names: Sequence[str]) -> Ints:
    """Return the positions of the pool's rows that repeat `data` in these columns.

    Discrete covariates agree by chance. But among distinct patients, the 2m rows that share a
    pattern fall m in each frame at most as often as 2m fair coins split evenly, however labeling
    depends on the pattern. Rows are repeats only if even splits are far more common than that.
    """
    names = [name for name in names if name in pool.table.names and not pool.lacking([name]).all()]
    own = Rows(data[0].table, np.sort(np.concatenate([rows.positions for rows in data])))
    candidates = pool if names else pool[:0]
    for name in names:
        if len(candidates) >= FEWEST_MATCHES:
            candidates = candidates[_column(candidates, name).isin(_column(own, name)).to_numpy()]
    if len(candidates) < FEWEST_MATCHES:
        return np.empty(0, np.intp)
    patterns = pd.factorize(np.concatenate([row_hashes(own, names), row_hashes(pool, names)]))[0]
    sides = np.split(patterns, [len(own)])
    in_data, in_pool = (np.bincount(side, minlength=patterns.max() + 1) for side in sides)
    if not _split_too_evenly(in_data, in_pool):
        return np.empty(0, np.intp)
    occurrence = pd.Series(sides[1]).groupby(sides[1]).cumcount().to_numpy()
    return np.asarray(pool.positions[occurrence < in_data[sides[1]]])


def _split_too_evenly(in_data: Ints, in_pool: Ints) -> bool:
    from scipy.special import gammaln

    even = (in_data + in_pool) % 2 == 0
    if not even.any():
        return False
    half = (in_data + in_pool)[even] / 2
    expected = np.exp(gammaln(2 * half + 1) - 2 * gammaln(half + 1) - half * np.log(4)).mean()
    observed = np.mean(in_data[even] == in_pool[even])
    return bool(observed > expected) and is_rare(log_tail(observed, expected, len(half)))


def _column(rows: Rows, name: str) -> pd.Series:
    values = rows.values(name)
    if isinstance(values, Coded):
        texts = np.array([*map(str, values.levels), ""], dtype=object)
        return pd.Series(pd.util.hash_array(texts)[values.codes])
    return pd.Series(values, copy=False)


def row_hashes(rows: Rows, names: Sequence[str]) -> Ints:
    """Return a number for each row that depends on its values of these columns alone."""
    hashes = np.zeros(len(rows), np.uint64)
    for name in names:
        hashes = pd.util.hash_array(hashes) ^ pd.util.hash_array(_column(rows, name).to_numpy())
    return hashes.view(np.int64)
