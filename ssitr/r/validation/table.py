"""Run every check that applies to a data set, and tabulate them."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ssitr.arrays import Seed
from ssitr.design.build import build_design
from ssitr.design.sample import Sample
from ssitr.errors import SsitrError
from ssitr.options import generator, one_of
from ssitr.r.validation import formulas, peers
from ssitr.r.validation.rscript import NoAnswerError, Rscript
from ssitr.r.validation.study import Ask, Row, Study

_MOST_ROWS = 2000


class Check(NamedTuple):
    """A comparison, under the name that it has where R gives no answer."""

    quantity: str
    reference: str
    package: str
    run: Callable[[Study, Ask], Iterator[Row]]
    two_arms_only: bool = True


_CHECKS = (
    Check("outcome model", "lm", "stats", formulas.baselines, False),
    Check("objectives", "base R", "stats", formulas.objectives),
    Check("intervals", "base R", "stats", formulas.intervals),
    Check("supervised optimum", "rgenoud", "rgenoud", peers.supervised_optimum),
    Check("calibration weight", "survey", "survey", peers.weights, False),
    Check("AIPW effect", "grf", "grf", peers.values, False),
    Check("tree's total reward", "policytree", "policytree", peers.tree, False),
    Check("fused lasso objective", "genlasso", "genlasso", peers.fused_lasso, False),
    *(
        Check("rule's held-out gain", name, name, partial(peers.rule, f"with_{name.lower()}"))
        for name in ("DTRKernSmooth", "DynTxRegime")
    ),
)
PEERS = tuple(check.package for check in _CHECKS if check.package != "stats")


def cross_validate(
    formula: str,
    data: Any,
    *,
    unlabeled: Any = None,
    adjust: str | Sequence[str] | None = None,
    propensity: Any = None,
    treated: Any = None,
    maximize: bool = True,
    peers: str | Sequence[str] | None = None,
    rng: Seed = None,
    rscript: str = "Rscript",
    libraries: Sequence[str] = (),
) -> pd.DataFrame:
    """Check ssitr's building blocks against R's, on your own data.

    It needs R, but neither rpy2 nor the R package. About 2,000 labeled and 2,000 unlabeled rows
    at most are drawn. With more than two arms, the checks of linear rules are left out.

    Parameters
    ----------
    formula, data, unlabeled, adjust, propensity, treated, maximize, rng
        As for `ssitr.fit`, but a `propensity` must be known, not a model.
    peers : list of str, optional
        Which of rgenoud, survey, grf, policytree, genlasso, DTRKernSmooth and DynTxRegime to
        compare with, beside base R. By default, all.
    rscript, libraries : optional
        The Rscript program, and further folders of R packages.

    Returns
    -------
    DataFrame
        The columns ``quantity, ours, r, difference, reference, agrees, note``. Of a quantity with
        many values, the pair furthest apart is shown. Where a peer is not installed or fails,
        ``agrees`` is missing and the note says so.
    """
    chosen = PEERS if peers is None else [peers] if isinstance(peers, str) else peers
    packages = {"stats", *(one_of(name, "peers", PEERS) for name in chosen)}
    if shutil.which(rscript) is None:
        raise SsitrError(f"{rscript!r} was not found. Install R, or give its path as `rscript`.")
    options = {"unlabeled": unlabeled, "adjust": adjust, "propensity": propensity}
    options |= {"treated": treated, "maximize": maximize}
    sample = build_design(formula, data, kind="fusion", **options).sample
    if sample.n_arms == 2:
        sample = build_design(formula, data, **options).sample
    if sample.rule.shape[1] == sample.intercept:
        raise SsitrError("The formula has no covariates, so there is no rule to check. Add one.")
    rng, run = generator(rng), Rscript(rscript, libraries)
    study = Study(_draw(sample, rng), int(rng.integers(2**63)))
    table = pd.DataFrame(
        row._asdict() | {"difference": row.ours - row.r, "reference": check.reference}
        for check in _CHECKS
        if check.package in packages and (sample.n_arms == 2 or not check.two_arms_only)
        for row in _rows(check, study, run)
    )
    columns = ["quantity", "ours", "r", "difference", "reference", "agrees", "note"]
    return table[columns].astype({"agrees": "boolean"})


def _rows(check: Check, study: Study, run: Rscript) -> list[Row]:
    try:
        return list(check.run(study, partial(run, check.package)))
    except NoAnswerError as reason:
        return [Row(check.quantity, note=str(reason))]


def _draw(sample: Sample, rng: np.random.Generator) -> Sample:
    """Draw the same share of each arm, since the naive formulas take quadratic time."""
    n = sample.n_labeled
    arms = [np.flatnonzero(sample.arm[:n] == arm) for arm in range(sample.n_arms)]
    drawn = [rng.permutation(rows)[: max(len(rows) * _MOST_ROWS // n, 20)] for rows in arms]
    drawn.append(n + rng.permutation(sample.n_rows - n)[:_MOST_ROWS])
    return sample.take(np.sort(np.concatenate(drawn)))
