import subprocess

import numpy as np
import pandas as pd
import pytest

import ssitr
from ssitr.evaluation.reports.ranking import Ranked, rank_curves

# The forest's own scores are replaced by ours, through the means and effects that it holds.
SCRIPT = """
library(grf)
d <- read.csv("rows.csv")
forest <- causal_forest(cbind(d$x1), d$y, d$a, d$m, d$p, num.trees = 50, num.threads = 1)
forest$predictions <- cbind(d$tau)
projection <- best_linear_projection(forest, cbind(d$x1, d$x2))
rate <- function(target) {
  rank_average_treatment_effect.fit(d$score, d$priority, target, q = (1:20) / 20, R = 200)
}
set.seed(1)
areas <- list(rate("AUTOC"), rate("QINI"))
found <- list(
  average = average_treatment_effect(forest),
  subgroup = average_treatment_effect(forest, subset = d$x2 > 0),
  coef = projection[, 1], se = projection[, 2], toc = areas[[1]]$TOC$estimate,
  areas = sapply(areas, `[[`, "estimate"), area_se = sapply(areas, `[[`, "std.err")
)
for (name in names(found)) cat(name, format(found[[name]], digits = 15), "\n")
"""


def test_the_same_scores_give_the_estimates_of_grf(needs_r, tmp_path):
    needs_r("grf")
    data = ssitr.datasets.two_arm("K").sample(600, 0, rng=0)
    found = ssitr.effects("y ~ a | x1 + x2", data, rng=0)
    scores = found.analysis.scores
    priority, (control, treated) = data["x1"].round(1), scores.imputed.T
    weights = scores.weights.sum(axis=1)
    p = np.where(data["a"], 1 / weights, 1 - 1 / weights)
    columns = {"m": control + p * (treated - control), "p": p, "tau": treated - control}
    data.assign(**columns, score=found.scores[1], priority=priority).to_csv(tmp_path / "rows.csv")
    (tmp_path / "script.R").write_text(SCRIPT)
    lines = subprocess.check_output(["Rscript", "script.R"], cwd=tmp_path, text=True).splitlines()
    grf = {name: list(map(float, numbers)) for name, *numbers in map(str.split, lines)}

    projection, everyone = found.projection(), np.arange(len(data))
    predicted = np.column_stack([0 * priority, priority])
    curves = rank_curves(Ranked(everyone, 0 * everyone, scores, predicted), 0)
    means = pd.DataFrame([found.average().iloc[0], found.by("I(x2 > 0)").iloc[1]])
    effects, errors = np.transpose([grf["average"], grf["subgroup"]])
    assert means["effect"].tolist() == pytest.approx(effects, abs=1e-8)
    assert projection["coef"].tolist() == pytest.approx(grf["coef"], abs=1e-8)
    assert curves.areas.estimate == pytest.approx(grf["areas"], abs=1e-8)
    assert curves.toc.estimate == pytest.approx(grf["toc"], abs=1e-8)
    # Ours add a little variance where the weighted rows have unusually small residuals.
    ratios = np.r_[means["se"] / errors, projection["se"] / grf["se"]]
    assert ((ratios > 1 - 1e-8) & (ratios < 1.02)).all()
    assert (curves.areas.se / grf["area_se"]).tolist() == pytest.approx([1.2, 1.2], abs=0.3)
