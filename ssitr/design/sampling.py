"""Sampling weights and clusters."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ssitr.arrays import Bools, Floats, Ints
from ssitr.design.levels import counted, plain
from ssitr.design.table import Rows, Table
from ssitr.design.text import check_spelling
from ssitr.errors import SsitrError


def read_weights(name: str | None, blocks: Sequence[Rows], notes: list[str]) -> Floats:
    """Return weights of mean 1; a frame without the column gets the mean weight of `data`."""
    weights = np.ones(sum(map(len, blocks)))
    if name is None:
        return weights
    given = np.concatenate([rows.numbers(name) for rows in blocks if name in rows.table.names])
    if len(wrong := given[(given < 0) | np.isinf(given)]):
        raise SsitrError(
            f"The weights {name!r} are negative or infinite in {counted(len(wrong), 'row')}, such "
            f"as {wrong[0]:g}. Sampling weights must be positive: correct them."
        )
    weights[: len(given)] = given / given.mean()
    if len(given) < len(weights):
        notes.append(f"`unlabeled` has no column {name!r}, so its rows each have the mean weight.")
    return weights


def missing_cluster(table: Table, name: str) -> Bools:
    """Mark the rows whose cluster is missing or blank."""
    codes, labels = pd.factorize(table.series(name))
    blank = [isinstance(label, str) and not label.strip() for label in labels.tolist()]
    return np.asarray(np.array([*blank, True])[codes])


def read_clusters(name: str | None, blocks: Sequence[Rows], notes: list[str]) -> Ints | None:
    """Return cluster codes; each row of a frame without the column is a cluster of its own."""
    if name is None:
        return None
    parts = [
        pd.factorize(rows.table.series(name).iloc[rows.positions])
        for rows in blocks
        if name in rows.table.names
    ]
    spelled = [[str(plain(label)) for label in labels.tolist()] for _, labels in parts]
    if len(spelled[0]) < 2:
        raise SsitrError(
            f"Every labeled row is in the cluster {spelled[0][0]!r} of {name!r}, and uncertainty "
            "is measured between clusters. Name a column with many clusters, or omit `cluster`."
        )
    labels = pd.Index(sorted(set().union(*spelled)))
    check_spelling(name, labels.tolist())
    codes = [labels.get_indexer(own)[part[0]] for own, part in zip(spelled, parts, strict=True)]
    if alone := sum(map(len, blocks)) - sum(map(len, codes)):
        codes.append(len(labels) + np.arange(alone))
        notes.append(f"`unlabeled` has no column {name!r}, so each of its rows is its own cluster.")
    return np.concatenate(codes).astype(np.intp)
