"""The expressions inside a formula's terms, parsed from R's or Python's spelling into a tree."""

import ast
import re
import sys
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ssitr.errors import SsitrError


@dataclass(frozen=True)
class Column:
    """A column of the data."""

    name: str


@dataclass(frozen=True)
class Constant:
    """A number, a piece of text, or a tuple of them."""

    value: Any


@dataclass(frozen=True)
class Call:
    """A function or an operator, applied."""

    function: str
    arguments: tuple["Node", ...]
    keywords: dict[str, "Node"] = field(default_factory=dict)


Node: TypeAlias = Column | Constant | Call

QUOTED = r"""`[^`]+`|"[^"]*"|'[^']*'"""
NAME = r"(?:[^\W\d]|\.[^\W\d])(?:[\w.]|[^\x00-\x7f\s“”‘’])*"
TOKEN = re.compile(
    rf"{QUOTED}|{NAME}|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?|%\S*?%|!=|&&|\|\||\s+|."
)
SPELLINGS = {
    "^": "**", "%%": "%", "%/%": "//", "%in%": " in ", "in": " in ",
    "&": " and ", "&&": " and ", "and": " and ", "|": " or ", "||": " or ", "or": " or ",
    "!": " not ", "~": " not ", "not": " not ", "{": "(", "}": ")",
    "TRUE": "True", "True": "True", "FALSE": "False", "False": "False",
    **dict.fromkeys(["Inf", "np.inf"], repr(sys.float_info.max)),
}  # fmt: skip
OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.Mod: "%%",
    ast.FloorDiv: "%/%", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">",
    ast.GtE: ">=", ast.In: "%in%", ast.And: "&", ast.Or: "|", ast.Not: "!", ast.USub: "negative",
    ast.UAdd: "I",
}  # fmt: skip


def parse_expression(text: str) -> Node:
    """Parse one variable of a formula. Python's parser reads it, and nothing runs it.

    Examples
    --------
    >>> parse_expression("cd4.base^2")
    Call(function='^', arguments=(Column(name='cd4.base'), Constant(value=2)), keywords={})
    """
    names: dict[str, str] = {}

    def translate(match: re.Match[str]) -> str:
        token = match.group()
        if token in SPELLINGS or token.isspace():
            return SPELLINGS.get(token, " ")
        if token[0] in "\"'" and len(token) > 1:
            return repr(token[1:-1])
        if (token[0] == "`" and len(token) > 1) or re.fullmatch(NAME, token):
            names[f"name{len(names)}"] = token.strip("`")
            return f"name{len(names) - 1}"
        return token.removesuffix("L").replace("#", "?")

    try:
        return _convert(ast.parse(TOKEN.sub(translate, text).strip(), mode="eval").body, names)
    except (SyntaxError, KeyError, ValueError, RecursionError, MemoryError):
        raise SsitrError(
            f"Cannot read the term {text!r}. A term holds column names, numbers, quoted text, "
            "arithmetic, comparisons and functions such as log(x). Put a name with spaces or "
            "symbols in `backticks` and arithmetic in I(), and compute anything else as a column."
        ) from None


def variables(node: Node) -> list[str]:
    """Return the columns that an expression reads, each once."""
    if isinstance(node, Call):
        children = [*node.arguments, *node.keywords.values()]
        return list(dict.fromkeys(name for child in children for name in variables(child)))
    return [node.name] if isinstance(node, Column) else []


def _spell_out(option: Node) -> Node:
    """Read R's T and F, which as an option's value cannot be columns."""
    return Constant(option == Column("T")) if option in (Column("T"), Column("F")) else option


def _convert(tree: ast.expr, names: dict[str, str]) -> Node:
    def call(function: str, *arguments: ast.expr) -> Call:
        return Call(function, tuple(_convert(argument, names) for argument in arguments))

    match tree:
        case ast.Name(id=name):
            return Column(names[name])
        case ast.Constant(value=int() | float() | str() as value):
            return Constant(value)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return call("c", *items)
        case ast.BinOp(left=left, op=operator, right=right):
            return call(OPERATORS[type(operator)], left, right)
        case ast.UnaryOp(op=unary, operand=operand):
            return call(OPERATORS[type(unary)], operand)
        case ast.BoolOp(op=logical, values=operands):
            return call(OPERATORS[type(logical)], *operands)
        case ast.Compare(left=left, ops=comparisons, comparators=others):
            steps = zip(comparisons, [left, *others], others, strict=False)
            return Call("&", tuple(call(OPERATORS[type(op)], a, b) for op, a, b in steps))
        case ast.Call(func=ast.Name(id=name), args=[ast.Constant(str(text))]) if names[name] == "Q":
            return Column(text)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=keywords):
            options = {names[str(each.arg)]: _convert(each.value, names) for each in keywords}
            options = {key: _spell_out(option) for key, option in options.items()}
            return Call(names[name], call("", *arguments).arguments, options)
    raise SyntaxError
