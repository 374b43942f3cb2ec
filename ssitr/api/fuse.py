"""The entry point for finding which of many arms act alike."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ssitr.api.fusing import N_RESAMPLES, fuse_design, read_gamma
from ssitr.api.study import read_study, takes_study
from ssitr.errors import SsitrError
from ssitr.options import is_number, one_of, whole_number
from ssitr.results.fusion import Fusion
from ssitr.scores.fusion.groups import FusionSettings
from ssitr.scores.resampling import MOST_RESAMPLES


@takes_study
def fuse(
    formula: str,
    data: Any,
    *,
    calibration: str | float | None = "entropy",
    balance: str | Sequence[str] | None = None,
    penalty: Literal["adaptive", "l1"] = "adaptive",
    strength: float | None = None,
    n_groups: int | None = None,
    curves: bool | None = None,
    n_resamples: int = N_RESAMPLES,
    **options: Any,
) -> Fusion:
    """Group the arms whose mean outcomes, given the covariates, the data do not tell apart.

    Each arm is weighted to the covariate means of all rows, and a fused lasso then pulls the
    arms' regressions together. The groups involve no randomness. A `propensity` or an
    `outcome_model` is refused, as fusion has its own weights and model.

    Parameters
    ----------
    calibration : {"entropy", "empirical_likelihood"}, float or None
        The divergence that the weights minimise, or its Cressie-Read parameter. None gives
        unweighted linear fusion.
    balance : str or list of str, optional
        The terms to balance; by default all covariates and confounders.
    penalty : {"adaptive", "l1"}
        The adaptive penalty pulls hardest on the pairs of arms that look most alike.
    strength, n_groups : optional
        The strength of the penalty, as in `Fusion.path`, or the number of groups. By default
        the data choose.
    curves : bool, optional
        Whether to compare arms in the lines, curves, steps and products that the built-in
        regression finds to differ among them, or else in every covariate's line. By default
        this is done unless `calibration` is None.
    n_resamples : int
        The resamples of `Fusion.stability`.
    **options

    Examples
    --------
    >>> from ssitr.datasets.many_arms import many_arm
    >>> data = many_arm("F1").sample(rng=0)
    >>> fuse("y ~ arm | x1 + x2 + x3", data).labels
    ('1 / 2 / 3 / 4', '5 / 6 / 7 / 8', '9 / 10 / 11 / 12', '13 / 14 / 15 / 16')
    """
    study = read_study(fuse, formula, data, **options)
    for name in ("propensity", "outcome_model", "n_repeats", "population", "harm", "received"):
        if not isinstance(options.get(name), str | None) or options.get(name) not in (None, "all"):
            raise SsitrError(
                f"fuse() does not use `{name}`: it weights each arm by calibration, and fits its "
                "own working model. Give that option to fit_tree."
            )
    design, _ = study.prepare("fusion", balance)
    if strength is not None and n_groups is not None:
        raise SsitrError("Both `strength` and `n_groups` are set. Give one of them.")
    if not isinstance(curves, bool | np.bool_ | None):
        raise SsitrError(f"`curves` is {curves!r}. Give True, False or None.")
    n_arms = len(design.arms)
    settings = FusionSettings(
        gamma=None if calibration is None else read_gamma(calibration, "calibration"),
        adaptive=one_of(penalty, "penalty", ("adaptive", "l1")) == "adaptive",
        curves=calibration is not None if curves is None else bool(curves),
        strength=None if strength is None else _read_strength(strength),
        n_groups=None if n_groups is None else whole_number(n_groups, "n_groups", 1, n_arms),
    )
    n_resamples = whole_number(n_resamples, "n_resamples", 1, MOST_RESAMPLES)
    return fuse_design(design, settings, study.seed, study.n_jobs, n_resamples)


def _read_strength(value: Any) -> float:
    if is_number(value) and 0 <= value < np.inf:
        return float(value)
    raise SsitrError(f"`strength` is {value!r}. Give a finite number that is 0 or more.")
