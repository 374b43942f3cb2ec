"""What varies between random designs, and how often."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ssitr.datasets.outcomes import OUTCOMES
from ssitr.datasets.studies import STUDIES
from ssitr.errors import SsitrError
from ssitr.options import one_of, whole_number


@dataclass(frozen=True)
class Traits:
    """The settings of a random design.

    Attributes
    ----------
    n, p : int
        The labeled rows, from 150 to 5,000, and the covariates, from 2 to 40.
    pool : float
        The unlabeled rows, as a multiple of `n` from 0 to 20.
    correlation : float
        Of neighbouring covariates, before they are skewed or cut into flags.
    baseline : {"linear", "curved", "stepped", "products"}
    form : {"linear", "bent", "kinked", "stepped", "products"}
        Of the effect, on the scale of the outcome's link.
    size : {"none", "constant", "weak", "strong"}
        A constant effect is so in the outcome's units; with censoring, as a hazard ratio. For a
        normal outcome, the effect's SD over the noise's is 0.15 to 0.35, or 0.6 to 1.2.
    outcome : {"normal", "heavy-tailed", "heteroscedastic", "binary", "rare", "count", "cost"}
    allocation : float
        The share treated. It is raised, if drawn, until about 25 labeled rows are expected in
        each arm, or 150 for a rare outcome.
    confounding : {"none", "linear", "curved", "corner"}
        With none, the propensity is known.
    labeling : {"at random", "dependent"}
        Dependent labeling follows the covariates, the arm and any surrogate.
    clusters, weights : bool
        Whether sites share covariates and noise, and whether rows are sampled unequally.
    censoring : {None, "rmst", "survival"}
        The estimand of a survival time, which then replaces `outcome`.
    tied : bool
        Whether censored times are whole numbers.
    missing : {None, "at random", "own value"}
        How covariates go missing. Treatment, labeling and censoring follow what is recorded.
    surrogate : float or None
        The correlation of a surrogate with the outcome.
    study : str or None
        A kind of trial, cohort or sample, from `studies.STUDIES`. It takes the place of
        `allocation`, `confounding`, `clusters` and `weights`.
    arms : int
        More than two make a simple trial, unless a `study` is given.
    """

    n: int
    p: int
    pool: float
    correlation: float
    baseline: str
    form: str
    size: str
    outcome: str
    allocation: float
    confounding: str
    labeling: str
    clusters: bool
    weights: bool
    censoring: str | None
    tied: bool
    missing: str | None
    surrogate: float | None
    study: str | None = None
    arms: int = 2


FEATURES = ("censoring", "missing", "surrogate")
_CHOICES: dict[str, list[Any]] = {
    "n": np.geomspace(150, 5000, 30).round(-1).astype(int).tolist(),
    "p": np.geomspace(2, 40, 30).round().astype(int).tolist(),
    "pool": [0, 0, 0, 0.25, 1, 2, 5, 10, 20],
    "correlation": [0, 0.3, 0.6],
    "baseline": ["linear", "curved", "stepped", "products"],
    "form": ["linear", "bent", "kinked", "stepped", "products"],
    "size": ["none", "constant", *["weak", "strong"] * 3],
    "outcome": ["normal", *OUTCOMES],
    "allocation": [0.5, 0.5, 0.5, 0.67, 0.33, 0.2, 0.1, 0.05],
    "confounding": ["none", "none", "none", "linear", "curved", "corner"],
    "labeling": ["at random", "dependent"],
    "clusters": [False, False, False, True],
    "weights": [False, False, False, True],
    "censoring": ["rmst", "survival"],
    "tied": [False, True],
    "missing": ["at random", "own value"],
    "surrogate": [0.0, 0.5, 0.7, 0.9],
}


def draw_traits(rng: np.random.Generator, given: dict[str, Any]) -> Traits:
    """Draw every trait that is not `given`, and every feature that is given as True."""
    drawn = {name: choices[rng.integers(len(choices))] for name, choices in _CHOICES.items()}
    fewest = 150 if given.get("outcome", drawn["outcome"]) == "rare" else 25
    drawn["n"] = given.get("n", max(drawn["n"], 3 * fewest))
    drawn["allocation"] = max(drawn["allocation"], min(round(fewest / drawn["n"], 2), 0.5))
    drawn |= {"study": None, "arms": 2}
    for name, value in (dict.fromkeys(FEATURES) | given).items():
        if name not in drawn:
            raise SsitrError(f"There is no trait {name!r}. Choose from {', '.join(drawn)}.")
        if name in FEATURES and (value is None or isinstance(value, bool)):
            drawn[name] = drawn[name] if value else None
        elif isinstance(drawn[name], str) and value not in _CHOICES[name]:
            choices = ", ".join(dict.fromkeys(_CHOICES[name]))
            raise SsitrError(f"`{name}` is {value!r}. Choose from {choices}.")
        else:
            drawn[name] = value
    return Traits(**drawn | _layout(rng, drawn["study"], drawn["arms"]))


def _layout(rng: np.random.Generator, study: Any, arms: Any) -> dict[str, Any]:
    arms = whole_number(arms, "arms", 2, 16)
    if study is True:
        study = list(STUDIES)[rng.integers(len(STUDIES))]
    if not study and arms == 2:
        return {"study": None}
    study = one_of(study or "simple", "study", STUDIES)
    replaced = {"confounding": "none", "clusters": False, "weights": False}
    return replaced | {"study": study, "arms": max(arms, STUDIES[study].least_arms)}
