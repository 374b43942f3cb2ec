"""With no covariates, each arm's value is that of R's survfit."""

import shutil
import subprocess

import numpy as np
import pytest

import ssitr
from tests.api.test_competing import cohort

SURVFIT = """
library(survival)
rows <- read.csv("rows.csv")
for (arm in split(rows, rows$a)) {
  fit <- survfit(Surv(entry, time, factor(status, 0:2)) ~ 1, arm, id = seq_along(time))
  by <- fit$time <= 1.5
  risk <- fit$pstate[by, 2]
  cat(format(c(tail(risk, 1), sum(risk * diff(c(fit$time[by], 1.5)))), digits = 15), "\\n")
}
"""


@pytest.mark.parametrize(
    ("delayed", "tied", "causes"),
    [(False, False, 2), (False, True, 2), (True, False, 1), (True, False, 2), (True, True, 2)],
)
def test_values_are_those_of_aalen_johansen(needs_r, tmp_path, delayed, tied, causes):
    needs_r("survival")
    rows = cohort(500, delayed)
    rows = rows.assign(status=rows["status"].clip(upper=causes))
    if tied:
        rows = rows.assign(
            entry=np.floor(4 * rows["entry"]) / 4, time=np.ceil(4 * rows["time"]) / 4
        )
    rows.to_csv(tmp_path / "rows.csv")
    (tmp_path / "survfit.R").write_text(SURVFIT)
    text = subprocess.check_output([shutil.which("Rscript"), "survfit.R"], cwd=tmp_path, text=True)
    for estimand, theirs in zip(
        ("risk", "time_lost"), np.loadtxt(text.splitlines()).T, strict=True
    ):
        options = {"horizon": 1.5, "cause": 1, "estimand": estimand, "n_jobs": 1}
        value = ssitr.evaluate("Surv(entry, time, status) ~ a | 1", rows, 1, **options)
        np.testing.assert_allclose(value["value"].iloc[2:], theirs, atol=1e-6, rtol=0)
