"""The extra columns of a variable with gaps: an indicator, or a tree's two copies."""

from dataclasses import replace

from ssitr.design.formula.evaluation import is_conditional
from ssitr.design.formula.expressions import Call, Column, Constant, variables
from ssitr.design.matrix.factors import Factor, filled
from ssitr.design.matrix.spec import RuleSpec
from ssitr.design.rows.account import MOST_LISTED

EXTREME = 1e140  # It stands for infinity, since a search takes finite values.
LOW, HIGH = " (missing low)", " (missing high)"


def gap_indicator(factor: Factor) -> Factor | None:
    """Return the variable that is 1 where these numbers were filled, if any were."""
    if factor.filling is None:
        return None
    name, node = factor.name, factor.filling[0]
    if isinstance(node, Call) and isinstance(source := node.keywords.get("of"), Constant):
        name = source.value
    elif len(columns := variables(node)) == 1 and not is_conditional(node):
        name, node = columns[0], Column(columns[0])
    return Factor(f"is.na({name})", Call("is.na", (node,)))


def split_copies(factor: Factor) -> dict[str, Factor]:
    """Return, by suffix, the copies whose gaps lie below and above every value, if it has gaps."""
    if factor.filling is None:
        return {}
    return {
        suffix: replace(factor, expression=filled(factor.filling[0], (value,) * factor.width))
        for suffix, value in {LOW: -EXTREME, HIGH: EXTREME}.items()
    }


def split_variable(column: str) -> str:
    """Return the variable of a tree's column, which is the same for both of its copies."""
    return column.removesuffix(LOW).removesuffix(HIGH)


def parts_only_gaps(column: str, threshold: float) -> bool:
    """Say whether a threshold on a tree's column parts its gaps from all recorded values."""
    return split_variable(column) != column and abs(threshold) > 1e-10 * EXTREME


def describe_filling(spec: RuleSpec) -> list[str]:
    """Return a note on the means that stand in for the gaps in a rule's columns."""
    means = []
    for at in dict.fromkeys(at for product in spec.products for at, _ in product.parts):
        filling = spec.factors[at].filling
        if filling and abs(filling[1][0]) != EXTREME:
            means.append(f"{spec.factors[at].name} = {', '.join(f'{m:.6g}' for m in filling[1])}")
    shown = "; ".join(means[:MOST_LISTED]) + "; and others" * (len(means) > MOST_LISTED)
    note = f"Where a number is missing, its is.na() column is 1 and it counts as its mean: {shown}."
    return [note] if means else []
