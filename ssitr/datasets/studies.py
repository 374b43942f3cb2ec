"""How trials and cohorts lay their patients out, and assign them to arms."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from ssitr.arrays import Floats, Ints


class Setting(NamedTuple):
    """What a layout is drawn from: covariates, an index of `prognosis`, and counts."""

    rng: np.random.Generator
    x: Floats
    prognosis: Floats
    n_arms: int
    n_sites: int

    def sites(self, count: int | None = None) -> tuple[Ints, Floats]:
        """Return each row's site, of unequal sizes, and that site's standard normal level."""
        count = count or self.n_sites
        site = self.rng.choice(count, len(self.x), p=self.rng.dirichlet(np.full(count, 8)))
        return site, self.rng.normal(size=count)[site]

    def chances(self, score: Floats | float = 0.0) -> Floats:
        """Return propensities under which the last arm's log odds against the first are `score`."""
        scores = np.outer(np.zeros(len(self.x)) + score, np.linspace(0, 1, self.n_arms))
        return np.asarray(softmax(scores, axis=1))


@dataclass(frozen=True, eq=False)
class Layout:
    """The rows of one study.

    Attributes
    ----------
    chances : ndarray of shape (rows, arms)
    columns : dict
        What is recorded of the design.
    level : ndarray of shape (rows,), or float
        What the design adds to the baseline.
    unit, block : ndarray of shape (rows,), or None
        Codes of what is assigned as one, and of the blocks in which the arms are balanced.
    """

    chances: Floats
    columns: dict[str, Any] = field(default_factory=dict)
    level: Floats | float = 0.0
    unit: Ints | None = None
    block: Ints | None = None

    def assign(self, rng: np.random.Generator) -> Ints:
        """Draw the arms; within a block, by systematic sampling in a random order."""
        unit = np.arange(len(self.chances)) if self.unit is None else self.unit
        _, first, unit = np.unique(unit, return_index=True, return_inverse=True)
        block = np.arange(len(first)) if self.block is None else self.block[first]
        order, sizes = np.lexsort((rng.random(len(first)), block)), np.bincount(block)
        rank = np.argsort(order) - (sizes.cumsum() - sizes)[block]
        uniform = (rank + rng.random(len(sizes))[block]) / sizes[block]
        return np.asarray((uniform[unit, None] > self.chances.cumsum(axis=1)[:, :-1]).sum(axis=1))


def _simple(setting: Setting) -> Layout:
    return Layout(setting.chances())


def _blocked(setting: Setting) -> Layout:
    order = np.arange(len(setting.x))
    return Layout(setting.chances(), block=order // (2 * setting.n_arms))


def _stratified(setting: Setting) -> Layout:
    stratum = np.digitize(setting.x[:, 0], [-0.5, 0.5])
    return Layout(setting.chances(np.log(2) * (stratum == 2)), {"stratum": stratum}, block=stratum)


def _multicentre(setting: Setting) -> Layout:
    site, level = setting.sites()
    return Layout(setting.chances(), {"site": site}, 0.7 * level, block=site)


def _cluster(setting: Setting) -> Layout:
    site, level = setting.sites(setting.n_sites * setting.n_arms // 2)
    size = setting.rng.normal(size=site.max() + 1)[site]
    columns = {"site": site, "size": size}
    return Layout(setting.chances(), columns, 0.3 * level + 0.3 * size, site, 0 * site)


def _pair_matched(setting: Setting) -> Layout:
    (pair, level), rng = setting.sites(2 * setting.n_sites // 3), setting.rng
    village = pair * setting.n_arms + rng.integers(setting.n_arms, size=len(pair))
    size, own = rng.normal(size=(2, village.max() + 1))[:, village]
    level = 0.5 * level + 0.3 * size + 0.2 * own
    return Layout(setting.chances(), {"site": pair, "size": size}, level, village, pair)


def _platform(setting: Setting) -> Layout:
    period, chances = setting.rng.integers(1, 4, len(setting.x)), setting.chances()
    chances[period == 1, -1] = 0
    return Layout(
        chances / chances.sum(axis=1, keepdims=True), {"period": period}, 0.4 * period - 0.8
    )


def _site_effects(setting: Setting) -> Layout:
    site, level = setting.sites()
    return Layout(
        setting.chances(0.8 * level + 0.5 * setting.prognosis), {"site": site}, 0.8 * level
    )


def _contraindication(setting: Setting) -> Layout:
    chances = setting.chances(0.5 * setting.prognosis)
    chances[setting.x[:, 0] > 0.5, -1] = 0
    return Layout(chances / chances.sum(axis=1, keepdims=True))


def _staggered(setting: Setting) -> Layout:
    entry = setting.rng.random(len(setting.x))
    return Layout(
        setting.chances(2 * entry - 1 + 0.5 * setting.prognosis), {"entry": entry}, entry - 0.5
    )


def _cohort(setting: Setting) -> Layout:
    return Layout(setting.chances(0.8 * setting.prognosis))


class Scheme(NamedTuple):
    """A study's `layout`, its analyst's `adjust` and `cluster`, and whether chances are known."""

    layout: Callable[[Setting], Layout]
    adjust: str | None = None
    cluster: str | None = None
    randomised: bool = True
    least_arms: int = 2


STUDIES = {
    "simple": Scheme(_simple),
    "blocked": Scheme(_blocked),
    "stratified": Scheme(_stratified, "C(stratum)"),
    "multicentre": Scheme(_multicentre, "C(site)", "site"),
    "cluster": Scheme(_cluster, "size", "site"),
    "pair-matched": Scheme(_pair_matched, "size", "site"),
    "factorial": Scheme(_blocked, least_arms=4),
    "platform": Scheme(_platform, "C(period)", least_arms=3),
    "site effects": Scheme(_site_effects, "C(site)", "site", randomised=False),
    "contraindication": Scheme(_contraindication, randomised=False),
    "staggered entry": Scheme(_staggered, "entry", randomised=False),
    "confounder gaps": Scheme(_cohort, randomised=False),
    "case-control": Scheme(_cohort, randomised=False),
    "survey": Scheme(_cohort, randomised=False),
}
