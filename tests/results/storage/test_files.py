import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ssitr
from ssitr import SsitrError
from ssitr.results.storage import dumps, load

FORMAT_1 = Path(__file__).parent / "format_1"


@pytest.mark.parametrize("kind", ["linear_rule", "fusion", "tree_rule", "policy_tree"])
def test_files_of_format_1_open(kind):
    expected = json.loads((FORMAT_1 / "expected.json").read_text())
    result = load(FORMAT_1 / f"{kind}.json")
    assert result.predict(pd.DataFrame(expected["new"])).tolist() == expected["predictions"][kind]
    assert "age" in str(result if kind == "policy_tree" else result.summary())
    if kind in expected["values"]:
        np.testing.assert_array_equal(result.value()[["value", "se"]], expected["values"][kind])


def test_every_result_saves_over_the_last(results, tmp_path):
    for result in results.values():
        result.save(str(tmp_path / "rule.json"))
        assert dumps(load(tmp_path / "rule.json")) == dumps(result)
    assert os.listdir(tmp_path) == ["rule.json"]


def test_a_failed_save_leaves_the_old_file(results, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "rule.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SsitrError, match="No space left"):
        results["policy_tree"].save(path)
    assert path.read_text() == "old"
    assert os.listdir(tmp_path) == ["rule.json"]


def test_saving_keeps_a_link_and_the_permissions(results, tmp_path):
    target, link = tmp_path / "rule.json", tmp_path / "link.json"
    target.touch(0o600)
    link.symlink_to(target)
    results["policy_tree"].save(link)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert load(target).n_leaves == 2


def test_bad_paths_are_named(results, tmp_path):
    tree = results["policy_tree"]
    for call, path, message in [
        (tree.save, tmp_path / "absent" / "rule.json", "folder that exists"),
        (tree.save, tmp_path, "not a file"),
        (tree.save, 3, "`path` is a int"),
        (load, tmp_path / "absent.json", "Cannot read"),
        (load, __file__, "test_files.py.*not JSON"),
    ]:
        with pytest.raises(SsitrError, match=message):
            call(path)


def test_an_undocumented_transform_is_refused_with_the_remedy(tmp_path):
    data = ssitr.datasets.two_arm("K").sample(80, 0, rng=0)
    rule = ssitr.fit("y ~ a | np.arcsinh(x1)", data, n_resamples=0, rng=0, n_jobs=1)
    with pytest.raises(SsitrError, match="Compute the term as a column"):
        rule.save(tmp_path / "rule.json")
    assert not os.listdir(tmp_path)
