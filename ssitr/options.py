"""Checks of plain arguments."""

from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np

from ssitr.arrays import Seed
from ssitr.errors import SsitrError


def whole_number(value: Any, name: str, least: int, most: float = np.inf) -> int:
    """Return a whole number within bounds; 2.0 counts as 2, since R sends it so."""
    if is_number(value):
        number = float(value)
        if least <= number <= most and number.is_integer():
            return int(number)
    bounds = f"from {least} to {most:,}" if most < np.inf else f"of {least} or more"
    raise SsitrError(f"`{name}` is {value!r}. Give a whole number {bounds}.")


def is_number(value: Any) -> bool:
    """Say whether a value is a real number, which True and False are not taken for."""
    return isinstance(value, Real) and not isinstance(value, bool)


def positive_number(value: Any, name: str) -> float:
    """Return a number above zero."""
    if not is_number(value) or not value > 0:
        raise SsitrError(f"`{name}` is {value!r}. Give a positive number.")
    return float(value)


def check_alpha(alpha: Any) -> float:
    """Return a significance level, or refuse it."""
    if not is_number(alpha) or not 0 < alpha < 1:
        raise SsitrError(f"`alpha` is {alpha!r}. Give a level between 0 and 1, such as 0.05.")
    return float(alpha)


def flag(value: Any, name: str) -> bool:
    """Return True or False."""
    if not isinstance(value, bool | np.bool_):
        raise SsitrError(f"`{name}` is {value!r}. Give True or False.")
    return bool(value)


def one_of(value: Any, name: str, choices: Collection[str]) -> str:
    """Return one of the named choices."""
    if not isinstance(value, str) or value not in choices:
        raise SsitrError(f"`{name}` is {value!r}. Choose from {', '.join(map(repr, choices))}.")
    return value


def worker_count(n_jobs: Any) -> int | None:
    """Return `n_jobs` as joblib takes it: None for all cores, or a non-zero whole number."""
    if n_jobs is None:
        return None
    if n_jobs == 0:
        raise SsitrError("`n_jobs` is 0. Give a number of cores, or None for all of them.")
    return whole_number(n_jobs, "n_jobs", -4096, 4096)


def generator(rng: Seed) -> np.random.Generator:
    """Return a random generator from a seed, a generator or None."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise SsitrError(
            f"`rng` is {rng!r}. Give a non-negative integer, a NumPy Generator, or None."
        ) from error


def budget_share(budget: Any) -> float | None:
    """Return the share of rows that may be treated, or None where all may."""
    if budget is not None and not (is_number(budget) and 0 < budget <= 1):
        raise SsitrError(
            f"`budget` is {budget!r}. Give the share of rows that may be treated, above 0 and at "
            "most 1, such as 0.2 for a fifth."
        )
    return None if budget is None or budget == 1 else float(budget)
