import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from ssitr.datasets import CensoredDesign

GRF = """
set.seed(1)
write.csv(do.call(rbind, lapply(1:4, function(k) {
  few <- grf::generate_causal_survival_data(5, 15, n.mc = 2e5, dgp = paste0("type", k))
  many <- grf::generate_causal_survival_data(4e4, 15, n.mc = 1, dgp = paste0("type", k))
  early <- many$Y < many$Y.max
  data.frame(k, x = few$X, rmst = few$cate, survival = few$cate.prob, treated = mean(many$W),
             died = mean(early & many$D), censored = mean(early & !many$D))
})))
"""


@pytest.fixture(scope="module")
def grf():
    if not shutil.which("Rscript"):
        pytest.skip("R is absent")
    text = subprocess.run(["Rscript", "-e", GRF], capture_output=True, text=True, check=True).stdout
    return pd.read_csv(io.StringIO(text)).rename(columns=lambda name: name.replace(".", ""))


@pytest.mark.parametrize("scenario", [1, 2, 3, 4])
def test_the_designs_are_those_of_grf(grf, scenario):
    theirs, design = grf[grf["k"] == scenario], CensoredDesign(scenario)
    for estimand, error in {"rmst": 0.03 if scenario > 2 else 0.002, "survival": 0.005}.items():
        effect = CensoredDesign(scenario, estimand).effect(theirs)
        assert effect == pytest.approx(theirs[estimand].to_numpy(), abs=error)
    data = design.sample(40_000, rng=0)
    early, died = data["time"] < design.options["horizon"], data["event"] == 1
    shares = np.mean([data["a"], early & died, early & ~died], axis=1)
    assert shares == pytest.approx(theirs[["treated", "died", "censored"]].iloc[0], abs=0.012)
