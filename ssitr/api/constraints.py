"""Read the `budget` and `max_terms` arguments."""

from dataclasses import replace
from typing import Any

import numpy as np

from ssitr.api.grouping import Groups
from ssitr.design.design import Design
from ssitr.errors import SsitrError
from ssitr.options import budget_share, is_number, whole_number
from ssitr.results.groups import group_labels
from ssitr.rules.budget import Budget
from ssitr.rules.linear.learn import LinearFit
from ssitr.rules.linear.sparse import Selection, SparseFit, TermLimit
from ssitr.scores.fusion.fit import reference_apart


def read_budget(budget: Any, design: Design) -> Budget | None:
    """Return the budget, or None where everyone may be treated."""
    if (share := budget_share(budget)) is None:
        return None
    if not design.sample.intercept:
        raise SsitrError(
            "A rule meets a `budget` through its intercept, and the formula has none. Remove its "
            "`0 +` or `- 1`."
        )
    return Budget.of(share, design.sample.weights * design.sample.members, design.sample.allowed)


def read_max_harm(max_harm: Any, design: Design) -> float | None:
    """Return the most that mean harm may rise above that of the first arm for all."""
    if max_harm is None:
        return None
    if design.harm is None:
        raise SsitrError("`max_harm` limits a second outcome. Name its column as `harm`.")
    if not is_number(max_harm) or not 0 <= max_harm < np.inf:
        raise SsitrError(
            f"`max_harm` is {max_harm!r}. Give the most that the mean of {design.harm!r} may rise "
            "above that of the first arm for all, as a number that is 0 or more."
        )
    if not design.sample.intercept and design.splits is None:
        raise SsitrError("A rule meets `max_harm` through its intercept. Remove `0 +` or `- 1`.")
    return float(max_harm)


def read_max_terms(max_terms: Any, design: Design) -> TermLimit | None:
    """Return the limit on a linear rule's terms, or None where all of them are allowed."""
    if max_terms is None:
        return None
    most = whole_number(max_terms, "max_terms", 1)
    return TermLimit(most, np.array(design.term_of)) if most < _count_terms(design) else None


def selection_of(fit: LinearFit, design: Design) -> Selection | None:
    """Return which terms a rule kept, where `max_terms` made it choose."""
    if not isinstance(fit, SparseFit):
        return None
    kept = {design.term_of[column] for column in fit.kept} - {-1}
    return Selection(tuple(fit.kept.tolist()), len(kept), _count_terms(design))


def _count_terms(design: Design) -> int:
    """Return the number of the formula's terms that have columns, without the intercept."""
    return len(set(design.term_of) - {-1})


def budget_groups(groups: Groups, design: Design) -> Groups:
    """Return groups in which the untreated arm stands alone."""
    groups = replace(groups, problem=groups.problem and replace(groups.problem, apart=True))
    if np.count_nonzero(groups.codes == groups.codes[0]) == 1:
        return groups
    if groups.fusion is None:
        raise SsitrError(
            f"`fuse` groups the arm {design.arms[0]!r} with others, but a `budget` or a limit "
            "on harm sets that arm apart. Give it a group of its own."
        )
    codes = reference_apart(groups.codes)
    return replace(groups, codes=codes, labels=group_labels(design.arms, codes))
