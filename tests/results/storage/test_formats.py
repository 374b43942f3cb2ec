"""Files that releases wrote, which never change. `freeze` adds those of a new format."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ssitr import SsitrError
from ssitr.arrays import PER_PATIENT, Floats
from ssitr.results.deferred import Deferred
from ssitr.results.storage import NotComputedError, Savable, document, dumps, load, loads, migration

HERE = Path(__file__).parent
FILES = sorted(path for path in HERE.glob("format_*/*.json") if path.stem != "expected")
EXPECTED = sorted(HERE.glob("format_*/expected/*.json"))
NEW = {"age": [30, 47, 47, 70], "site": ["north", "north", "south", "south"], "cost $ in_$": 1.0}
REPORTING = ("effects", "ranking", "sensitivity")
REPORTS = ("value", "conf_int", "leaves", "stability", "average", "curve", "table")


def answers(result):
    """Return a result's predictions, and the numbers of each report that it can give."""
    found = {}
    if hasattr(result, "predict"):
        predicted = result.predict(pd.DataFrame(NEW))
        if predicted.ndim == 1:
            found["predict"] = predicted.tolist()
        else:
            found["effects"] = {"rows": predicted.to_numpy().tolist()}
    for name in REPORTS:
        try:
            table = getattr(result, name, None)
            table = table() if callable(table) else table
        except SsitrError:
            continue
        if isinstance(table, pd.DataFrame) and not table.empty:
            found[name] = table.select_dtypes("number").rename(columns=str).to_dict("list")
    return found


def freeze(results, folder):
    """Write results, given by name, and their answers; call it once as a format is released."""
    (folder / "expected").mkdir(parents=True)
    for name, result in results.items():
        result.save(folder / f"{name}.json")
        (folder / "expected" / f"{name}.json").write_text(json.dumps(answers(result)) + "\n")


def check_answers(path):
    expected = json.loads(path.read_text())
    found = answers(load(path.parents[1] / path.name))
    assert repr(found.get("predict")) == repr(expected.pop("predict", None))
    for report, columns in expected.items():
        for name, values in columns.items():
            np.testing.assert_allclose(found[report][name], values, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("path", EXPECTED, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
def test_a_file_answers_as_it_did_in_its_release(path):
    check_answers(path)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parts[-2]}-{path.stem}")
def test_a_file_is_summarised_and_saved_again(path):
    result = load(path)
    again = loads(dumps(result))
    assert dumps(again) == dumps(result)
    if "snapshot" in path.stem:
        with pytest.raises(NotComputedError):
            again.value()
    elif path.stem not in REPORTING:
        assert "age" in str(again.summary() if hasattr(again, "summary") else again)


def test_what_is_frozen_is_checked(results, tmp_path):
    freeze(results, tmp_path)
    for name in results:
        check_answers(tmp_path / "expected" / f"{name}.json")


@pytest.fixture
def new_result(monkeypatch):
    """A class that storage has never seen, and forgets afterwards."""

    @dataclass(frozen=True)
    class NewResult(Savable):
        estimate: Floats
        freedom: float
        curve: Deferred[Floats]
        horizon: float | None = None
        scores: Floats | None = field(default=None, metadata=PER_PATIENT)

    monkeypatch.setitem(document.KINDS, "new_result", document.KINDS.pop("new_result"))
    return NewResult


def test_a_new_result_needs_only_its_annotations(new_result):
    text = dumps(new_result(np.eye(2), np.inf, Deferred(lambda: np.ones(3)), 5.0, np.arange(9.0)))
    loaded = loads(text)
    assert (loaded.estimate.tolist(), loaded.curve().tolist()) == ([[1, 0], [0, 1]], [1, 1, 1])
    assert (loaded.freedom, loaded.horizon, loaded.scores) == (np.inf, 5.0, None)
    assert "scores" not in text


def test_format_1_is_read_through_the_changes_since(new_result, monkeypatch):
    derived = {"freedom": lambda old: old["freedom"] - 1}
    monkeypatch.setitem(migration.DERIVED[1], "NewResult", derived)
    stored = {"estimate": {"shape": [1], "values": [0.5]}, "freedom": 8}
    header = {"format": "ssitr", "kind": "new_result", "sha256": document.checksum(stored)}
    loaded = loads(json.dumps(header | {"version": 1, "result": stored}))
    assert (loaded.estimate.tolist(), loaded.freedom, loaded.horizon) == ([0.5], 7, None)
    with pytest.raises(SsitrError, match="earlier ssitr"):
        loaded.curve()
    with pytest.raises(SsitrError, match="damaged"):
        loads(json.dumps(header | {"version": document.VERSION, "result": stored}))
