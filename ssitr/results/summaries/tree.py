"""The summary of a tree rule."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ssitr.design.checks.positivity import EXCEPTION
from ssitr.evaluation.reports.evidence import VERDICT_LEVEL
from ssitr.results.groups import groups_section
from ssitr.results.render.cells import format_coverage
from ssitr.results.render.summary import Section, Summary
from ssitr.results.reports import with_findings
from ssitr.results.summaries.endpoints import endpoint_sections
from ssitr.results.summaries.fusion import fusion_notes, stability_section
from ssitr.results.summaries.verdict import CONSTANT, doubt
from ssitr.results.tables.value import rivals, value_section

if TYPE_CHECKING:
    from ssitr.results.tree_rule import TreeRule

_MOST_NAMED = 3


def summarise_tree(rule: "TreeRule", alpha: float, stability: bool) -> Summary:
    """Return the facts, the groups, the tree, its leaves, its value and the row account."""
    names, account, fusion = list(map(str, rule.labels)), rule.account, rule.fusion
    facts = {
        "Outcome": rule.outcome,
        "Better": "higher" if rule.maximize else "lower",
        "Treatment": rule.treatment,
        "Arms": str(len(rule.arms)),
        **account.facts(),
        **rule.description,
    }
    sections = rule.diagnostics().cautions()
    if not rule.identified:
        sections.append(_doubt(rule))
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


def _doubt(rule: "TreeRule") -> Section:
    frame = rule.value(VERDICT_LEVEL)
    if frame.loc["observed", "se"] <= 1e-9 * abs(frame.loc["observed", "value"]):
        return CONSTANT
    unbeaten = np.flatnonzero(rivals(frame)["gain_lower"] <= 0)
    few = len(unbeaten) < len(rule.labels) and len(unbeaten) <= _MOST_NAMED
    favoured = [f"{rule.treatment} = {rule.labels[at]}" for at in unbeaten if few]
    return doubt(frame, favoured, "recommendations")


def _groups(rule: "TreeRule") -> Section:
    if rule.fusion and rule.fusion_unused:
        found = f"{rule.fusion.n_groups} groups: {'; '.join(map(str, rule.fusion.labels))}"
        text = (
            f"Fusion found {found if rule.fusion.n_groups > 1 else '1 group, of all the arms'}. "
            "The arms of a group are not proven alike, and to fuse arms that differ loses value, "
            "so the tree chooses among all arms. fuse=True uses the groups."
        )
        return Section("Groups", "No two arms fused." if rule.fusion.labels == rule.arms else text)
    section = groups_section(rule.arms, rule.labels, rule.codes, rule.arm_rows)
    notes = fusion_notes(rule.fusion) if rule.fusion else ["The groups were given by the user."]
    if rule.budget and rule.fusion and rule.fusion.n_groups < len(rule.labels):
        apart = f"The arm {rule.arms[0]} fused with others, but the budget keeps it apart."
        return replace(section, text=apart)
    return replace(section, text="\n".join(filter(None, [section.text, *notes])))


def _tree(rule: "TreeRule", names: list[str]) -> Section:
    lines = repr(replace(rule.tree, actions=names)).splitlines()[1:]
    notes, exception = [], EXCEPTION * bool(rule.positivity)
    if len(names) == 1:
        notes.append("One group leaves nothing to choose. Use fuse=False to keep the arms apart.")
    elif rule.tree.n_leaves == 1:
        arm = names[rule.tree.tree.action[0]]
        notes.append(f"The tree makes no split, and recommends {arm} to all{exception}.")
    elif exception:
        notes.append(f"Each patient gets the action of their leaf{exception}.")
    if rule.by_depth is not None:
        notes.append(
            f"Depth {rule.depth} is the least whose cross-validated value is within one standard "
            "error of the best. The same folds give the value below."
        )
    if rule.budget and np.isinf(rule.tree.gap):
        notes.append("The tree was adjusted to the budget, so it is not proven optimal.")
    elif not rule.tree.optimal and rule.description.get("Search") == "exact":
        further = "Further splits" if rule.tree.depth else "Splits"
        notes.append(f"{further} gained too little to be kept.")
    elif not rule.tree.optimal:
        notes.append("The search was not exact, so the tree is not proven optimal.")
    return Section("Tree", "\n".join(notes), verbatim="\n".join(lines))


def _leaves(rule: "TreeRule", names: list[str], alpha: float) -> Section:
    tree, leaves = rule.tree.tree, rule.leaves(alpha)
    table = leaves.assign(action=np.array(names)[tree.action[tree.leaves]]).drop(columns="se")
    table = table.drop(columns="rule").set_axis(pd.Index(range(1, len(table) + 1), name="leaf"))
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


def _value(rule: "TreeRule", names: list[str], alpha: float) -> Section:
    frame = rule.value(alpha)
    section = value_section(frame, alpha)
    if len(names) == 1:
        return replace(section, text="To recommend the one group is to go on with observed care.")
    if rule.tree.n_leaves == 1 and len(names) > 2:
        caveat = "The same data chose that arm, so its value can be a little too good."
        return replace(section, text=f"{section.text} {caveat}")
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
