"""The summary of a fusion."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ssitr.design.frames.levels import counted
from ssitr.results.groups import ALL_FUSED, groups_section
from ssitr.results.render.summary import Section, Summary
from ssitr.rules.fusion.calibration import GAMMAS

if TYPE_CHECKING:
    from ssitr.results.fusion import Fusion


def summarise_fusion(fusion: "Fusion", stability: bool) -> Summary:
    """Return the summary of a fusion."""
    facts = {
        "Outcome": f"{fusion.outcome} ({'higher' if fusion.maximize else 'lower'} is better)",
        **({"Estimand": fusion.estimand} if fusion.estimand else {}),
        "Treatment": fusion.treatment,
        "Arms": str(len(fusion.arms)),
        "Groups": str(fusion.n_groups),
        "Labeled rows": f"{fusion.nobs:,}",
        "Calibration": _calibration_name(fusion.settings.gamma),
        "Penalty": "adaptive" if fusion.settings.adaptive else "L1",
        "Strength": f"{fusion.strength:.4g}",
        "Formula": fusion.formula,
    }
    sections = [
        groups_section(fusion.arms, fusion.labels, fusion.codes, fusion.calibration.sizes),
        _coefficients(fusion),
        _balance(fusion),
        *([stability_section(fusion)] if stability else []),
        Section("Notes", "\n".join([*fusion_notes(fusion), fusion.account.describe()])),
    ]
    return Summary("Treatment fusion", facts, sections)


def fusion_notes(fusion: "Fusion") -> list[str]:
    """Say how the groups were chosen, and what went less than well."""
    settings, grouping, notes = fusion.settings, fusion.grouping, []
    if settings.strength is not None or settings.n_groups is not None:
        given = "number of groups" if settings.strength is None else "strength of the penalty"
        notes.append(f"The {given} was set by the user, not chosen from the data.")
    elif fusion.n_groups == 1:
        notes.append(ALL_FUSED)
    if not np.array_equal(fusion.codes, grouping.path.groups[grouping.step]):
        notes.append("The groups of the penalty's path were refined by moving or joining arms.")
    if fusion.n_curves:
        notes.append(f"Arms were compared in {counted(fusion.n_curves, 'nonlinear term')}.")
    if stopped := int((~grouping.path.converged).sum()):
        where = "including" if not grouping.path.converged[grouping.step] else "but not"
        notes.append(
            f"The solver stopped early at {counted(stopped, 'step')}, {where} the one used."
        )
    if settings.gamma is not None and not fusion.calibration.exact.all():
        notes.append(_inexact(fusion))
    return notes


def stability_section(fusion: "Fusion") -> Section:
    """Tabulate how often each pair of arms fuses, with the arms of a group side by side."""
    order = np.argsort(fusion.codes, kind="stable")
    text = f"The share of {fusion.n_resamples} resamples that put each two arms in one group."
    return Section("Stability of the groups", text, fusion.stability().iloc[order, order])


def _calibration_name(gamma: float | None) -> str:
    names = {value: name.replace("_", " ") for name, value in GAMMAS.items()}
    return "none" if gamma is None else names.get(gamma, f"Cressie-Read, gamma {gamma:g}")


def _coefficients(fusion: "Fusion") -> Section:
    table = fusion.params.iloc[np.unique(fusion.codes, return_index=True)[1]]
    table.index = pd.Index(list(map(str, fusion.labels)), name="group")
    text = "Each group's mean outcome as a linear function, refitted with no penalty."
    return Section("Coefficients", text + " It is net of cost." * bool(fusion.costs.any()), table)


def _balance(fusion: "Fusion") -> Section:
    table = fusion.arm_sizes
    if not fusion.balance_columns:
        return Section("Arms", "There are no covariates to balance.", table[["rows", "effective"]])
    table = table.assign(after=table["after"].round(8))
    text = (
        "Effective is the sample size after weighting. Before and after are the arm's largest "
        "distance from the population's mean of a covariate, in SDs."
    )
    return Section("Balance", text, table.drop(columns="exact"))


def _inexact(fusion: "Fusion", most: int = 5) -> str:
    gaps = np.abs(fusion.calibration.after)
    arms = np.flatnonzero(~fusion.calibration.exact)
    arms = arms[np.argsort(-gaps[arms].max(axis=1), kind="stable")]
    worst = ", ".join(
        f"{fusion.arms[a]} ({fusion.balance_columns[gaps[a].argmax()]} by {gaps[a].max():.2g} SD)"
        for a in arms[:most]
    )
    return (
        f"{counted(len(arms), 'arm')} could not be balanced exactly, and got the closest stable "
        f"weights. Furthest off: {worst}."
    )
