import numpy as np
import pandas as pd
import pytest

from ssitr import SsitrError
from ssitr.datasets.many_arms import many_arm
from ssitr.datasets.two_arms import two_arm
from ssitr.r import cross_validate
from ssitr.r.validation import formulas
from ssitr.r.validation.rscript import NoAnswerError, Rscript
from ssitr.rules.budget import Budget

ON_CONDA_FORGE = ["rgenoud", "survey", "grf"]
TRIAL = two_arm("O1").sample(200, 300, rng=0)


def assert_agrees(table):
    assert table["agrees"].fillna(False).all(), table.to_string()


def test_two_arms_agree_with_base_r_and_the_peers_on_conda_forge(needs_r):
    needs_r(*ON_CONDA_FORGE)
    table = cross_validate("y ~ a | x1 + x2", TRIAL, adjust="x5", peers=ON_CONDA_FORGE, rng=0)
    assert_agrees(table)
    assert set(table["reference"]) == {"lm", "base R", *ON_CONDA_FORGE}
    assert {"propensity", "share treated", "projection", "Qini"} <= set(table["quantity"])
    exact = table.query("reference == 'base R' and quantity != 'propensity'")
    assert exact["difference"].abs().max() < 1e-8


@pytest.mark.parametrize("estimand", ["rmst", "survival"])
def test_censored_outcomes_agree(needs_r, shared, estimand):
    needs_r("survival")
    trial = pd.read_csv(shared / "data" / "rotterdam.csv")[::4]
    options = {"horizon": 1826, "estimand": estimand, "peers": "survival", "rng": 0}
    table = cross_validate("Surv(days, died) ~ chemo | age + nodes", trial, **options)
    assert {f"Kaplan-Meier {estimand}", "censored pseudo-outcome"} <= set(table["quantity"])
    assert_agrees(table)


@pytest.mark.parametrize(("design", "n_unlabeled"), [("MQ", 600), ("S2", 0)])
def test_formulas_agree_under_selective_labeling_and_with_no_pool(needs_r, design, n_unlabeled):
    design = two_arm(design)
    assert_agrees(
        cross_validate(design.formula, design.sample(200, n_unlabeled, 0), peers=[], rng=0)
    )


def test_formulas_agree_on_a_real_trial(needs_r, shared):
    trial = pd.read_csv(shared / "data" / "actg175_two_arm.csv")
    formula = "cd496 ~ ddi | C(race) + age + log(wtkg) + cd40"
    assert_agrees(cross_validate(formula, trial, maximize=False, peers=[], rng=0))


def test_many_arms_agree(needs_r):
    needs_r("survey", "grf")
    design = many_arm("F1")
    assert_agrees(
        cross_validate(design.formula, design.sample(rng=0), peers=["survey", "grf"], rng=0)
    )


@pytest.mark.parametrize("peer", ["policytree", "genlasso", "DTRKernSmooth", "DynTxRegime"])
def test_optional_peers_agree(needs_r, peer):
    needs_r(peer, reason="optional R peer not installed:")
    table = cross_validate("y ~ a | x1 + x2", TRIAL, adjust="x5", peers=peer, rng=0)
    assert peer in set(table["reference"])
    assert_agrees(table)


def test_a_wrong_formula_is_caught(needs_r, monkeypatch):
    monkeypatch.setattr(formulas, "default_bandwidth", lambda index: 0.3)
    monkeypatch.setattr(Budget, "cutoff", lambda self, index: np.quantile(index, 0.9))
    table = cross_validate("y ~ a | x1 + x2", TRIAL, peers=[], rng=0)
    wrong = ["kernel imputation", "share treated"]
    assert table.loc[~table["agrees"], "quantity"].tolist() == wrong


def test_an_absent_or_failing_peer_says_so(needs_r):
    with pytest.raises(NoAnswerError, match="not installed"):
        Rscript("Rscript")("no.such.package", "with_grf")
    with pytest.raises(NoAnswerError, match="failed: Error"):
        Rscript("Rscript")("stats", "intervals", estimate=[1])


@pytest.mark.parametrize(
    ("options", "message"), [({"peers": "gfr"}, "Choose from"), ({"rscript": "no-R"}, "Install R")]
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(SsitrError, match=message):
        cross_validate("y ~ a | x1", TRIAL, **options)
