"""Keeping a rule's choices among the actions that each row is allowed."""

from dataclasses import replace

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.scores.scores import BY_ACTION, Scores

_TIE = 1e-9


def among_allowed(choice: Ints, allowed: Bools, instead: Ints) -> Ints:
    """Return each row's choice if it is allowed, else its `instead`, else its first allowed one.

    Examples
    --------
    >>> allowed = np.array([[True, True, True], [True, True, False], [True, False, False]])
    >>> among_allowed(np.array([2, 2, 2]), allowed, np.array([1, 1, 1]))
    array([2, 1, 0])
    """
    rows = np.arange(len(choice))
    choice = np.where(allowed[rows, choice], choice, instead)
    return np.where(allowed[rows, choice], choice, allowed.argmax(axis=1))


def best_substitutes(rewards: Floats, allowed: Bools) -> Ints:
    """Return, for each action, the one with the most reward in the rows that are not allowed it."""
    substitutes: Ints = (np.arange(allowed.shape[1]) == 0).astype(np.intp) % allowed.shape[1]
    for action in np.flatnonzero(~allowed.all(axis=0)):
        own, open_to = rewards[~allowed[:, action]], allowed[~allowed[:, action]]
        first = np.take_along_axis(own, open_to.argmax(axis=1)[:, None], axis=1)
        totals = np.where(open_to, own, first).sum(axis=0)
        substitutes[action] = np.where(open_to.any(axis=0), totals, -np.inf).argmax()
    return substitutes


def substituted(scores: Scores, substitutes: Ints) -> Scores:
    """Return the scores of giving each action where it is allowed, and its substitute elsewhere.

    An action that is not allowed loses its tie with that substitute.
    """
    if scores.allowed.all():
        return scores
    n = scores.n_rows
    given = np.column_stack(
        [
            among_allowed(np.full(n, action), scores.allowed, np.full(n, instead))
            for action, instead in enumerate(substitutes)
        ]
    )
    columns = {name: getattr(scores, name) for name in BY_ACTION}
    columns = {k: np.take_along_axis(v, given[: len(v)], axis=1) for k, v in columns.items()}
    columns["imputed"] -= _TIE * scores.unit * ~scores.allowed
    return replace(scores, **columns)
