"""A quick seeded slice of the simulation studies, with bounds that allow for its few runs."""

from functools import partial

import pytest

from benchmarks.study import coverage, faults, outside, own
from benchmarks.study.intervals import by_term
from benchmarks.study.runner import Study


def collect(measure, designs, methods=("fit",), runs=20):
    records = Study(first_seed=0).collect("test", measure, designs, methods, runs)
    assert records["error"].dropna().tolist() == []
    return records


@pytest.mark.parametrize(("name", "bound"), [("S1", 0.03), ("S3", 0.02), ("K", 0.03), ("O1", 0.03)])
def test_regret_on_our_designs(name, bound):
    assert collect(own.measure, [name])["regret"].mean() < bound


def test_unlabeled_rows_cut_regret_where_no_index_suffices():
    records = collect(own.measure, [own.POOLED])
    assert records["pool"].mean() < records["no pool"].mean() / 2


def test_regret_is_near_that_of_ridge_on_published_designs():
    records = collect(outside.measure, ["A/nie_B", "A/nie_D", "A/zhou_1"], ["fit", "ridge"], 5)
    regret = records.groupby("method")["regret"].mean()
    assert regret["fit"] < regret["ridge"] + 0.03


def test_intervals_cover_on_random_designs():
    small_designs = ["11", "24", "30", "36"]
    records = collect(partial(coverage.measure, resamples=60), small_designs, runs=10)
    assert by_term(records).groupby("kind")["coverage"].mean().min() > 0.85


def test_a_tree_is_valued_with_its_groups_of_arms():
    records = collect(faults.measure, ["three arms"], ["fit_tree"], 10)
    assert by_term(records)["coverage"].mean() > 0.75


def test_a_cache_serves_only_the_build_that_filled_it(tmp_path):
    def run(**options):
        study = Study(cache=tmp_path, **options)
        return study.collect("test", outside.measure, ["A/zhou_1"], ["fit", "ridge"], 2)

    filled = run(build="one")
    assert run(build="one", cached_only=True).equals(filled)
    assert set(run(build="other", cached_only=True)["method"]) == {"ridge"}
