"""Time the exact tree search beside its peers: `python -m benchmarks.speed.trees [PART ...]`."""

import argparse
import importlib.util
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.markdown import print_header, print_row
from benchmarks.speed.peers import Timing, time_python, time_r
from ssitr.api.policy_tree import policy_tree

FILES = Path(__file__).resolve().parents[3] / "shared" / "trees" / "benchmark"
FEW_VALUES = 32


def generate(n_rows, n_columns, n_actions, *, signal=1.0, shares=None, seed=0):
    """Standard normal rewards, plus `signal` for the action that a tree of depth 2 names.

    Columns are standard normal, or 0/1 with their shares of ones spread over `shares`.
    """
    rng = np.random.default_rng(seed)
    X, rewards = rng.normal(size=(n_rows, n_columns)), rng.normal(size=(n_rows, n_actions))
    if shares:
        X = (rng.random(X.shape) < rng.uniform(*shares, n_columns)).astype(float)
    leaf = np.where(X[:, 0] > 0, 2 + (X[:, 1] > 0.5), X[:, 2] > 0.25)
    rewards[np.arange(n_rows), leaf % n_actions] += signal
    return X, rewards


def time_ssitr(X, rewards, depth, min_leaf=1, **options):
    search = partial(policy_tree, X, rewards, depth, min_leaf, n_jobs=1, **options)
    return time_python(lambda: search().total_reward)


def compile_every_kernel():
    policy_tree(*generate(50_000, 10, 4), depth=2)
    policy_tree(*generate(300, 5, 4), depth=3)
    policy_tree(*generate(5000, 20, 4, shares=(0.3, 0.7)), depth=3)


def time_r_tree(package, X, rewards, depth, min_leaf):
    """Time an R peer. Its value is its total reward, or NaN if a leaf is too small."""
    function = {"policytree": "policy_tree", "fastpolicytree": "fastpolicytree"}[package]
    timing = time_r(
        package,
        f"{function}(X, rewards, depth = {depth}, min.node.size = {min_leaf})",
        {"X": X, "rewards": rewards},
        setup="library(policytree)",
        report="sum(rewards[cbind(seq_len(nrow(X)), predict(result, X))]), "
        'min(table(predict(result, X, type = "node.id")))',
    )
    if timing.note:
        return timing
    total, smallest_leaf = timing.value
    return Timing(timing.seconds, total if smallest_leaf >= min_leaf else np.nan)


def time_pystreed(X, rewards, depth, min_leaf):
    """Time pystreed on one 0/1 column for each threshold; making those columns is not timed."""
    if importlib.util.find_spec("pystreed") is None:
        return Timing(note="absent")
    from pystreed import STreeDInstanceCostSensitiveClassifier as Classifier

    binary = np.column_stack([x > value for x in X.T for value in np.unique(x)[:-1]]).astype(
        np.intc
    )
    regrets = rewards.max(axis=1, keepdims=True) - rewards
    timing = time_python(
        lambda: Classifier(max_depth=depth, min_leaf_node_size=min_leaf).fit(binary, regrets)
    )
    return Timing(timing.seconds, rewards[np.arange(len(X)), timing.value.predict(binary)].sum())


PEERS = {
    "policytree": partial(time_r_tree, "policytree"),
    "fastpolicytree": partial(time_r_tree, "fastpolicytree"),
    "pystreed": time_pystreed,
}


def compare(name, X, rewards, depth, min_leaf=1, peers=None):
    """Print a row for each peer; by default the one that is fastest on such columns."""
    few_valued = max(len(np.unique(column)) for column in X.T) <= FEW_VALUES
    ours, ratios = time_ssitr(X, rewards, depth, min_leaf), {}
    for peer in peers or ["pystreed" if few_valued else "fastpolicytree"]:
        theirs = PEERS[peer](X, rewards, depth, min_leaf)
        ratios[peer] = theirs.seconds / ours.seconds
        right = "" if theirs.note else "yes" if abs(theirs.value - ours.value) < 1e-6 else "no"
        print_row(name, f"{ours.value:.6f}", ours, peer, theirs, f"{ratios[peer]:.0f}", right)
    return ratios


def print_comparison_header():
    print_header("Input", "Optimum", "ssitr, s", "Peer", "Peer, s", "Ratio", "Peer is right")


def files():
    if not FILES.is_dir():
        print("The benchmark files are read from ../shared, which is absent.")
        return
    print_comparison_header()
    ratios = []
    for path in sorted(FILES.glob("*.csv")):
        table = pd.read_csv(path)
        X, rewards = (table.filter(regex=f"^{prefix}").to_numpy(float) for prefix in "xr")
        ratios.append(compare(path.stem, X, rewards, depth=int(path.stem[1])))
    continuous = [ratio["fastpolicytree"] for ratio in ratios if "fastpolicytree" in ratio]
    print(f"\nGeometric mean ratio on continuous files: {np.exp(np.log(continuous).mean()):.0f}")


def generated():
    print_comparison_header()
    both = ["fastpolicytree", "policytree"]
    noise = partial(generate, signal=0)
    compare("noise, d2 n2000 p10 a4", *noise(2000, 10, 4), 2)
    compare("noise, d2 n2000 p10 a4, min_leaf 20", *noise(2000, 10, 4), 2, 20, both)
    compare("signal, d2 n2000 p10 a4, min_leaf 20", *generate(2000, 10, 4), 2, 20, both)
    compare("noise, d2 n2000 p5 a37, min_leaf 20", *noise(2000, 5, 37), 2, 20)
    compare("noise, d3 n300 p5 a4", *noise(300, 5, 4), 3)
    compare("noise, d3 n300 p5 a4, min_leaf 20", *noise(300, 5, 4), 3, 20, both)
    binary = noise(10_000, 30, 4, shares=(0.1, 0.9))
    compare("binary noise, d3 n10000 p30 a4", *binary, 3)
    compare("binary noise, d3 n10000 p30 a4, min_leaf 20", *binary, 3, 20)
    compare("noise, d3 n300 p5 a2, min_leaf 50", *noise(300, 5, 2), 3, 50)
    for n_rows, depth in [(1000, 2), (10_000, 2), (100_000, 2), (10_000, 3)]:
        name, binary = f"binary noise, d{depth} n{n_rows} p30 a2", (n_rows, 30, 2)
        compare(name, *noise(*binary, shares=(0.1, 0.9)), depth, peers=["fastpolicytree"])


def large():
    print_header("Search", "Seconds", "Beside")
    X, rewards = generate(10_000, 10, 4)
    peer = PEERS["fastpolicytree"](X, rewards, 2, 1)
    print_row("d3 n10000 p10 a4", time_ssitr(X, rewards, 3), f"fastpolicytree at depth 2: {peer}")
    print_row("look-ahead, d5 n10000 p10 a4", time_ssitr(X, rewards, 5, search="lookahead"), "")
    tracemalloc.start()
    X, rewards = generate(1_000_000, 10, 4)
    timing = time_ssitr(X, rewards, 2)
    memory = tracemalloc.get_traced_memory()[1] / (X.nbytes + rewards.nbytes)
    tracemalloc.stop()
    print_row("d2 n1000000 p10 a4", timing, f"peak memory, input included: {memory:.1f} inputs")


def threads():
    """Compare wall-clock times, which mean something only on an idle machine."""
    print_header("Search", "One thread, s", "Two threads, s", "Ratio")
    cases = {
        "noise, d2 n200000 p15 a4": (generate(200_000, 15, 4, signal=0), 2),
        "signal, d3 n8000 p10 a4": (generate(8000, 10, 4), 3),
        "noise, d4 n300 p4 a4": (generate(300, 4, 4, signal=0), 4),
        "binary, d4 n100000 p45 a4": (generate(100_000, 45, 4, shares=(0.3, 0.7)), 4),
    }
    for name, ((X, rewards), depth) in cases.items():
        seconds = []
        for n_jobs in (1, 2):
            started = time.perf_counter()
            policy_tree(X, rewards, depth, n_jobs=n_jobs)
            seconds.append(time.perf_counter() - started)
        print_row(name, *(f"{number:.2f}" for number in (*seconds, seconds[0] / seconds[1])))


PARTS = {part.__name__: part for part in (files, generated, large, threads)}


def main(parts=PARTS):
    compile_every_kernel()
    for part in parts:
        PARTS[part]()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    main(parser.parse_args().parts or PARTS)
