"""What results share: parts computed on first use, and labeled predictions."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ssitr.design.checks.positivity import Positivity
from ssitr.design.frames.levels import Level

Part = TypeVar("Part")


class Deferred(Generic[Part]):
    """A costly part of a result, computed once, when it is first called for.

    `compute` must pickle, as a `functools.partial` of a module's function does.

    Examples
    --------
    >>> Deferred(list)(), Deferred.of(3)()
    ([], 3)
    """

    def __init__(self, compute: Callable[[], Part] | None, part: Part | None = None) -> None:
        self._compute, self._part = compute, part

    @classmethod
    def of(cls, part: Part) -> "Deferred[Part]":
        """Return a part that is known already."""
        return cls(None, part)

    @property
    def known(self) -> bool:
        """Whether the part has been computed."""
        return self._compute is None

    def __call__(self) -> Part:
        """Return the part."""
        if self._compute is not None:
            self._part, self._compute = self._compute(), None
        return cast(Part, self._part)


class OnRequest(Deferred[Part]):
    """A part so costly that saving leaves it out, unless it was called for."""


def label_series(
    labels: Sequence[Level], codes: NDArray[np.integer[Any]], index: pd.Index, name: str
) -> pd.Series:
    """Return the label of each code, missing where the code is -1."""
    if codes.min(initial=0) < 0:
        return pd.Series(pd.array(labels).take(codes, allow_fill=True), index, name=name)
    return pd.Series(pd.Series(labels).values.take(codes), index, name=name, copy=False)


def arms_by_score(
    score: pd.Series, new: Any, arms: Sequence[Level], positivity: Positivity | None, name: str
) -> pd.Series:
    """Return the treated arm where the `score` of a row of `new` is 0 or more, if known."""
    codes = (score.to_numpy() >= 0).view(np.int8) - np.isnan(score.to_numpy())
    if positivity:
        codes = positivity.overrule(new, codes)
    return label_series(arms, codes, score.index, name)
