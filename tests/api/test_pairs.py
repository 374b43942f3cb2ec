"""Every two features give finite reports that survive saving, or are refused by name."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ssitr
from ssitr.results.storage import dumps, loads

TIMES = {"horizon": 1}
FEATURES = {
    "cluster": {"cluster": "site"},
    "weights": {"weights": "w"},
    "unlabeled": {},
    "gaps": {},
    "arms": {},
    "surrogates": {"surrogates": "s"},
    "cost": {"cost": {1: 0.05}},
    "censored": TIMES,
    "available": {"available": {1: "age < 70"}},
    "treated": {"population": "treated"},
    "overlap": {"population": "overlap"},
    "target": {"population": "unlabeled"},
    "cause": TIMES | {"cause": 1},
    "entry": TIMES,
    "harm": {"harm": "bleed"},
    "received": {"received": "took"},
}
NEW = list(FEATURES)[8:]
PAIRS = [
    pair
    for pair in combinations(FEATURES, 2)
    if pair[1] in NEW and not all("population" in FEATURES[each] for each in pair)
]
REFUSED = {
    ("surrogates", "target"): "`surrogates`",
    ("surrogates", "entry"): "surrogates",
    ("surrogates", "harm"): "`surrogates`",
    ("surrogates", "received"): "`surrogates`",
    ("arms", "received"): "two arms",
}


def study(pair, n=500):
    rng = np.random.default_rng(0)
    (x, noise), age = rng.normal(size=(2, n)), rng.uniform(40, 80, n)
    a = (rng.random(n) < expit(x / 2)) & ((age < 70) | ("available" not in pair))
    a = np.where((rng.random(n) < 0.3) & ("arms" in pair), 2, a)
    times = rng.exponential([[4], [1.5], [3]], (3, n)) * [1 + 0 * x, np.exp(a * x), 1 + 0 * x]
    columns = {"x": x, "age": age, "a": a, "y": a * x + noise, "s": a * x + noise / 2 + np.sin(age)}
    columns |= {"t": times.min(axis=0), "status": times.argmin(axis=0)}
    columns |= {"site": rng.integers(40, size=n), "w": rng.uniform(0.5, 2, n)}
    columns |= {"bleed": rng.binomial(1, 0.1 + 0.2 * (a > 0)), "took": a * (rng.random(n) < 0.7)}
    data = pd.DataFrame(columns).assign(entry=rng.uniform(-0.5, 0.5, n).clip(0))
    outcome = "y"
    if {"censored", "cause", "entry"} & set(pair):
        status = "status" if "cause" in pair else "status > 0"
        outcome = f"Surv({'entry, ' * ('entry' in pair)}t, {status})"
    if "entry" in pair:
        data = data.query("entry < t")
    if "gaps" in pair:
        data["x"] = data["x"].mask(data.index % 9 == 0)
    if {"unlabeled", "surrogates", "target"} & set(pair):
        data[["y", "t", "status", "entry"]] = data[["y", "t", "status", "entry"]][
            data.index % 4 > 0
        ]
    return f"{outcome} ~ a | x + age", data


@pytest.mark.filterwarnings("ignore::ssitr.SsitrWarning")
@pytest.mark.parametrize("pair", PAIRS, ids="-".join)
def test_two_features(pair):
    options = FEATURES[pair[0]] | FEATURES[pair[1]] | {"rng": 0, "n_repeats": 1, "n_jobs": 1}
    if "arms" in pair or PAIRS.index(pair) % 2:
        call = ssitr.fit_tree
    else:
        call, options["n_resamples"] = ssitr.fit, 20
    options |= {"max_harm": 0.05} if "harm" in pair else {}
    if pair in REFUSED:
        with pytest.raises(ssitr.SsitrError, match=REFUSED[pair]):
            call(*study(pair), **options)
        return
    rule = call(*study(pair), **options)
    found, text = rule.effects(), rule.summary().as_text()
    tables = [rule.value(), found.average(), found.by("I(age < 55)"), found.importance()]
    for table in [*tables, found.ranking(by="age").curve]:
        assert np.isfinite(table.select_dtypes("number")).all(axis=None)
    assert ("Other causes" in text, "Harm" in text) == ("cause" in pair, "harm" in pair)
    assert found.summary().tables
    if "harm" not in pair:  # Saving would compute the whole trade-off.
        assert loads(dumps(rule)).summary().as_text() == text
