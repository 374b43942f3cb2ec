"""The summary of a tree rule."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ssitr.results.endpoints import endpoint_sections
from ssitr.results.fusion_summary import fusion_notes, stability_section
from ssitr.results.groups import groups_section
from ssitr.results.reports import with_findings
from ssitr.results.summary import Section, Summary
from ssitr.results.value import value_frame, value_section

if TYPE_CHECKING:
    from ssitr.results.tree_rule import TreeRule


def summarise_tree(rule: "TreeRule", alpha: float, stability: bool) -> Summary:
    """Return the facts, the groups, the tree, its leaves, its value and the row account."""
    names, account, fusion = list(map(str, rule.labels)), rule.account, rule.fusion
    facts = {
        "Outcome": rule.outcome,
        "Better": "higher" if rule.maximize else "lower",
        "Treatment": rule.treatment,
        "Arms": str(len(rule.arms)),
        "Labeled rows": f"{account.labeled:,}",
        "Unlabeled rows": f"{account.unlabeled:,}",
        "Dropped rows": f"{account.dropped:,}",
        **rule.description,
    }
    sections = rule.diagnostics().cautions()
    if fusion or rule.labels != rule.arms:
        sections.append(_groups(rule))
    if stability and fusion:
        sections.append(stability_section(fusion))
    sections.append(_tree(rule, names))
    if len(names) > 1:
        sections.append(_leaves(rule, names, alpha))
    sections.append(with_findings(_value(rule, names, alpha), rule, alpha))
    sections += endpoint_sections(rule.survival, rule.values().overall, names, rule.nobs)
    return Summary("Treatment tree", facts, [*sections, Section("Rows", _rows(rule))])


def _groups(rule: "TreeRule") -> Section:
    section = groups_section(rule.arms, rule.labels, rule.codes, rule.arm_rows)
    notes = fusion_notes(rule.fusion) if rule.fusion else ["The groups were given by the user."]
    if rule.budget and rule.fusion and rule.fusion.n_groups < len(rule.labels):
        apart = f"The arm {rule.arms[0]} fused with others, but the budget keeps it apart."
        return replace(section, text=apart)
    return replace(section, text="\n".join(filter(None, [section.text, *notes])))


def _tree(rule: "TreeRule", names: list[str]) -> Section:
    lines = repr(replace(rule.tree, actions=names)).splitlines()[1:]
    notes = []
    if len(names) == 1:
        notes.append("One group leaves nothing to choose. Use fuse=False to keep the arms apart.")
    elif rule.tree.n_leaves == 1:
        notes.append(
            f"The tree makes no split, and recommends {names[rule.tree.tree.action[0]]} to all."
        )
    if rule.by_depth is not None:
        notes.append(
            f"Depth {rule.depth} is the least whose cross-validated value is within one standard "
            "error of the best."
        )
    if rule.budget and not rule.tree.optimal:
        notes.append("The tree was adjusted to the budget, so it is not proven optimal.")
    elif not rule.tree.optimal:
        halved = rule.account.unlabeled >= rule.account.labeled
        other = ", or the unlabeled rows gave a steadier tree" * halved
        cause = f"The search looked two levels ahead{other}"
        notes.append(f"{cause}, so the tree is not proven optimal.")
    return Section("Tree", "\n".join(notes), verbatim="\n".join(lines))


def _leaves(rule: "TreeRule", names: list[str], alpha: float) -> Section:
    tree, leaves = rule.tree.tree, rule.leaves(alpha)
    table = leaves.assign(action=np.array(names)[tree.action[tree.leaves]]).drop(columns="se")
    table = table.drop(columns="rule").set_axis(pd.Index(range(1, len(table) + 1), name="leaf"))
    notes = [
        "Leaves are in the order printed above. Followed counts the rows that received the "
        "leaf's action. The gain is that of trees fitted without each row over observed care, "
        f"among the leaf's rows, with its {100 * (1 - alpha):g}% interval."
    ]
    notes += [
        f"No row of leaf {leaf} received {action}, so only the outcome model supports that choice."
        for leaf, action in table.loc[table["followed"] == 0, "action"].items()
    ]
    return Section("Leaves", "\n".join(notes), table)


def _value(rule: "TreeRule", names: list[str], alpha: float) -> Section:
    frame = value_frame(rule.values().overall, names, alpha)
    section = value_section(frame, alpha)
    if frame.loc["observed", "se"] <= 1e-9 * abs(frame.loc["observed", "value"]):
        return replace(section, text="The outcome is constant, so no treatment or rule is better.")
    if len(names) == 1:
        text = "To recommend the one group is to go on with observed care."
        if frame.loc["observed", "gain_se"] > 0:
            text += " The rule's row differs, since some refits without a fold found more groups."
        return replace(section, text=text)
    if rule.fusion and len(names) < len(rule.arms):
        caveat = 'The same data chose the groups, so the best "all" row can be a little too good.'
        return replace(section, text=f"{section.text} {caveat}")
    return section


def _rows(rule: "TreeRule") -> str:
    diagnostics, lines = rule.diagnostics(), [rule.account.describe()]
    if len(rule.labels) > 1:
        lines.append(diagnostics.describe_overlap())
    if rule.account.unlabeled:
        lines.append(diagnostics.describe_labeling())
    return "\n".join(lines)
