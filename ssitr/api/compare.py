"""The entry point for putting fitted rules side by side."""

from collections.abc import Mapping
from typing import Any

from ssitr.errors import SsitrError
from ssitr.options import check_alpha
from ssitr.results.comparison import Comparison, Rule
from ssitr.results.linear import LinearRule


def compare(*fits: Any, alpha: float = 0.05, **named: Any) -> Comparison:
    """Put fitted rules side by side: coefficients, recommendations and held-out values.

    Rules that were fitted to the same rows also get paired differences in value.

    Parameters
    ----------
    *fits, **named : LinearRule or TreeRule
        A list of fits, or a mapping from names to fits, will do too. A fit with no name is
        called by its method.
    alpha : float
        One less the coverage of the intervals.

    Examples
    --------
    >>> import ssitr
    >>> trial = ssitr.datasets.two_arm("K").sample(400, 1000, rng=0)
    >>> one = ssitr.fit("y ~ a | x1", trial, adjust="x2", n_resamples=0, rng=0)
    >>> two = ssitr.fit("y ~ a | x1 + x2", trial, n_resamples=0, rng=0)
    >>> bool(compare(one=one, two=two).differences.loc[("two", "one"), "lower"] > 0)
    True
    """
    items = [item for given in (*fits, named) for item in _items(given)]
    if not items:
        raise SsitrError("There is nothing to compare. Give results of fit or fit_tree.")
    for _, fit in items:
        if not isinstance(fit, Rule):
            raise SsitrError(
                f"The type {type(fit).__name__} cannot be compared. Give results of fit or "
                "fit_tree; `evaluate` values any other rule."
            )
    names = [_kind(fit) if name is None else name for name, fit in items]
    names = [
        f"{name} ({at})" if names.count(name) > 1 else name for at, name in enumerate(names, 1)
    ]
    if len(set(names)) < len(names):
        raise SsitrError(f"The fits' names, {names}, repeat. Give each a name of its own.")
    rules = {name: fit for name, (_, fit) in zip(names, items, strict=True)}
    return Comparison(rules, check_alpha(alpha))


def _items(given: Any) -> list[tuple[str | None, Any]]:
    if isinstance(given, Mapping):
        return [(str(name), fit) for name, fit in given.items()]
    return [(None, fit) for fit in (given if isinstance(given, list | tuple) else [given])]


def _kind(fit: Rule) -> str:
    return fit.method if isinstance(fit, LinearRule) else "tree"
