"""An effect that depends on the rule's columns through one index, and a link that may curve."""

from dataclasses import dataclass, replace

import numpy as np

from ssitr.arrays import Floats, Ints
from ssitr.rules.linear.bends import HINGES, N_BENDS, Bends
from ssitr.rules.linear.geometry import perpendicular, unit
from ssitr.runtime.blocks import by_block
from ssitr.runtime.lazy import cached_property

_GRID_POINTS = 256
_NEAR_POINTS = _GRID_POINTS // 5
_TAPER_REACH = 1.5
_DOUBT = 3.0


@dataclass(frozen=True, eq=False)
class Index:
    """The model ``effect = link(u)``, with ``u = direction @ coordinates``, made linear.

    The link is a constant (if the rule has one), u, and the `bends` chosen from the `candidates`.
    The last columns, the link's slope times the coordinates across the direction, are those of a
    Gauss-Newton step. With no bends, the model is linear.

    Attributes
    ----------
    grid : ndarray
        Quantiles of u on the labeled rows, from least to greatest.
    link : ndarray
        The coefficients of u and of the bends.
    noise : float
        The standard error of the mean effect.
    """

    intercept: bool
    direction: Floats
    grid: Floats
    candidates: Bends
    bends: Ints
    link: Floats
    noise: float = 0.0

    @classmethod
    def along(cls, direction: Floats, coordinates: Floats, intercept: bool) -> "Index":
        """Return the straight index in a direction."""
        slopes = np.r_[0, direction[1:]] if intercept else direction
        boundary = -direction[0] * intercept / (np.linalg.norm(slopes) or 1)
        direction = unit(slopes) if slopes.any() else np.eye(len(direction))[-1]
        grid = _grid(direction @ coordinates)
        candidates = Bends.placed(grid, boundary)
        return cls(intercept, direction, grid, candidates, np.empty(0, np.intp), np.ones(1))

    @cached_property
    def across(self) -> Floats:
        """Orthonormal rows that span the slopes orthogonal to the direction."""
        first = int(self.intercept)
        basis = perpendicular(self.direction[first:])
        return np.hstack([np.zeros((len(basis), first)), basis])

    @property
    def size(self) -> int:
        """The number of columns."""
        return len(self.direction) + len(self.bends)

    @property
    def is_bent(self) -> bool:
        """Whether the link is more than a straight line."""
        return len(self.bends) > 0

    def with_bends(self, bends: Ints) -> "Index":
        """Return the index with other bends; those that are new start at zero."""
        link = np.zeros(1 + N_BENDS)
        link[np.r_[0, 1 + self.bends]] = self.link
        return replace(self, bends=bends, link=link[np.r_[0, 1 + bends]])

    def without_hinges(self) -> "Index":
        """Return the index with its other bends only."""
        return self.with_bends(np.setdiff1d(self.bends, HINGES))

    def all_bends(self, coordinates: Floats) -> Floats:
        """Return every candidate bend."""
        u = self.direction @ coordinates
        return by_block(lambda rows: self.candidates(u[rows])[0], len(u))

    def columns(self, coordinates: Floats) -> Floats:
        """Return the constant, u, the bends and the Gauss-Newton columns."""
        u = self.direction @ coordinates
        first = [np.ones_like(u), u][not self.intercept :]
        if not self.is_bent:
            return np.vstack([*first, self.across @ coordinates])
        # Well past the labeled rows' range, the link goes on in a straight line.
        inside = np.clip(u, self.grid[0] - 1, self.grid[-1] + 1)
        bends, slopes = (part[self.bends] for part in self.candidates(inside))
        slope = (self.link[0] + self.link[1:] @ slopes) / self._typical_slope
        return np.vstack(
            [*first, bends + slopes * (u - inside), slope * (self.across @ coordinates)]
        )

    def stepped(self, coefficients: Floats, coordinates: Floats, share: float) -> "Index":
        """Return the index after a `share` of the step that a fit of `columns` gives."""
        _, link, turn = self._split(coefficients)
        step = turn @ self.across / max(abs(self._agreement(link)), 1e-300)
        step *= np.sign(self._agreement(link)) / max(1, 2 * np.linalg.norm(step))
        direction = unit(self.direction + share * step)
        link = self.link + share * (link - self.link)
        return replace(self, direction=direction, grid=_grid(direction @ coordinates), link=link)

    def rule(self, coefficients: Floats) -> Floats:
        """Return the direction of the rule that a fit of `columns` implies."""
        constant, link, turn = self._split(coefficients)
        if not self.is_bent:
            direction: Floats = link[0] * self.direction + turn @ self.across
            direction[0] += constant
            return direction
        effect = constant + link @ self._on_grid[0]
        agreement = self._agreement(link)
        direction = agreement * self.direction + turn @ self.across
        side = 1 if agreement * self._trend >= 0 else -1
        if self.intercept:
            threshold = _steady_threshold(side * self.grid[::side], effect[::side], self.noise)
            direction[0] -= agreement * side * threshold
        return direction if self._trend >= 0 else -direction

    def shortfall(self, coefficients: Floats) -> float:
        """Return the mean effect that `rule` forgoes, because the link changes sign again."""
        constant, link, _ = self._split(coefficients)
        effect, treats = constant + link @ self._on_grid[0], self._margin(coefficients) >= 0
        return float(np.abs(effect) @ (treats != (effect >= 0))) / len(effect)

    def steepness(self, coefficients: Floats) -> float:
        """Return the link's slope near the rule's boundary, as a share of its typical slope."""
        if not self.is_bent:
            return 1.0
        squares = (self._split(coefficients)[1] @ self._on_grid[1]) ** 2 + 1e-300
        near = np.argsort(np.abs(self._margin(coefficients)))[:_NEAR_POINTS]
        return float(np.sqrt(squares[near].mean() / squares.mean()))

    def taper(self, coordinates: Floats) -> Floats:
        """Return weights that keep the few rows at the ends of a bent link from ruling its fit."""
        if not self.is_bent:
            return np.ones(coordinates.shape[1])
        return self._taper(self.direction @ coordinates)

    def _taper(self, u: Floats) -> Floats:
        distance = (u - self.grid.mean()) / (self.grid.std() or 1)
        return np.asarray(1 / (1 + np.square((distance / _TAPER_REACH) ** 2)))

    @cached_property
    def _grid_weights(self) -> Floats:
        """The link is judged where it was fitted, not by its wild ends."""
        weights = self._taper(self.grid)
        return np.asarray(weights / weights.sum())

    def _margin(self, coefficients: Floats) -> Floats:
        """Return the index of `rule` at each point of the grid."""
        rule = self.rule(coefficients)
        return np.asarray((rule @ self.direction) * self.grid + rule[0] * self.intercept)

    def _split(self, coefficients: Floats) -> tuple[float, Floats, Floats]:
        first, last = int(self.intercept), self.intercept + 1 + len(self.bends)
        return coefficients[0] * first, coefficients[first:last], coefficients[last : self.size]

    @cached_property
    def _on_grid(self) -> tuple[Floats, Floats]:
        bends, slopes = (part[self.bends] for part in self.candidates(self.grid))
        return np.vstack([self.grid, bends]), np.vstack([np.ones_like(self.grid), slopes])

    @cached_property
    def _typical_slope(self) -> float:
        return float(np.sqrt(self._grid_weights @ (self.link @ self._on_grid[1]) ** 2)) or 1.0

    @cached_property
    def _slope_moments(self) -> Floats:
        slopes = self._on_grid[1]
        return np.asarray(
            slopes @ (self._grid_weights * (self.link @ slopes)) / self._typical_slope
        )

    def _agreement(self, link: Floats) -> float:
        """Regress another link's slope on this one's, which has mean square 1 in `columns`."""
        return float(link @ self._slope_moments)

    @cached_property
    def _trend(self) -> float:
        return float(self.link @ self._on_grid[0] @ (self._grid_weights * self.grid))


def _grid(u: Floats) -> Floats:
    ranks: Ints = np.linspace(0, len(u) - 1, _GRID_POINTS).round().astype(np.intp)
    return np.sort(u)[ranks]


def _steady_threshold(grid: Floats, effect: Floats, noise: float) -> float:
    """Return the middle of the stretch in which noise leaves the effect's sign in doubt.

    For a steep link that is its root. The root of a flat one jumps from end to end of the stretch.
    """
    low, high = (_threshold(grid, effect + side * _DOUBT * noise) for side in (1, -1))
    return (low + high) / 2 if grid[0] <= low <= high <= grid[-1] else _threshold(grid, effect)


def _threshold(grid: Floats, effect: Floats) -> float:
    """Return the point above which the total effect is greatest."""
    first = int(np.concatenate([[0], effect.cumsum()]).argmin())
    if first in (0, len(grid)):
        reach = grid[-1] - grid[0]
        return float(grid[0] - reach if first == 0 else grid[-1] + reach)
    below, above = effect[first - 1], effect[first]
    return float(grid[first] - (grid[first] - grid[first - 1]) * above / (above - below))
