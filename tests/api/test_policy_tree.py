import pickle
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ssitr.api.policy_tree import policy_tree
from ssitr.errors import SsitrError


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": rng.normal(50, 9, 200),
            "CD4 <µ>": rng.integers(0, 6, 200),
            "male": rng.random(200) < 0.5,
        },
        index=rng.integers(0, 50, 200),
    )
    rewards = pd.DataFrame(rng.normal(size=(200, 3)), X.index, ["none", "药", "a & b"])
    rewards["none"] += 3 * X["male"].to_numpy() - 1.5
    return X, rewards


def follow_print(text, row):
    """Read a printed tree as a person would."""
    level = 0
    for line in text.splitlines()[1:]:
        indent, column, sign, threshold, action = re.fullmatch(
            r"( *)(.+) (<=|>) (\S+)(?: -> (.+)  \(n = \d+\))?", line
        ).groups()
        if len(indent) == 4 * level and (row[column] <= float(threshold)) == (sign == "<="):
            if action:
                return action
            level += 1
    return None


def test_the_print_reproduces_predict_even_at_the_thresholds(problem):
    X, rewards = problem
    tree = policy_tree(X, rewards, depth=3)
    splits = tree.nodes.query("~is_leaf")
    ties = [X.assign(**{c: t}) for c, t in zip(splits["column"], splits["threshold"], strict=True)]
    rows = pd.concat([X, *ties]).astype(float)
    assert [follow_print(str(tree), row) for row in rows.to_dict("records")] == tree.predict(
        rows
    ).tolist()


def test_predicts_by_name_on_the_callers_index(problem):
    X, rewards = problem
    tree = policy_tree(X, rewards)
    actions = tree.predict(X.iloc[:, ::-1].assign(note="text"))
    assert actions.index.equals(X.index)
    earned = rewards.to_numpy()[np.arange(200), rewards.columns.get_indexer(actions)]
    assert earned.sum() == pytest.approx(tree.total_reward)
    assert pickle.loads(pickle.dumps(tree)).predict(X).equals(actions)
    assert tree.nodes["action"][tree.apply(X)].tolist() == actions.tolist()
    assert tree.predict(X.iloc[:0]).empty


def test_arrays_give_positions(problem):
    X, rewards = problem
    tree = policy_tree(X.to_numpy(float).tolist(), rewards.to_numpy())
    expected = rewards.columns.get_indexer(policy_tree(X, rewards).predict(X))
    np.testing.assert_array_equal(tree.predict(X.to_numpy(float)), expected)
    with pytest.raises(SsitrError, match="2 columns, but the tree was fitted on 3"):
        tree.predict(np.zeros((4, 2)))


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(object),
    ],
)
def test_every_kind_of_frame_gives_the_same_tree(problem, convert):
    X, rewards = problem
    expected, tree = policy_tree(X, rewards), policy_tree(convert(X), convert(rewards))
    assert str(tree) == str(expected)
    assert tree.predict(convert(X)).tolist() == expected.predict(X).tolist()


def test_an_indicator_prints_as_its_level():
    tree = policy_tree(pd.DataFrame({"s[LACS]": [0, 1]}), np.eye(2))
    named = replace(tree, indicators={"s[LACS]": ("stype", "LACS")})
    assert named.nodes["rule"].tolist() == ["all rows", "stype is not LACS", "stype is LACS"]


@pytest.mark.parametrize("options", [{"depth": 0}, {"min_leaf": 101}, {"min_leaf": 10**30}])
def test_without_a_legal_split_the_tree_is_the_best_single_action(problem, options):
    X, rewards = problem
    tree = policy_tree(X, rewards, **options)
    assert (tree.depth, tree.n_leaves, tree.optimal) == (0, 1, True)
    assert set(tree.predict(X)) == {rewards.sum().idxmax()}
    assert f"all rows -> {rewards.sum().idxmax()}" in str(tree)


def test_lookahead_says_that_it_is_not_proven(problem):
    assert "not proven optimal" in str(policy_tree(*problem, depth=4, search="lookahead"))


@pytest.mark.parametrize(
    ("value", "dtype", "message"),
    [
        (np.nan, float, "missing or infinite in 1 of 200"),
        (-np.inf, float, "missing or infinite in 1 of 200"),
        (None, "Float64", "missing or infinite in 1 of 200"),
        (pd.NA, object, "missing or infinite in 1 of 200"),
        ("n/a", object, "not numeric: it holds 'n/a'"),
        (1.0, str, "not numeric"),
        (1j, complex, "not numeric"),
    ],
)
def test_an_unfit_value_is_refused_by_column(problem, value, dtype, message):
    X, rewards = problem
    column = pd.Series([*[1.0] * 199, value], dtype=dtype).array
    with pytest.raises(SsitrError, match=f"'age' of X is {message}"):
        policy_tree(X.assign(age=column), rewards)
    with pytest.raises(SsitrError, match=f"'none' of rewards is {message}"):
        policy_tree(X, rewards.assign(none=column))
    with pytest.raises(SsitrError, match=f"'male' of X is {message}"):
        policy_tree(X, rewards).predict(X.assign(male=column))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, R: policy_tree(X, R[:-1]), "200 rows and rewards has 199"),
        (lambda X, R: policy_tree(X[:0], R[:0]), "no rows"),
        (lambda X, R: policy_tree(X, R["none"]), "two or more actions"),
        (lambda X, R: policy_tree(X, R.sort_index()), "different orders"),
        (lambda X, R: policy_tree(X[["age", "age"]], R), "more than one column named 'age'"),
        (lambda X, R: policy_tree(X.assign(day=pd.Timestamp(0)), R), "'day' of X is not numeric"),
        (lambda X, R: policy_tree(np.full((200, 2), np.nan), R), "Column 0 of X"),
        (lambda X, R: policy_tree(np.ma.masked_all((200, 2)), R), "Column 0 of X"),
        (lambda X, R: policy_tree(None, R), "2-D array"),
        (lambda X, R: policy_tree([[1, 2], [3]], R), "differ in length"),
        (lambda X, R: policy_tree(X, R).predict(X[["age"]]), "lacks the columns.*'male'"),
        (lambda X, R: policy_tree(X, R, depth=2.5), "depth"),
        (lambda X, R: policy_tree(X, R, depth=-1), "depth"),
        (lambda X, R: policy_tree(X, R, min_leaf=0), "min_leaf"),
        (lambda X, R: policy_tree(X, R, n_jobs=0), "n_jobs"),
        (lambda X, R: policy_tree(X, R, time_limit=np.nan), "time_limit"),
        (lambda X, R: policy_tree(X, R, search="greedy"), "search"),
    ],
)
def test_bad_input_is_refused(problem, call, message):
    with pytest.raises(SsitrError, match=message):
        call(*problem)
