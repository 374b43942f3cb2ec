"""Coordinates for linear rules that do not depend on the units or origins of the columns."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular

from ssitr.arrays import Floats
from ssitr.models.features import Features


def unit(vector: Floats) -> Floats:
    """Scale to unit norm along the last axis."""
    return np.asarray(vector / np.sqrt((vector * vector).sum(axis=-1, keepdims=True)))


def unit_direction(direction: Floats) -> Floats:
    """Scale to unit norm; no direction at all becomes the intercept that treats nobody."""
    length = np.sqrt(direction @ direction)
    return np.asarray(direction / length if length > 0 else -np.eye(len(direction))[0])


def rotated(direction: Floats, start: Floats, end: Floats) -> Floats:
    """Apply the least rotation that takes the unit vector `start` to `end`, by two reflections."""
    for mirror in (start, unit_direction(start + end)):
        direction = direction - 2 * (direction @ mirror) * mirror
    return direction


def perpendicular(direction: Floats) -> Floats:
    """Return orthonormal rows that span all directions at right angles to this one."""
    return np.asarray(np.linalg.svd(direction[None])[2][1:])


@dataclass(frozen=True, eq=False)
class Geometry:
    """Axes along which the rule's columns are orthonormal on the labeled rows.

    A *direction* is a rule in these coordinates. At unit norm, its index has mean square 1. With
    an intercept, the first axis is the constant and the others are centred.

    Attributes
    ----------
    to_params : ndarray of shape (p, p)
        ``to_params @ direction`` are the coefficients of the rule's columns.
    axes : ndarray of shape (p, features)
        ``axes @ features`` are the rows' coordinates.
    """

    to_params: Floats
    axes: Floats

    @classmethod
    def of(cls, features: Features) -> "Geometry":
        """Orthonormalise by QR; a made-up row for each column keeps a fold from being singular."""
        sample, n_rule = features.sample, features.n_rule
        scale = np.where(np.isfinite(features.scale), features.scale, 0)[:n_rule]
        columns = np.zeros((n_rule, len(features.labeled)))
        columns[:, 0], columns[:, 1 : 1 + n_rule] = features.center[:n_rule], np.diag(scale)
        guard = np.diag(np.where(scale > 0, scale, 1))
        if sample.intercept:
            columns = np.vstack([np.eye(1, columns.shape[1]), columns])
            guard = np.pad(guard, ((0, 0), (1, 0)))
        stacked = np.vstack([sample.rule[: sample.n_labeled], guard])
        triangle = qr(stacked / np.sqrt(sample.n_labeled), mode="raw")[1]
        triangle *= np.sign(triangle.diagonal())[:, None]
        to_params = np.ascontiguousarray(solve_triangular(triangle, np.eye(len(triangle))))
        return cls(to_params, to_params.T @ columns)

    def params(self, directions: Floats) -> Floats:
        """Return the unit-norm coefficients of a direction, or of each row of directions."""
        return unit(directions @ self.to_params.T)

    def direction(self, params: Floats) -> Floats:
        """Return the unit-norm direction of some coefficients."""
        return unit(solve_triangular(self.to_params, params))
