"""Regret on published designs (A), semi-synthetic data (B) and plasmodes (C), beside the peers."""

from benchmarks.study import outside_designs, peers
from benchmarks.study.regret import OURS, by_design, by_family, score_effects, score_ssitr, tables
from benchmarks.study.runner import PEERS, REPORTING_SEED, RESULTS

FIGURE = RESULTS.parents[1] / "docs" / "regret.png"
FAMILIES = {"A": "Published designs", "B": "IHDP and ACIC", "C": "Plasmodes"}
NAMES = {
    "effects": "ssitr, sign of the effect",
    "fit": "ssitr, linear rule",
    "fit_tree": "ssitr, depth-2 tree",
    "ridge": "Ridge R-learner",
    "lasso": "Lasso R-learner",
    "grf": "grf's causal forest",
}


def measure(name, method, rng):
    draw = outside_designs.draw(name, rng)
    data, test, known = draw.data, draw.test, draw.propensity
    if method not in PEERS:
        options = {"propensity": known, "cost": draw.cost or None}
        return [score_ssitr(method, draw.formula, data, test, draw.effect, rng, **options)]
    if method == "grf":
        call = f"causal_forest(X, y, a, W.hat = {known or 'NULL'}, num.threads = 1)"
        effect = peers.grf(call, data, test)
    else:
        effect = peers.r_learner(method, data[test.columns], data["a"], data["y"], test, known)
    return [score_effects(effect - draw.cost, draw.effect)]


def draw_figure(regrets):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 2.4), layout="constrained")
    colours = ["#1f6f9f" if method in OURS else "#b0b0b0" for method in regrets.index]
    for ax, family in zip(figure.subplots(1, 3, sharex=True, sharey=True), FAMILIES, strict=True):
        bars = ax.barh(regrets.index.map(NAMES), regrets[family], color=colours)
        ax.bar_label(bars, fmt="%.3f", padding=2, fontsize=8)
        ax.set(title=FAMILIES[family], xlim=(0, 0.4), ylim=(len(regrets) - 0.5, -0.5))
        ax.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Regret over that of a coin (lower is better)", fontsize=10)
    figure.savefig(FIGURE, dpi=110)


def main(study):
    records = study.collect("outside", measure, outside_designs.DESIGNS, list(NAMES), runs=20)
    study.report("outside", records, tables)
    if study.first_seed == REPORTING_SEED and not (study.designs or study.methods):
        draw_figure(by_family(by_design(records, "regret")).reindex(list(NAMES)).dropna())
