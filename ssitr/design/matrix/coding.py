"""From terms to design columns: which levels of each category get an indicator."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, product
from math import prod

from ssitr.design.formula.algebra import Terms
from ssitr.design.frames.levels import listing
from ssitr.design.frames.table import Rows
from ssitr.design.limits import check_columns
from ssitr.design.matrix.factors import Factor, learn_factor
from ssitr.design.matrix.spec import RuleSpec
from ssitr.design.matrix.storage import Product
from ssitr.errors import SsitrError


def learn_factors(terms: Terms, blocks: Sequence[Rows]) -> tuple[Factor, ...]:
    """Learn every variable of `terms` from blocks of complete rows."""
    return tuple(learn_factor(name, node, blocks) for name, node in terms.expressions)


def treatment_coding(terms: Terms, factors: tuple[Factor, ...], intercept: bool) -> RuleSpec:
    """Code each category against its first level, wherever earlier terms span that level."""
    products = [Product("Intercept", ())] if intercept else []
    spanned: set[frozenset[int]] = {frozenset()} if intercept else set()
    for term in _positions(terms, factors):
        categories = [at for at in term if factors[at].levels]
        for piece in _pieces(term, categories, spanned):
            choices = [
                _components(at, factors[at], full=piece.get(at, True), prefix="T.")
                for at in term
                if at in piece or at not in categories
            ]
            _extend(products, choices)
    return _spec(factors, products)


def split_coding(terms: Terms, factors: tuple[Factor, ...]) -> RuleSpec:
    """Give every level an indicator, but a lone category of two levels only its second."""
    products: list[Product] = []
    for term in _positions(terms, factors):
        full = len(term) > 1 or len(factors[term[0]].levels or ()) != 2
        _extend(products, [_components(at, factors[at], full, prefix="") for at in term])
    return _spec(factors, products)


def _positions(terms: Terms, factors: Sequence[Factor]) -> Iterator[list[int]]:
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
