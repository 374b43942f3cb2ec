import _thread
import signal
import threading
from functools import cache

import numpy as np
import pandas as pd
import pytest

from ssitr.errors import SsitrError
from ssitr.rules.tree import search as search_module
from ssitr.rules.tree.exact import recursion, workers
from ssitr.rules.tree.search import search_tree
from ssitr.rules.tree.tree import LEAF


def search(X, rewards, depth, min_leaf=1, n_jobs=1, **options):
    return search_tree(X, rewards, depth=depth, min_leaf=min_leaf, n_jobs=n_jobs, **options)


def brute_force(X, rewards, depth, min_leaf, counts):
    """Return the best reward, minus the fewest leaves that earn it, and the first such splits."""

    @cache
    def best(rows, depth):
        rows = np.array(rows)
        found = (rewards[rows].sum(axis=0).max(), -1, (LEAF,))
        for feature in range(X.shape[1] if depth else 0):
            for value in np.unique(X[rows, feature])[:-1]:
                sides = rows[X[rows, feature] <= value], rows[X[rows, feature] > value]
                if min(counts[side].sum() for side in sides) >= min_leaf:
                    left, right = (best(tuple(side), depth - 1) for side in sides)
                    split = (left[0] + right[0], left[1] + right[1], (feature, *left[2], *right[2]))
                    found = max(found, split, key=lambda tree: tree[:2])
        return found

    return best(tuple(range(len(X))), depth)


def random_problem(seed, depth):
    rng = np.random.default_rng([seed, depth])
    n_rows = rng.integers(1, [60, 200, 70, 30, 16][depth])
    n_values = rng.choice([1, 2, 3, 6] if seed % 3 == 0 else [1, 2, 5, 1000], rng.integers(1, 5))
    X = rng.integers(0, n_values, (n_rows, len(n_values))).astype(float)
    spread = rng.choice([2, 5, 1000])
    rewards = rng.integers(-spread, spread, (n_rows, rng.choice([2, 3, 4, 5, 9]))).astype(float)
    counts = rng.random(n_rows) < rng.choice([0.6, 1, 1])
    return X, rewards, int(rng.choice([1, 1, 2, 3, 7])), counts


def read_problem(path):
    table = pd.read_csv(path)
    return table.filter(regex="^x").to_numpy(float), table.filter(regex="^r").to_numpy(float)


def noise(n_rows, n_features, n_actions, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, n_features)), rng.normal(size=(n_rows, n_actions))


def every_stump(X, rewards, min_leaf):
    best = rewards.sum(axis=0).max()
    for column in X.T:
        order = column.argsort()
        heads, sizes = rewards[order].cumsum(axis=0)[:-1], np.arange(1, len(X))
        legal = (np.diff(column[order]) > 0) & (np.minimum(sizes, len(X) - sizes) >= min_leaf)
        totals = heads.max(axis=1) + (rewards.sum(axis=0) - heads).max(axis=1)
        best = totals[legal].max(initial=best)
    return best


def every_first_cut(X, rewards, min_leaf, solve):
    """Return the best reward over all first cuts, given a solver for the two sides."""
    sides = [column <= value for column in X.T for value in np.unique(column)[:-1]]
    return max(
        solve(X[left], rewards[left], min_leaf) + solve(X[~left], rewards[~left], min_leaf)
        for left in sides
        if min(left.sum(), (~left).sum()) >= min_leaf
    )


def greedy(X, rewards, depth):
    stump = search(X, rewards, min(depth, 1))
    if len(stump.leaves) == 1:
        return stump.total_reward
    sides = (stump.apply(X) == leaf for leaf in stump.leaves)
    return sum(greedy(X[rows], rewards[rows], depth - 1) for rows in sides)


@pytest.fixture
def on_threads(monkeypatch):
    monkeypatch.setattr(search_module, "_BRIEF_SECONDS", 0)
    monkeypatch.setattr(search_module, "_BRIEF_SORT", 0)


@pytest.mark.parametrize(
    ("depth", "tables"),
    [(0, False), (1, False), (2, False), (3, False), (3, True), (4, False), (4, True)],
)
def test_matches_brute_force_in_reward_size_and_ties(depth, tables, monkeypatch):
    monkeypatch.setattr(recursion, "suits_tables", lambda *shape: tables and shape[-1] > 2)
    for seed in range(50):
        X, rewards, min_leaf, counts = random_problem(seed, depth)
        tree = search(X, rewards, depth, min_leaf, counts=counts)
        found = (tree.total_reward, -len(tree.leaves), tuple(tree.feature))
        assert found == brute_force(X, rewards, depth, min_leaf, counts), seed
        assert tree.optimal
        assert rewards[np.arange(len(X)), tree.predict(X)].sum() == tree.total_reward
        sizes = np.bincount(tree.apply(X), counts)[tree.leaves]
        assert sizes.tolist() == tree.size[tree.leaves].tolist()
        assert len(sizes) == 1 or sizes.min() >= min_leaf


def test_reaches_the_reference_optima(shared):
    folder = shared / "trees" / "reference"
    for file, depth, min_leaf, optimum in pd.read_csv(folder / "expected.csv").to_numpy():
        tree = search(*read_problem(folder / file), depth, min_leaf)
        assert tree.total_reward == pytest.approx(optimum, abs=1e-8), file


@pytest.mark.parametrize(
    ("name", "optimum"),
    [
        ("d2_cont_n1000_p5_a4", 1115.669477),
        ("d2_cont_n2000_p10_a4", 2462.378625),
        ("d2_cont_n10000_p10_a4", 10726.112569),
        ("d2_cont_n2000_p5_a16", 2112.541946),
        ("d2_cont_n50000_p5_a2", 45910.093430),
        ("d3_cont_n300_p5_a4", 412.023534),
        ("d3_cont_n1000_p5_a4", 1112.577679),
        ("d3_bin_n10000_p30_a4", 8197.621668),
        ("d3_disc_n5000_p10_a4", 4460.748839),
        ("d4_bin_n5000_p20_a4", 4852.960880),
    ],
)
def test_reaches_the_benchmark_optima(shared, name, optimum):
    X, rewards = read_problem(shared / "trees" / "benchmark" / f"{name}.csv")
    assert search(X, rewards, int(name[1]), n_jobs=2).total_reward == pytest.approx(
        optimum, abs=1e-6
    )


@pytest.mark.parametrize("seed", range(12))
def test_bounds_lose_nothing_on_long_mixed_columns(seed):
    X, rewards = noise(400, 4, [2, 4, 7][seed % 3], seed)
    X[:, 1], X[:, 2] = X[:, 1].round(1).clip(0), X[:, 2] > -1
    rewards = rewards**3
    rewards[:, 0] += seed % 2 * 3 * np.sign(X[:, 0] * X[:, 3])
    min_leaf = [1, 5, 20, 60][seed % 4]
    expected = every_first_cut(X, rewards, min_leaf, every_stump)
    assert search(X, rewards, 2, min_leaf).total_reward == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_bounds_lose_nothing_where_one_action_is_best_almost_everywhere(seed):
    X, rewards = noise(300, 3, 2, seed)
    rewards[:, 0] += [0.3, 0.7, 1.5][seed % 3] * np.where(X[:, 0] > 0.8 + seed % 2 * 9, -1, 1)
    min_leaf = [10, 20, 30, 50][seed % 4]
    expected = every_first_cut(X, rewards, min_leaf, every_stump)
    assert search(X, rewards, 2, min_leaf).total_reward == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("min_leaf", [1, 4, 12])
def test_inherited_bounds_lose_nothing_at_depth_three(min_leaf):
    X, rewards = noise(150, 3, 3, min_leaf)
    rewards[:, 0] += 2 * np.sign(X[:, 0] * X[:, 1])
    expected = every_first_cut(
        X, rewards, min_leaf, lambda X, R, m: search(X, R, 2, m).total_reward
    )
    assert search(X, rewards, 3, min_leaf).total_reward == pytest.approx(expected, abs=1e-9)


def test_an_added_row_can_make_a_better_tree_legal():
    X, rewards = np.arange(4.0)[:, None], np.array([[10.0, 0], [10, 0], [0, 10], [0, 0]])
    assert search(X[:3], rewards[:3], 2, min_leaf=2).total_reward == 20
    assert search(X, rewards, 2, min_leaf=2).total_reward == 30


@pytest.mark.parametrize(("scale", "shift"), [(1e-310, 0), (1e305, 0), (2.0**-40, 1), (1, -1e14)])
def test_units_and_origin_of_the_rewards_change_nothing(scale, shift):
    X, rewards = noise(80, 3, 3)
    rewards = (4 * rewards).round()
    expected, tree = search(X, rewards, 2), search(X, rewards * scale + shift, 2)
    assert tree.threshold.tolist() == expected.threshold.tolist()
    assert tree.action.tolist() == expected.action.tolist()


def test_a_forbidden_action_does_not_drown_the_other_rewards():
    X, rewards = noise(60, 2, 3)
    rewards[X[:, 0] > 0, 0] = rewards[X[:, 0] < 0, 1] = rewards[0, 2] = -1e30
    tree = search(X, rewards, 2)
    assert tree.total_reward == pytest.approx(brute_force(X, rewards, 2, 1, np.ones(60))[0])
    assert tree.optimal


def test_rounding_error_earns_no_split():
    X, rewards = np.array([[0.0], [0], [0], [1]]), np.array([[0.3, 0], [0, 0.1], [0, 0.2], [1, 0]])
    assert len(search(X, rewards, 2).leaves) == 1


def test_thresholds_separate_neighbouring_floats():
    X = np.array([[-1.7e308], [1.0], [np.nextafter(1, 2)], [1.7e308]])
    assert search(X, np.eye(4), 2).predict(X).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(("n_rows", "depth", "decimals"), [(3000, 2, 3), (120, 3, 2), (500, 4, 0)])
@pytest.mark.parametrize("min_leaf", [1, 10])
def test_threads_and_row_order_change_nothing(n_rows, depth, decimals, min_leaf, request):
    X, rewards = noise(n_rows, 2, 3)
    X, rewards = np.tile(X.round(decimals), 2), rewards.round()
    expected = vars(search(X, rewards, depth, min_leaf))
    assert max(expected["feature"]) < 2
    request.getfixturevalue("on_threads")
    np.testing.assert_equal(
        vars(search(X[::-1], rewards[::-1], depth, min_leaf, n_jobs=3)), expected
    )


@pytest.mark.parametrize(("n_rows", "depth", "decimals"), [(4000, 2, 4), (300, 3, 4), (500, 4, 0)])
@pytest.mark.parametrize("time_limit", [1e-9, 0.004, 0.03, 1e3])
def test_the_gap_bounds_the_optimum_wherever_the_clock_stops(
    n_rows, depth, decimals, time_limit, on_threads
):
    X, rewards = noise(n_rows, 4, 4)
    X = X.round(decimals)
    optimum = search(X, rewards, depth, 5).total_reward
    tree = search(X, rewards, depth, 5, n_jobs=2, time_limit=time_limit)
    assert tree.total_reward - 1e-9 <= optimum <= tree.total_reward + tree.gap + 1e-9
    assert tree.optimal == (tree.gap == 0)
    assert tree.size.min() >= 5
    assert time_limit != 1e-9 or not tree.optimal
    assert time_limit != 1e3 or tree.optimal


@pytest.mark.parametrize("seed", range(5))
def test_lookahead_lies_between_greedy_and_exact(seed):
    X, rewards = noise(150, 3, 3, seed)
    tree, optimum = search(X, rewards, 3, lookahead=True), search(X, rewards, 3).total_reward
    assert greedy(X, rewards, 3) - 1e-9 <= tree.total_reward <= optimum + 1e-9
    assert optimum <= tree.total_reward + tree.gap
    assert not tree.optimal
    assert search(X, rewards, 6, lookahead=True).total_reward >= greedy(X, rewards, 6) - 1e-9


def test_a_search_of_hours_is_refused_with_a_remedy_that_works():
    X, rewards = noise(3000, 8, 4)
    with pytest.raises(SsitrError, match="lookahead"):
        search(X, rewards, 5)
    assert search(X, rewards, 5, lookahead=True).node_depths.max() == 5
    assert not search(X, rewards, 5, time_limit=0.05).optimal


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("n_rows", [3000, 300_000])
@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_ends_the_search_and_its_threads(n_rows, n_jobs):
    X, rewards = noise(n_rows, 8, 4)
    before = set(threading.enumerate())
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        search(X, rewards, 5, n_jobs=n_jobs, time_limit=1e6)
    for thread in set(threading.enumerate()) - before:
        if thread.name.startswith("ThreadPool"):
            thread.join(60)
            assert not thread.is_alive()


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_ends_a_loop_of_tiny_searches():
    X, rewards = noise(300, 3, 3)
    handler = signal.getsignal(signal.SIGINT)

    def loop(seconds):
        threading.Timer(seconds, _thread.interrupt_main).start()
        for _ in range(100_000):
            search(X, rewards, 2)

    for seconds in np.linspace(0.001, 0.01, 30):
        with pytest.raises(KeyboardInterrupt):
            loop(seconds)
    assert signal.getsignal(signal.SIGINT) is handler


def test_a_long_search_is_forecast_once_with_no_bar(capsys, monkeypatch, on_threads):
    X, rewards = noise(300, 5, 4)
    search(X, rewards, 3)
    assert "search" not in capsys.readouterr().err
    monkeypatch.setattr(workers, "_LONG_SECONDS", 0)
    monkeypatch.setattr("ssitr.runtime.parallel._PROGRESS_AFTER_SECONDS", 0)
    search(X, rewards, 3)
    [notice] = capsys.readouterr().err.splitlines()
    assert "depth 3 over 300 rows and 5 columns may take about" in notice


def test_a_search_that_outlasts_its_forecast_is_announced(capsys, monkeypatch, on_threads):
    monkeypatch.setattr(search_module, "forecast_seconds", lambda *shape: 0.0)
    monkeypatch.setattr(workers, "_LONG_SECONDS", 0)
    search(*noise(300, 5, 4), 2)
    assert capsys.readouterr().err.count("and continues") == 1


def test_a_third_value_in_the_last_row_of_a_binary_column_can_be_cut_off():
    X, rewards = np.arange(1000.0)[:, None] % 2, np.tile([1.0, 0], (1000, 1))
    X[-1], rewards[-1] = 2, [0, 1]
    assert search(X, rewards, 1).total_reward == 1000
