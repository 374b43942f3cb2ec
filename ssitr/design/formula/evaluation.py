"""Learning an expression's constants from the fitted rows, and evaluating it on any rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from ssitr.arrays import Bools
from ssitr.design.formula.expressions import Call, Column, Constant, Node, variables
from ssitr.design.formula.functions import (
    OF_CATEGORIES,
    OF_NUMBERS,
    SYNONYMS,
    check_compared_levels,
    is_missing,
    numpy_function,
)
from ssitr.design.formula.transforms import STATISTICS, TRANSFORMS
from ssitr.design.frames.levels import Coded, Values, categorize, merge_levels
from ssitr.design.frames.table import Rows, as_numbers
from ssitr.design.frames.text import check_not_flag, check_spelling
from ssitr.errors import SsitrError, counted

DOCUMENTED = frozenset({"C", *OF_NUMBERS, *OF_CATEGORIES, *TRANSFORMS})
REFERENCES = {"Treatment", "contr.treatment"}
FILL = "fill"  # No formula calls it: a fit wraps it around a variable in which it saw gaps.
CONDITIONAL = {"is.na", "ifelse", "&", "|"}  # These may have a value where an argument has none.


@contextmanager
def computing(term: str) -> Iterator[None]:
    """Report a wrong argument as a fault of this term; callers check for undefined values."""
    try:
        with np.errstate(all="ignore"):
            yield
    except SsitrError as error:
        if repr(term) in str(error):
            raise
        raise SsitrError(f"In the term {term!r}: {error}") from None
    except (TypeError, ValueError, IndexError, AttributeError, ArithmeticError) as error:
        reason = str(error).split("() ", 1)[-1].rstrip(".")
        raise SsitrError(
            f"Cannot compute the term {term!r}: {reason}. Check its arguments, or compute it "
            "as a column beforehand."
        ) from None


def evaluate(node: Node, rows: Rows) -> Values:
    """Return a learned expression's category, column of numbers, or several columns as rows."""
    values = _evaluate(node, rows)
    return values if isinstance(values, Coded) or np.ndim(values) else np.full(len(rows), +values)


def learn(node: Node, blocks: Sequence[Rows]) -> Node:
    """Return the expression with all that depends on other rows fixed as constants."""
    if not isinstance(node, Call):
        return node
    name = _function(node)
    arguments = tuple(learn(argument, blocks) for argument in node.arguments)
    keywords = {key.replace(".", "_"): learn(each, blocks) for key, each in node.keywords.items()}
    if name == "c":
        return Constant(tuple(np.hstack([np.array(_fixed(a), object) for a in arguments])))
    if name in REFERENCES:
        return Constant(_fixed([*arguments, *keywords.values()][0]))
    if name in TRANSFORMS or name in STATISTICS:
        return _learn_from_rows(name, arguments, keywords, blocks)
    if name == "C":
        return _learn_category(arguments, keywords)
    if name in OF_CATEGORIES and name != "is.na":
        _check_comparison(arguments, blocks)
    if name not in DOCUMENTED and not numpy_function(name):
        known = sorted(each for each in {*DOCUMENTED, *STATISTICS} if each.isalnum())
        raise SsitrError(
            f"{node.function}() is not a function that a formula may call. Compute the term as "
            f"a column beforehand, or use one of {', '.join(known)}."
        )
    call = Call(name if name in DOCUMENTED else f"np.{name}", arguments, keywords)
    return call if variables(call) else Constant(float(_evaluate(call, blocks[0])))


def gaps(learned: Node, rows: Rows) -> Bools:
    """Mark the rows in which an expression has no value because a column has none."""
    lacking = rows.lacking(variables(learned))
    if is_conditional(learned) and lacking.any():
        lacking &= is_missing(evaluate(learned, rows))
    return lacking


def having(name: str, node: Node, rows: Rows) -> Bools:
    """Mark the rows that have a value of a variable; their frame may lack its columns."""
    if not set(variables(node)) <= set(rows.table.names):
        return np.zeros(len(rows), dtype=bool)
    lacking = rows.lacking(variables(node))
    if not (is_conditional(node) and lacking.any()):
        return ~lacking
    with computing(name):
        return ~gaps(learn(node, [rows]), rows)


def is_conditional(node: Node) -> bool:
    """Say whether an expression may have a value in a row that lacks one of its columns."""
    if not isinstance(node, Call):
        return False
    joins = _function(node) != "&" or len(node.arguments) > 1  # A lone comparison is an "&" too.
    return (_function(node) in CONDITIONAL and joins) or any(map(is_conditional, node.arguments))


def _function(call: Call) -> str:
    name = call.function.removeprefix("np.")
    return SYNONYMS.get(name, name)


def _filled(values: Any, gap: Bools, value: Any) -> Values:
    """Put in the gaps a level, or a number for each column."""
    if isinstance(value, str):
        coded = categorize(values, value)
        codes = np.where(gap, len(coded.levels), coded.codes)
        return replace(coded, codes=codes, levels=(*coded.levels, value))
    return np.where(gap, np.array(value, float)[:, None], as_numbers(values))


def _evaluate(node: Node, rows: Rows) -> Any:
    if isinstance(node, Column):
        return rows.values(node.name)
    if isinstance(node, Constant):
        return node.value
    name, arguments = node.function, [_evaluate(argument, rows) for argument in node.arguments]
    options = {key: _fixed(option) for key, option in node.keywords.items()}
    if name == FILL:
        return _filled(arguments[0], gaps(node.arguments[0], rows), **options)
    if name == "C":
        return categorize(arguments[0], ", ".join(variables(node)))
    if name in OF_CATEGORIES:
        return OF_CATEGORIES[name](*arguments, **options)
    function: Any = OF_NUMBERS.get(name) or numpy_function(name) or TRANSFORMS[name].apply
    numbers = [np.asarray(as_numbers(argument), dtype=float) for argument in arguments]
    if any(isinstance(argument, tuple | str) for argument in arguments):
        raise TypeError(f"{name} takes columns and single numbers")
    return function(*numbers, **options)


def _fixed(node: Node) -> Any:
    if not isinstance(node, Constant):
        raise TypeError(f"an option must be a constant, not the column {variables(node)[0]!r}")
    return node.value


def _learn_from_rows(
    name: str, arguments: tuple[Node, ...], keywords: dict[str, Node], blocks: Sequence[Rows]
) -> Node:
    x = np.concatenate([as_numbers(evaluate(arguments[0], rows)) for rows in blocks])
    if x.ndim != 1:
        raise TypeError(f"{name} takes a single column")
    x = x[~np.concatenate([gaps(arguments[0], rows) for rows in blocks])]
    if not len(x):
        raise ValueError("its argument is missing in every row")
    if undefined := int(np.sum(~np.isfinite(x))):
        raise ValueError(f"its argument is infinite or undefined in {counted(undefined, 'row')}")
    options = {key: _fixed(option) for key, option in keywords.items() if key != "na_rm"}
    if name in STATISTICS:
        value = STATISTICS[name](x, *map(_fixed, arguments[1:]), **options).tolist()
        return Constant(tuple(value) if isinstance(value, list) else value)
    state = TRANSFORMS[name].learn(x, *map(_fixed, arguments[1:]), **options)
    return Call(name, arguments[:1], {key: Constant(value) for key, value in state.items()})


def _learn_category(arguments: tuple[Node, ...], keywords: dict[str, Node]) -> Call:
    """Gather a reference level or an order of levels into the keyword `first`."""
    options = [*arguments[1:], *keywords.values()]
    constant = all(isinstance(option, Constant) for option in options)
    if set(keywords) - {"ref", "levels"} or len(options) > 1 or not constant:
        raise TypeError('a category takes one option, ref="a" or levels=c("a", "b")')
    return Call("C", (arguments[0],), {"first": options[0]} if options else {})


def _check_comparison(arguments: tuple[Node, ...], blocks: Sequence[Rows]) -> None:
    for column, other in (arguments, arguments[::-1]):
        if isinstance(column, Column) and isinstance(other, Constant):
            parts = [rows.table.column(column.name) for rows in blocks]
            if all(isinstance(part, Coded) for part in parts):
                known = {level for part in parts for level in part.levels}
                if len(known) == 1:
                    check_not_flag(parts[0])
                check_spelling(column.name, merge_levels(parts))
                check_compared_levels(parts[0], other.value, sorted(known, key=str))
