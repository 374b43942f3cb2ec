"""A summary's parts on a tree."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ssitr.design.frames.levels import Level
from ssitr.results.render.cells import format_coverage
from ssitr.results.render.summary import Section
from ssitr.rules.tree.tree import Tree


def unused_groups_section(arms: Sequence[Level], labels: Sequence[Level]) -> Section:
    """Name the groups that fusion found and the tree does not use."""
    if labels == arms:
        return Section("Groups", "No two arms fused.")
    found = f"{len(labels)} groups: {'; '.join(map(str, labels))}"
    return Section(
        "Groups",
        f"Fusion found {found if len(labels) > 1 else '1 group, of all the arms'}. The arms of a "
        "group are not proven alike, and to fuse arms that differ loses value, so the tree chooses "
        "among all arms. fuse=True uses the groups.",
    )


def choice_notes(tree: Tree, names: Sequence[str], exception: str) -> list[str]:
    """Say where a tree makes no choice, or its leaves have an `exception`."""
    if len(names) == 1:
        return ["One group leaves nothing to choose. Use fuse=False to keep the arms apart."]
    if len(tree.leaves) == 1:
        arm = names[tree.action[0]]
        return [f"The tree makes no split, and recommends {arm} to all{exception}."]
    return [f"Each patient gets the action of their leaf{exception}."] if exception else []


def search_notes(tree: Tree, chosen_depth: int | None, budgeted: bool, exact: bool) -> list[str]:
    """Say how a depth was cross-validated, and why the tree is not proven optimal."""
    notes = []
    if chosen_depth is not None:
        notes.append(
            f"Depth {chosen_depth} is the least whose cross-validated value is within one standard "
            "error of the best. The same folds give the value below."
        )
    if budgeted and np.isinf(tree.gap):
        notes.append("The tree was adjusted to the budget, so it is not proven optimal.")
    elif not tree.optimal and exact:
        further = "Further splits" if len(tree.leaves) > 1 else "Splits"
        notes.append(f"{further} gained too little to be kept.")
    elif not tree.optimal:
        notes.append("The search was not exact, so the tree is not proven optimal.")
    return notes


def leaves_section(leaves: pd.DataFrame, tree: Tree, names: Sequence[str], alpha: float) -> Section:
    """Tabulate the frame of ``leaves()``, and name any leaf whose action no row received."""
    actions = [names[action] for action in tree.action[tree.leaves]]
    table = leaves.drop(columns=["rule", "se"]).assign(action=actions)
    table.index = pd.Index(range(1, len(table) + 1), name="leaf")
    notes = [
        "Leaves are in the order printed above. Followed counts the rows that received the "
        "leaf's action. The gain is that action's over observed care among the leaf's rows, with "
        f"its {format_coverage(alpha)} interval. The same rows chose the leaf, so it may be too "
        "high."
    ]
    notes += [
        f"No row of leaf {leaf} received {action}, so only the outcome model supports that choice."
        for leaf, action in table.loc[table["followed"] == 0, "action"].items()
    ]
    return Section("Leaves", "\n".join(notes), table)


def value_text(text: str, tree: Tree, n_labels: int, fused: bool) -> str:
    """Qualify the `text` on the value, where the same data chose the arm or `fused` the groups."""
    if n_labels == 1:
        return "To recommend the one group is to go on with observed care."
    if len(tree.leaves) == 1 and n_labels > 2:
        return f"{text} The same data chose that arm, so its value can be a little too good."
    caveat = ' The same data chose the groups, so the best "all" row can be a little too good.'
    return text + caveat * fused
