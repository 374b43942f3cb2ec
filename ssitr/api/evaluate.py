"""The entry point for valuing a rule that was fixed in advance."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from ssitr.api.given_rule import read_choices, read_labels
from ssitr.api.study import read_study, takes_study
from ssitr.design.design import Design
from ssitr.errors import SsitrError, SsitrWarning
from ssitr.evaluation.held_out import HeldOut
from ssitr.evaluation.value import estimate_values
from ssitr.options import check_alpha
from ssitr.results.tables.value import value_frame
from ssitr.runtime.pool import on_cores

_FEWEST_DISTINCT = 20


@takes_study
def evaluate(
    formula: str,
    data: Any,
    rule: Any,
    *,
    maximize: bool | None = None,
    alpha: float = 0.05,
    **options: Any,
) -> pd.DataFrame:
    """Estimate the value of a rule that was chosen without these rows' outcomes.

    The nuisance models use the formula's covariates, which should include those that the rule
    reads.

    Parameters
    ----------
    rule : str, arm, callable or result
        The column that holds each row's recommended arm; one arm for all; a function from a
        pandas frame to those arms; or a result that was fitted to other rows, or loaded.
    maximize : bool, optional
        Whether a higher outcome is better; by default as in a fitted `rule`, or else True.
    alpha : float
        One less the coverage of the intervals.
    **options

    Returns
    -------
    DataFrame
        As from a fit's ``value()``: the rule, observed care, and each arm or group for all.

    Examples
    --------
    >>> import ssitr
    >>> trial = ssitr.datasets.two_arm("K").sample(400, 1000, rng=0)
    >>> value = evaluate("y ~ a | x1 + x2", trial, lambda rows: rows["x1"] > 0, rng=0)
    >>> list(value.index), bool(value.loc["observed", "gain_lower"] > 0)
    (['rule', 'observed', 'all 0', 'all 1'], True)
    """
    alpha = check_alpha(alpha)
    maximize = getattr(rule, "maximize", True) if maximize is None else maximize
    study = read_study(evaluate, formula, data, maximize=maximize, **options)
    design, models = study.prepare("effects")
    _refuse_own_rows(rule, design)
    if design.positivity:
        message = f"The values leave out the rows {design.positivity.ranges(design.arms)}."
        warnings.warn(message, SsitrWarning, stacklevel=2)
    labels, groups = read_labels(rule, design.arms)
    choice = read_choices(rule, design.blocks, labels)
    scores = study.cross_fit(design, models).held_out.grouped(groups)
    with on_cores(study.n_jobs):
        values = estimate_values(HeldOut.fixed(scores, choice))
    return value_frame(values, labels, alpha)


def _refuse_own_rows(rule: Any, design: Design) -> None:
    """Compare the outcomes, in any order if they are varied enough to tell samples apart."""
    fitted, given = getattr(rule, "fitted_outcomes", None), design.sample.outcome
    if fitted is not None and len(np.unique(given)) >= _FEWEST_DISTINCT:
        fitted, given = np.sort(fitted), np.sort(given)
    if fitted is not None and len(fitted) == len(given) and np.allclose(fitted, given, 1e-9, 0):
        raise SsitrError(
            "This rule was fitted to these very rows, so its value would be too good. Use its own "
            "value(), which holds rows out, or evaluate it on other patients."
        )
