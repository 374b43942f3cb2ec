"""The fields that changed since each earlier format, by the present name of their class.

A new field needs no entry if it has a default or is `Deferred`.
"""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, get_origin

import numpy as np

from ssitr.results.deferred import Deferred
from ssitr.results.groups import member_lists
from ssitr.results.storage.scalars import read_label, write_label
from ssitr.rules.linear.perturbation import adjusted_about


def _adjusted(rule: dict[str, Any]) -> dict[str, Any]:
    estimate = np.array(rule["estimate"]["values"])
    draws = np.reshape(rule["draws"]["values"], rule["draws"]["shape"])
    return {"shape": draws.shape, "values": adjusted_about(estimate, draws).ravel().tolist()}


def _errors(rule: dict[str, Any]) -> dict[str, Any]:
    draws = np.reshape(rule["draws"]["values"], rule["draws"]["shape"])
    errors = draws.std(axis=0, ddof=1).tolist() if len(draws) else ["nan"] * draws.shape[1]
    return {"shape": draws.shape[1:], "values": errors}


def _freedom(values: dict[str, Any]) -> dict[str, Any]:
    shape = values["value"]["shape"]
    return {"shape": shape, "values": [values["freedom"]] * shape[0]}


def _labels(fusion: dict[str, Any]) -> list[Any]:
    arms = [read_label(arm, None) for arm in fusion["arms"]]
    lists = member_lists(arms, np.array(fusion["grouping"]["groups"]["values"]))
    return [write_label(each) for each in lists]


def _observational(effects: dict[str, Any]) -> bool:
    return bool(dict(effects["description"])["Propensity"] != "known")


DERIVED: dict[int, dict[str, dict[str, Callable[[dict[str, Any]], Any]]]] = {
    1: {
        "Fusion": {"labels": _labels},
        "LinearRule": {"adjusted": _adjusted, "errors": _errors},
        "Values": {"freedom": _freedom, "gain_freedom": _freedom},
    },
    2: {"Effects": {"observational": _observational}},
}
"""By format and class, how to get the next format's new or redefined fields from the JSON data."""

_ABSENT = "This result was saved by an earlier ssitr, which did not compute this part. Fit again."


def upgrade(kind: Any, stored: dict[str, Any], version: int) -> dict[str, Any]:
    """Return the JSON data of one dataclass, with the keys of the present format."""
    for old in (old for old in DERIVED if old >= version):
        derived = DERIVED[old].get(kind.__name__, {})
        absent = {
            f.name: {"error": _ABSENT} for f in fields(kind) if get_origin(f.type) is Deferred
        }
        stored = absent | stored | {name: derive(stored) for name, derive in derived.items()}
    return stored
