"""From terms to design columns: which levels of each category get an indicator."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, product
from math import prod

from ssitr.design.formula.algebra import FormulaTerms
from ssitr.design.frames.table import Rows
from ssitr.design.limits import check_columns
from ssitr.design.matrix.factors import Factor, learn_factor
from ssitr.design.matrix.gaps import gap_indicator, split_copies
from ssitr.design.matrix.spec import RuleSpec
from ssitr.design.matrix.storage import Product
from ssitr.errors import SsitrError, listing


def learn_factors(terms: FormulaTerms, blocks: Sequence[Rows]) -> tuple[Factor, ...]:
    """Learn every variable of `terms` from blocks of rows."""
    return tuple(learn_factor(name, node, blocks) for name, node in terms.expressions)


def treatment_coding(
    terms: FormulaTerms, factors: tuple[Factor, ...], intercept: bool
) -> tuple[RuleSpec, dict[str, int]]:
    """Code each category against its first level, wherever earlier terms span that level.

    Also return the position of each column's term, by the column's name.
    """
    extended, products = list(factors), [Product("Intercept", ())] if intercept else []
    spanned: set[frozenset[int]] = {frozenset()} if intercept else set()
    term_of = {"Intercept": -1} if intercept else {}
    for number, term in enumerate(_positions(terms, factors)):
        categories, start = [at for at in term if factors[at].levels], len(products)
        for piece in _pieces(term, categories, spanned):
            choices = [
                _components(at, factors[at], full=piece.get(at, True), prefix="T.")
                for at in term
                if at in piece or at not in categories
            ]
            _extend(products, choices)
        _add_gap_indicators(term, extended, products)
        term_of |= {each.name: number for each in products[start:]}
    return _spec(tuple(extended), products), term_of


def split_coding(terms: FormulaTerms, factors: tuple[Factor, ...]) -> RuleSpec:
    """Give every level an indicator, but a lone category of two levels only its second.

    Numbers with gaps come twice, so that a split can send the gaps either way.
    """
    extended = list(factors)
    products: list[Product] = []
    for term in _positions(terms, factors):
        if len(term) == 1 and (copies := split_copies(factors[term[0]])):
            for suffix, copy in copies.items():
                columns = _components(len(extended), copy, full=True, prefix="")
                _extend(products, [[Product(name + suffix, parts) for name, parts in columns]])
                extended.append(copy)
            continue
        full = len(term) > 1 or len(factors[term[0]].levels or ()) != 2
        _extend(products, [_components(at, factors[at], full, prefix="") for at in term])
        _add_gap_indicators(term, extended, products)
    return _spec(tuple(extended), products)


def _add_gap_indicators(term: list[int], factors: list[Factor], products: list[Product]) -> None:
    """Add the indicator of each filled variable of a term, unless there is one already."""
    for indicator in filter(None, (gap_indicator(factors[at]) for at in term)):
        if all(indicator.expression != f.expression and indicator.name != f.name for f in factors):
            _extend(products, [_components(len(factors), indicator, full=True, prefix="")])
            factors.append(indicator)


def _positions(terms: FormulaTerms, factors: Sequence[Factor]) -> Iterator[list[int]]:
    position = {factor.name: at for at, factor in enumerate(factors)}
    return ([position[name] for name in names] for names in terms.products)


def _pieces(
    term: list[int], categories: list[int], spanned: set[frozenset[int]]
) -> list[dict[int, bool]]:
    """Return what a term adds to `spanned`, as maps from a category to whether it is coded fully.

    A fully coded category spans its contrasts and the constant. So a term spans the products of
    the contrasts of each subset of its categories; those that are new are merged back together.
    """
    pieces = []
    for size in range(len(categories) + 1):
        for subset in combinations(categories, size):
            key = frozenset(term).difference(categories).union(subset)
            if key not in spanned:
                spanned.add(key)
                pieces.append(dict.fromkeys(subset, False))
    while _merge_one(pieces, categories):
        pass
    return pieces


def _merge_one(pieces: list[dict[int, bool]], categories: Collection[int]) -> bool:
    for (at, smaller), (_, larger) in combinations(enumerate(pieces), 2):
        for category in categories:
            if category not in smaller and larger == smaller | {category: False}:
                larger[category] = True
                del pieces[at]
                return True
    return False


def _components(at: int, factor: Factor, full: bool, prefix: str) -> list[Product]:
    """List a factor's columns; a category of one level keeps it, to be reported as constant."""
    if factor.levels is None:
        suffixes = [f"[{number + 1}]" for number in range(factor.width)]
        named = list(enumerate(suffixes if factor.width > 1 else [""]))
    elif full or len(factor.levels) == 1:
        named = [(code, f"[{level}]") for code, level in enumerate(factor.levels)]
    else:
        named = [(code, f"[{prefix}{level}]") for code, level in enumerate(factor.levels)][1:]
    return [Product(factor.name + suffix, ((at, code),)) for code, suffix in named]


def _extend(products: list[Product], choices: list[list[Product]]) -> None:
    """Add every product of one column from each factor, the first factor varying fastest."""
    check_columns(len(products) + prod(map(len, choices)), "The formula")
    for backwards in product(*reversed(choices)):
        chosen = backwards[::-1]
        parts = tuple(each.parts[0] for each in chosen)
        products.append(Product(":".join(each.name for each in chosen), parts))


def _spec(factors: tuple[Factor, ...], products: list[Product]) -> RuleSpec:
    spec = RuleSpec(factors, tuple(products))
    if repeated := [name for name, count in Counter(spec.columns).items() if count > 1]:
        raise SsitrError(f"Two terms would both be named {listing(repeated)}. Rename the column.")
    return spec
