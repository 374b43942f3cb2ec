"""The options that every analysis shares, stated once."""

import difflib
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, Literal, TypeVar

import numpy as np

from ssitr.api.models import is_learner, nuisance_models
from ssitr.arrays import Ints, Seed
from ssitr.design.build import Kind, build_design
from ssitr.design.design import Design
from ssitr.design.frames.levels import Level, listing
from ssitr.design.frames.r_session import native
from ssitr.design.rows.options import gives_each_arm
from ssitr.design.sample import Sample
from ssitr.errors import SsitrError
from ssitr.models.learners import Models
from ssitr.options import generator, worker_count
from ssitr.runtime.lazy import cached_property
from ssitr.runtime.pool import on_cores
from ssitr.scores.cross_fit import CrossFit

EntryPoint = TypeVar("EntryPoint", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The data of an analysis, and what is known of how they arose.

    Parameters
    ----------
    formula : str
        ``"outcome ~ treatment | covariates"``.
    data : DataFrame
        Any pandas, polars or Arrow frame. Rows whose outcome is missing are unlabeled.
    unlabeled : DataFrame, optional
        More rows with no outcome. They need only the formula's covariates.
    adjust : str or list of str, optional
        Confounders, used by every nuisance model and never by the rule.
    propensity : float, str, array, mapping, frame or scikit-learn classifier, optional
        The chance of the treated arm, as a number, a column or a value for each row of `data`;
        a mapping or frame with one of those for each arm; or a model to cross-fit. By default it
        is estimated from all rows that have a treatment. Predictions must be out of fold.
    outcome_model : "linear", scikit-learn estimator, mapping or frame, optional
        A linear model; a model to cross-fit; or, for each arm, a column or an array of predicted
        mean outcomes, which must be out of fold. The default needs no tuning.
    treated : optional
        Which of two arms counts as treatment; by default, the second in order.
    maximize : bool
        False where a lower outcome is better.
    weights, cluster : str, optional
        The columns of sampling weights and of clusters.
    cost : float, str or mapping, optional
        The price of treatment, or of each arm, in the outcome's units: a number or a column.
    horizon : float, optional
        The time up to which a ``Surv(time, event)`` outcome is measured, which requires it.
    estimand : {"rmst", "survival"}
        Of such an outcome, the restricted mean survival time or the chance of passing `horizon`.
    missing : {"keep", "drop"}
        Whether a row that lacks a covariate or a confounder stays.
    surrogates : str or list of str, optional
        Variables measured after treatment, on rows with and without an outcome.
    rng : int or Generator, optional
        Seeds the resamples, the folds and any estimators.
    n_jobs : int, optional
        The number of cores; by default, all. It never changes a number.
    """

    formula: str
    data: Any
    _: KW_ONLY
    unlabeled: Any = None
    adjust: str | Sequence[str] | None = None
    propensity: Any = None
    outcome_model: Any = None
    treated: Any = None
    maximize: bool = True
    weights: str | None = None
    cluster: str | None = None
    cost: Any = None
    horizon: float | None = None
    estimand: Literal["rmst", "survival"] = "rmst"
    missing: Literal["keep", "drop"] = "keep"
    surrogates: str | Sequence[str] | None = None
    rng: Seed = None
    n_jobs: int | None = None

    @cached_property
    def seed(self) -> int:
        """The one source of random numbers, so that all analyses under one `rng` share folds."""
        return int(generator(self.rng).integers(2**63))

    def prepare(self, kind: Kind, balance: Any = None) -> tuple[Design, Models]:
        """Return the checked design, and the nuisance models that are to be fitted to it."""
        predicted = gives_each_arm(self.outcome_model)
        with on_cores(self.n_jobs):
            design = build_design(
                self.formula,
                self.data,
                unlabeled=self.unlabeled,
                adjust=self.adjust,
                propensity=None if is_learner(self.propensity) else self.propensity,
                weights=self.weights,
                cluster=self.cluster,
                cost=self.cost,
                treated=self.treated,
                maximize=self.maximize,
                horizon=self.horizon,
                estimand=self.estimand,
                missing=self.missing,
                surrogates=self.surrogates,
                means=self.outcome_model if predicted else None,
                kind=kind,
                balance=native(balance),
            )
        outcome_model = None if predicted else self.outcome_model
        models = nuisance_models(self.propensity, outcome_model, design.sample)
        return design, replace(models, names=design.covariates)

    def cross_fit(self, design: Design, models: Models, groups: Ints | None = None) -> CrossFit:
        """Return the scores of a design's arms, or of `groups` that were fixed in advance."""
        sample = design.sample if groups is None else design.sample.grouped(groups)
        _check_clusters(sample, design.arms, groups)
        return CrossFit.of(sample, models, self.seed, self.n_jobs)


def _check_clusters(sample: Sample, arms: Sequence[Level], groups: Ints | None) -> None:
    """Refuse an arm that no fold could be fitted without."""
    if sample.cluster is None:
        return
    n, codes = sample.n_labeled, range(len(arms)) if groups is None else groups
    counts = np.bincount(np.unique([sample.arm[:n], sample.cluster[:n]], axis=1)[0])
    if confined := [arm for arm, code in zip(arms, codes, strict=True) if counts[code] < 2]:
        raise SsitrError(
            f"All labeled rows of the arm {listing(confined)} lie in one cluster, so its effect "
            "cannot be told from that cluster's. Drop the arm, or use a finer `cluster`."
        )


def read_study(entry: Callable[..., Any], formula: Any, data: Any, **options: Any) -> Study:
    """Return the study that an entry point was given, with R's objects converted."""
    for name in sorted(options.keys() - {field.name for field in fields(Study)}):
        known = list(inspect.signature(entry).parameters)
        close = difflib.get_close_matches(name, known, n=1)
        remedy = f"Did you mean `{close[0]}`?" if close else f"It takes {', '.join(known)}."
        raise SsitrError(f"{entry.__name__}() has no option `{name}`. {remedy}")
    given: Mapping[str, Any] = {name: native(value) for name, value in options.items()}
    checked = {**given, "n_jobs": worker_count(given.get("n_jobs"))}
    return Study(native(formula), native(data), **checked)


def takes_study(entry: EntryPoint) -> EntryPoint:
    """Spell out an entry point's ``**options`` as those of `Study`, in its signature and help."""
    signature = inspect.signature(entry)
    *own, _ = signature.parameters.values()
    shared = inspect.signature(Study).parameters
    added = [shared[name] for name in shared if name not in signature.parameters]
    entry.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
    entries = re.finditer(r"^(\w+).* : .*(\n +.*)+", inspect.getdoc(Study) or "", re.MULTILINE)
    text = "\n".join(found[0] for found in entries if found[1] not in signature.parameters)
    entry.__doc__ = (inspect.getdoc(entry) or "").replace("**options", text)
    return entry
