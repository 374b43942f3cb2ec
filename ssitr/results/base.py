"""What results share: parts computed on first use, and the table of values."""

from collections.abc import Callable, Sequence
from numbers import Real
from os import PathLike
from typing import Any, Generic, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ssitr.design.levels import Level
from ssitr.errors import SsitrError
from ssitr.inference.intervals import mean_interval
from ssitr.inference.value import Values
from ssitr.results.summary import Section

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


class Savable:
    """Gives a result its `save` method."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write the result to a JSON file that holds no patient rows; `ssitr.load` reads it."""
        from ssitr.results.storage import save

        save(self, path)


def check_alpha(alpha: Any) -> float:
    """Return a significance level, or refuse it."""
    if not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
        raise SsitrError(f"`alpha` is {alpha!r}. Give a level between 0 and 1, such as 0.05.")
    return float(alpha)


def label_series(
    labels: Sequence[Level], codes: NDArray[np.integer[Any]], index: pd.Index, name: str
) -> pd.Series:
    """Return the label of each code, missing where the code is -1."""
    if codes.min(initial=0) < 0:
        return pd.Series(pd.array(labels).take(codes, allow_fill=True), index, name=name)
    return pd.Series(pd.Series(labels).values.take(codes), index, name=name, copy=False)


def value_frame(values: Values, labels: Sequence[object], alpha: float = 0.05) -> pd.DataFrame:
    """Return the frame of `value()`, whose last rows give each of `labels` to all."""
    level = check_alpha(alpha), values.freedom
    value, gain = (values.value, values.se), (values.gain, values.gain_se)
    numbers = (
        *value,
        *mean_interval(*value, values.skew, *level),
        *gain,
        *mean_interval(*gain, values.gain_skew, *level),
    )
    names = ("value", "se", "lower", "upper", "gain", "gain_se", "gain_lower", "gain_upper")
    columns = dict(zip(names, numbers, strict=True))
    return pd.DataFrame(columns, ["rule", "observed", *(f"all {label}" for label in labels)])


def beats_every_arm(frame: pd.DataFrame) -> bool:
    """Say whether a `value_frame` shows a gain over giving any one arm to all."""
    return bool((frame["gain_lower"].iloc[2:] > 0).all())


def value_section(frame: pd.DataFrame, alpha: float = 0.05) -> Section:
    """Return a summary's part on a `value_frame`; it claims only gains over every single arm."""
    arms, level = frame.iloc[2:], f"{100 * (1 - alpha):g}%"
    if beats_every_arm(frame):
        verdict = "The rule does better than giving any one treatment to all."
    else:
        rival = arms["gain_lower"].idxmin()
        verdict = f'The data do not show that the rule does better than "{rival}".'
    table = frame[["value", "se", "gain", "gain_lower", "gain_upper"]].copy()
    table.iloc[0, 2:] = float("nan")
    text = (
        f"{verdict} Each row was scored by a rule and models fitted without it. "
        f"A gain is the rule's advantage, with its {level} interval."
    )
    return Section("Value", text, table)
