"""A quick seeded slice of the simulation study, with bounds that allow for its few runs."""

import numpy as np
import pytest

from benchmarks.study.runs import Cell, measures, run_cell
from ssitr.rules.linear.estimator import METHODS


def study(*arguments, runs=60, **options):
    cell = Cell(*arguments, runs=runs, **options)
    return measures(cell, run_cell(cell, n_jobs=1))


@pytest.mark.parametrize(
    ("name", "bound"),
    [(name, 1.25) for name in ("S1", "W", "flat boundary")]
    + [(name, 0.5) for name in ("S3", "S5", "R", "skewed")]
    + [("binary", 0.75), ("K", 0.25)],
)
def test_regret_against_least_squares(name, bound):
    assert study(name)["regret"] <= bound * study(name, "OLS")["regret"]


def test_unlabeled_rows_cut_regret_where_no_index_suffices():
    assert study("Q", pool=5000)["regret"] < study("Q", pool=0)["regret"] / 4


@pytest.mark.parametrize("name", ["S5", "strong S2"])
def test_unlabeled_rows_do_no_harm_at_a_flat_boundary(name):
    alone = study(f"{name}, labeled only", pool=2000)["regret"]
    assert study(name, pool=2000)["regret"] <= 1.1 * alone


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["O3", "P2", "MQ"])
def test_bias_vanishes(name, method):
    found = study(name, method, 5000, 12_500, runs=4)
    noise = np.linalg.norm(found["se"]) / 2
    assert np.linalg.norm(found["bias"]) < min(0.03 + 2.5 * noise, 0.3)


@pytest.mark.parametrize("name", ["S1", "W", "K", "Q", "skewed", "S1, clustered", "Q, surveyed"])
def test_intervals_cover(name):
    found = study(name, resampled=60, n_resamples=80, valued=True)
    assert 0.9 <= found["skew"].mean() <= 0.99
    assert found["width"].max() < 1.6
    assert found["value_coverage"] >= 0.86


def test_no_gain_or_rule_is_claimed_without_an_effect():
    found = study("Z", runs=100, valued=True)
    assert found["claims"].max() <= 0.05
    assert found["identified"] <= 0.03
