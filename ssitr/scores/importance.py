"""Held-out predictions of the effect, with and without some covariates."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.models.builtin.links import Link
from ssitr.models.builtin.regression import regress
from ssitr.runtime.parallel import run_tasks


def predictions_without(
    z: Floats,
    scores: Floats,
    weights: Floats,
    folds: Ints,
    dropped: Sequence[Bools],
    n_jobs: int | None,
) -> Floats:
    """Regress an effect's `scores` on the covariates `z`, less each `dropped` set in turn.

    Each fold is predicted from the others' rows of positive weight. The scores keep their
    adjustment for every covariate, so only the prediction loses one.
    """
    task = partial(_held_out, z, scores, weights, folds)
    return np.array(run_tasks(task, dropped, n_jobs=n_jobs, label="Leaving terms out"))


def _held_out(z: Floats, scores: Floats, weights: Floats, folds: Ints, dropped: Bools) -> Floats:
    z, predicted = z * ~dropped[:, None], np.zeros(len(scores))
    for fold in np.unique(folds):
        if (rows := (folds != fold) & (weights > 0)).any():
            y = scores[rows]
            model = regress(z[:, rows].copy(), y, weights[rows], [Link.standardising(y)])
            predicted[folds == fold] = model(z[:, folds == fold].copy())
    return predicted
