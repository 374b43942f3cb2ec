"""The functions of one row that a formula may call and a saved rule may hold."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ssitr.arrays import Bools, Floats
from ssitr.design.frames.levels import Coded, Values, locate, single_precision
from ssitr.design.frames.table import as_numbers
from ssitr.errors import SsitrError, listing


def _test(operation: Callable[..., Any]) -> Callable[..., Floats]:
    """Make a test give 0 or 1, and NaN where an operand is undefined."""

    def test(*operands: Floats) -> Floats:
        undefined = reduce(np.logical_or, map(np.isnan, operands))
        return np.where(undefined, np.nan, operation(*operands))

    return test


def _logical(decisive: bool) -> Callable[..., Floats]:
    """Make R's ``&`` or ``|``, which one `decisive` operand settles even if another is missing."""

    def logical(*operands: Floats) -> Floats:
        settled = reduce(np.logical_or, ((abs(x) > 0) if decisive else (x == 0) for x in operands))
        undefined = reduce(np.logical_or, map(np.isnan, operands))
        return np.where(settled, decisive, np.where(undefined, np.nan, not decisive))

    return logical


def _as_typed(values: Floats, number: Floats) -> Floats:
    """Read as the constant `number` any value that is its 32-bit form."""
    if np.ndim(number):
        return values
    return np.where(values == single_precision(float(number)), number, values)


def _ordering(function: np.ufunc) -> Callable[..., Floats]:
    return _test(lambda x, y: function(_as_typed(x, y), _as_typed(y, x)))


def _among(values: Any, options: Any) -> Floats:
    options = options if isinstance(options, tuple) else (options,)
    if isinstance(values, Coded):
        return np.where(values.codes < 0, np.nan, values.recode(options) >= 0)
    if np.isnan(values).all():  # A column with no values has no type.
        return np.asarray(values)
    if any(isinstance(option, str) for option in options):
        raise SsitrError(f"Numbers are compared with the text {options[0]!r}. Remove the quotes.")
    found = np.isin(values, [*options, *map(single_precision, options)])
    return np.where(np.isnan(values), np.nan, found)


def _equal(left: Any, right: Any) -> Floats:
    if isinstance(left, Coded) and isinstance(right, Coded):
        missing = is_missing(left) | is_missing(right)
        return np.where(missing, np.nan, left.recode(right.levels) == right.codes)
    if isinstance(left, str) or isinstance(right, Coded):
        left, right = right, left
    if not isinstance(right, np.ndarray):
        return _among(left, right)
    return right if np.isnan(right).all() else _test(np.equal)(as_numbers(left), right)


def is_missing(values: Values) -> Bools:
    """Mark the rows that have no level, or in which any column is NaN."""
    if isinstance(values, Coded):
        return values.codes < 0
    return np.asarray(np.isnan(np.atleast_2d(values)).any(axis=0))


def _log(x: Floats, base: float = math.e) -> Any:
    return np.log(x) / np.log(base)


def _round(x: Floats, digits: float = 0) -> Floats:
    return np.round(x, int(digits))


def _choose(test: Floats, yes: Floats, no: Floats) -> Floats:
    return np.where(np.isnan(test), np.nan, np.where(test, yes, no))


def _unary(function: np.ufunc) -> Callable[..., Any]:
    """Hide a ufunc's second argument, which would write into the user's frame."""
    return lambda x: function(x)


def _binary(function: np.ufunc) -> Callable[..., Any]:
    return lambda x, y: function(x, y)


_UNARY = [
    "abs", "exp", "expm1", "floor", "log10", "log1p", "log2", "negative", "sign", "sqrt",
    "sin", "cos", "tan",
]  # fmt: skip
_BINARY = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power,
    "%%": np.mod, "%/%": np.floor_divide, "pmin": np.minimum, "pmax": np.maximum,
}  # fmt: skip
_ORDER = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}

OF_NUMBERS: dict[str, Callable[..., Any]] = {
    **{name: _unary(getattr(np, name)) for name in _UNARY},
    **{name: _binary(function) for name, function in _BINARY.items()},
    **{name: _ordering(function) for name, function in _ORDER.items()},
    "&": _logical(decisive=False),
    "|": _logical(decisive=True),
    "!": _test(_unary(np.logical_not)),
    "I": lambda x: x,
    "cbind": lambda *columns, of=None: np.vstack(columns),  # `of` names the source of its gaps.
    "ceiling": _unary(np.ceil),
    "clip": lambda x, lower, upper: np.clip(x, lower, upper),
    "ifelse": _choose,
    "log": _log,
    "round": _round,
}
OF_CATEGORIES: dict[str, Callable[..., Any]] = {
    "==": _equal,
    "!=": lambda left, right: 1 - _equal(left, right),
    "%in%": _among,
    "is.na": lambda values: is_missing(values).astype(float),
}
SYNONYMS = {
    "factor": "C", "as.factor": "C", "relevel": "C", "as.numeric": "I", "standardize": "scale",
    "ceil": "ceiling", "minimum": "pmin", "maximum": "pmax", "where": "ifelse", "power": "^",
    "isin": "%in%", "isnan": "is.na", "isna": "is.na",
}  # fmt: skip


def numpy_function(name: str) -> Callable[..., Any] | None:
    """Return an elementwise numpy function such as np.sinh, which a saved rule may not hold."""
    function = vars(np).get(name.removeprefix("np."))
    if not isinstance(function, np.ufunc) or function.signature or function.nout != 1:
        return None
    return _unary(function) if function.nin == 1 else _binary(function)


def check_compared_levels(column: Coded, options: Any, known: list[Any]) -> None:
    """Refuse a comparison with a level that no row has, which is likely a typing slip."""
    options = options if isinstance(options, tuple) else (options,)
    for option, position in zip(options, locate(options, known), strict=True):
        if position < 0:
            raise SsitrError(
                f"{column.name!r} has no level {option!r}. Use one of {listing(known)}."
            )
