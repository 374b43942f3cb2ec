"""Intervals of a rule from format 2, whose limits stopped at the estimate and at -1 and 1."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from ssitr import SsitrError
from ssitr.results.storage import document, loads

SAVED = json.loads((Path(__file__).parent / "format_2" / "linear_rule.json").read_text())


@pytest.fixture(scope="module")
def adjusted():
    shape = SAVED["result"]["adjusted"]["shape"]
    return np.random.default_rng(0).normal(np.linspace(-0.8, 0.8, shape[1]), 0.3, shape)


@pytest.fixture(scope="module")
def rule(adjusted):
    array = {"shape": adjusted.shape, "values": adjusted.ravel().tolist()}
    stored = SAVED["result"] | {"adjusted": array}
    return loads(json.dumps(SAVED | {"result": stored, "sha256": document.checksum(stored)}))


@pytest.mark.parametrize("alpha", [1e-6, 0.01, 0.05, 0.2, 0.5, 0.9])
def test_the_limits_are_those_of_the_saved_resamples(rule, adjusted, alpha):
    deviates = stats.norm.ppf(np.arange(1, len(adjusted) + 1) / (len(adjusted) + 1))
    reach = stats.t.ppf([alpha / 2, 1 - alpha / 2], rule.freedom) * np.sqrt(1 + 1 / rule.freedom)
    beyond = reach - reach.clip(deviates[0], deviates[-1])
    lower, upper = np.transpose(
        [np.interp(reach, deviates, np.sort(q)) + beyond * q.std(ddof=1) for q in adjusted.T]
    )
    expected = np.column_stack([lower.clip(-1, rule.estimate), upper.clip(rule.estimate, 1)])
    assert rule.conf_int(alpha).values == pytest.approx(expected, abs=1e-9)
    assert np.array_equal(expected.prod(axis=1) > 0, rule.pvalues < alpha)


def test_the_norm_is_raw_and_there_is_no_projection(rule):
    assert rule.norm == "raw"
    assert rule.rescale(3 * rule.params).values == pytest.approx(rule.params)
    with pytest.raises(SsitrError, match="earlier ssitr"):
        rule.projection()
