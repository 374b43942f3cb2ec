"""The functions of one row that a formula may call and a saved rule may hold."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ssitr.arrays import Floats
from ssitr.design.frames.levels import Coded, listing, locate
from ssitr.design.frames.table import as_numbers
from ssitr.errors import SsitrError


def _test(operation: Callable[..., Any]) -> Callable[..., Floats]:
    """Make a test give 0 or 1, and NaN where an operand is undefined."""

    def test(*operands: Floats) -> Floats:
        undefined = reduce(np.logical_or, map(np.isnan, operands))
        return np.where(undefined, np.nan, operation(*operands))

    return test


def _among(values: Any, options: Any) -> Floats:
    options = options if isinstance(options, tuple) else (options,)
    if isinstance(values, Coded):
        return np.where(values.recode(options) >= 0, 1.0, 0.0)
    if any(isinstance(option, str) for option in options):
        raise SsitrError(f"Numbers are compared with the text {options[0]!r}. Remove the quotes.")
    return np.where(np.isnan(values), np.nan, np.isin(values, options))


def _equal(left: Any, right: Any) -> Floats:
    if isinstance(left, Coded) and isinstance(right, Coded):
        return np.where(left.recode(right.levels) == right.codes, 1.0, 0.0)
    if isinstance(left, str) or isinstance(right, Coded):
        left, right = right, left
    if isinstance(right, np.ndarray):
        return _test(np.equal)(as_numbers(left), right)
    return _among(left, right)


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
    **{name: _test(_binary(function)) for name, function in _ORDER.items()},
    "&": _test(lambda *operands: reduce(np.logical_and, operands)),
    "|": _test(lambda *operands: reduce(np.logical_or, operands)),
    "!": _test(_unary(np.logical_not)),
    "I": lambda x: x,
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
}
SYNONYMS = {
    "factor": "C", "as.factor": "C", "relevel": "C", "as.numeric": "I", "standardize": "scale",
    "ceil": "ceiling", "minimum": "pmin", "maximum": "pmax", "where": "ifelse", "power": "^",
    "isin": "%in%",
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
