"""The stored form of a rule's columns: plain JSON data that names functions from a fixed list."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ssitr.design.formula.evaluation import DOCUMENTED, FILL
from ssitr.design.formula.expressions import Call, Column, Constant, Node
from ssitr.design.limits import MAX_COLUMNS, MAX_LEVELS
from ssitr.design.matrix.factors import Factor
from ssitr.errors import SsitrError

STORED = DOCUMENTED | {FILL}


class Product(NamedTuple):
    """A design column: the product of (factor, level or column of that factor) positions."""

    name: str
    parts: tuple[tuple[int, int], ...]


def write_spec(factors: Sequence[Factor], products: Sequence[Product]) -> dict[str, Any]:
    """Return the stored form."""
    return {
        "factors": [
            {"name": factor.name, "expression": _write_node(factor.expression, factor.name)}
            | ({"levels": list(factor.levels)} if factor.levels else {"width": factor.width})
            for factor in factors
        ],
        "columns": [{"name": name, "parts": list(map(list, parts))} for name, parts in products],
    }


def read_spec(stored: Mapping[str, Any]) -> tuple[tuple[Factor, ...], tuple[Product, ...]]:
    """Check and read the stored form."""
    try:
        factors = tuple(map(_read_factor, _typed(stored["factors"], list)))
        columns = _typed(stored["columns"], list)
        return factors, tuple(_read_product(column, factors) for column in columns)
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise SsitrError(
            f"The saved rule's description of its columns is damaged: {reason}. "
            "Save the rule again from its fit."
        ) from None


def _write_node(node: Node, term: str) -> dict[str, Any]:
    if isinstance(node, Column):
        return {"column": node.name}
    if isinstance(node, Constant):
        items = node.value if isinstance(node.value, tuple) else (node.value,)
        if any(isinstance(item, float) and not math.isfinite(item) for item in items):
            raise SsitrError(f"A constant in {term!r} is not finite. Write a number or Inf.")
        return {"value": list(items) if items is node.value else node.value}
    if node.function not in STORED:
        raise SsitrError(
            f"The term {term!r} calls {node.function}(), and a saved rule may use only the "
            "documented transforms. Compute the term as a column of the data, and fit again."
        )
    return {
        "function": node.function,
        "arguments": [_write_node(argument, term) for argument in node.arguments],
        "options": {key: _write_node(each, term)["value"] for key, each in node.keywords.items()},
    }


def _read_node(stored: Any) -> Node:
    if "column" in _typed(stored, dict):
        return Column(_typed(stored["column"], str))
    if "value" in stored:
        return Constant(_read_value(stored["value"]))
    if stored["function"] not in STORED:
        raise ValueError(f"{stored['function']!r} is not a documented transform")
    arguments = tuple(map(_read_node, _typed(stored["arguments"], list)))
    options = {key: Constant(_read_value(each)) for key, each in stored["options"].items()}
    return Call(stored["function"], arguments, dict(options))


def _read_value(stored: Any) -> Any:
    if isinstance(stored, list):
        return tuple(_typed(item, str | int | float) for item in stored)
    return _typed(stored, str | int | float)


def _read_factor(stored: Any) -> Factor:
    name, expression = _typed(stored["name"], str), _read_node(stored["expression"])
    if "levels" not in stored:
        return Factor(name, expression, width=_position(stored["width"] - 1, MAX_COLUMNS) + 1)
    levels = _read_value(_typed(stored["levels"], list))
    if not 0 < len(levels) == len(set(levels)) <= MAX_LEVELS:
        raise ValueError(f"the levels of {name!r} are repeated, absent or too many")
    return Factor(name, expression, levels)


def _read_product(stored: Any, factors: Sequence[Factor]) -> Product:
    parts = []
    for at, component in _typed(stored["parts"], list):
        factor = factors[_position(at, len(factors))]
        parts.append((at, _position(component, len(factor.levels or ()) or factor.width)))
    return Product(_typed(stored["name"], str), tuple(parts))


def _position(value: Any, count: int) -> int:
    if not 0 <= _typed(value, int) < count:
        raise ValueError(f"position {value} is out of range")
    return int(value)


def _typed(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"a {type(value).__name__} is out of place")
    return value
