"""A summary's parts on groups of arms, and on how fusion found them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ssitr.arrays import Floats, Ints
from ssitr.design.frames.levels import Level
from ssitr.errors import counted
from ssitr.results.groups import member_lists
from ssitr.results.render.summary import Section
from ssitr.scores.fusion.balance import Balance
from ssitr.scores.fusion.calibration import GAMMAS
from ssitr.scores.fusion.groups import FusionSettings, Grouping

_MOST_NAMED = 5
_RECOMMENDING_A_GROUP = (
    "To recommend a group is to leave the choice among its arms as it is made now for such "
    "patients. Arms share a group because the data do not show a difference between them, which "
    "is not proof that there is none."
)
_ALL_FUSED = (
    "All arms fused: these data cannot tell them apart. That is not proof that they are alike, "
    "since a real difference may be too small to find among this many arms at this sample size."
)


def groups_section(
    arms: Sequence[Level], labels: Sequence[Level], groups: Ints, sizes: Ints
) -> Section:
    """List each group's arms and labeled rows, and say what a group means."""
    table = pd.DataFrame(
        {"rows": np.bincount(groups, sizes).astype(int), "arms": member_lists(arms, groups)},
        index=pd.Index(list(map(str, labels)), name="group"),
    )
    if len(labels) == len(arms):
        return Section("Groups", "No two arms fused.", table)
    return Section("Groups", _RECOMMENDING_A_GROUP if len(labels) > 1 else "", table)


def grouping_notes(settings: FusionSettings, grouping: Grouping, n_curves: int) -> list[str]:
    """Say how the groups were chosen, and where the solver did not converge."""
    notes = []
    if settings.strength is not None or settings.n_groups is not None:
        given = "number of groups" if settings.strength is None else "strength of the penalty"
        notes.append(f"The {given} was set by the user, not chosen from the data.")
    elif not grouping.groups.any():
        notes.append(_ALL_FUSED)
    if not np.array_equal(grouping.groups, grouping.path.groups[grouping.step]):
        notes.append("The groups of the penalty's path were refined by moving or joining arms.")
    if n_curves:
        notes.append(f"Arms were compared in {counted(n_curves, 'nonlinear term')}.")
    if stopped := int((~grouping.path.converged).sum()):
        where = "including" if not grouping.path.converged[grouping.step] else "but not"
        notes.append(
            f"The solver stopped early at {counted(stopped, 'step')}, {where} the one used."
        )
    return notes


def imbalance_note(balance: Balance, arms: Sequence[Level], columns: Sequence[str]) -> str:
    """Name the arms that calibration left furthest from the population."""
    gaps, inexact = np.abs(balance.after), np.flatnonzero(~balance.exact)
    inexact = inexact[np.argsort(-gaps[inexact].max(axis=1), kind="stable")]
    worst = ", ".join(
        f"{arms[at]} ({columns[gaps[at].argmax()]} by {gaps[at].max():.2g} SD)"
        for at in inexact[:_MOST_NAMED]
    )
    return (
        f"{counted(len(inexact), 'arm')} could not be balanced exactly, and got the closest stable "
        f"weights. Furthest off: {worst}."
    )


def stability_section(shares: pd.DataFrame, groups: Ints, n_resamples: int) -> Section:
    """Tabulate how often each pair of arms fuses, with the arms of a group side by side."""
    order = np.argsort(groups, kind="stable")
    text = f"The share of {n_resamples} resamples that put each two arms in one group."
    return Section("Stability of the groups", text, shares.iloc[order, order])


def calibration_name(gamma: float | None) -> str:
    """Name the divergence that the weights minimise."""
    names = {value: name.replace("_", " ") for name, value in GAMMAS.items()}
    return "none" if gamma is None else names.get(gamma, f"Cressie-Read, gamma {gamma:g}")


def params_section(
    params: Floats, labels: Sequence[Level], columns: Sequence[str], priced: bool
) -> Section:
    """Tabulate each group's coefficients."""
    table = pd.DataFrame(params, pd.Index(list(map(str, labels)), name="group"), list(columns))
    text = "Each group's mean outcome as a linear function, refitted with no penalty."
    return Section("Coefficients", text + " It is net of cost." * priced, table)


def balance_section(sizes: pd.DataFrame, columns: Sequence[str]) -> Section:
    """Tabulate each arm's `sizes`, and its balance in any `columns`."""
    if not columns:
        return Section("Arms", "There are no covariates to balance.", sizes[["rows", "effective"]])
    text = (
        "Effective is the sample size after weighting. Before and after are the arm's largest "
        "distance from the population's mean of a covariate, in SDs."
    )
    return Section("Balance", text, sizes.round({"after": 8}).drop(columns="exact"))
