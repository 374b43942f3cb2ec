"""The terms of the built-in regression: products of two functions of its basis."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ssitr.arrays import Bools, Ints

MAIN, EFFECT = range(2)


class Kind(IntEnum):
    """The kinds of term. Each, in the main part and in the effects, is one block of the prior."""

    CONSTANT = 0
    LINE = 1
    GAP = 2
    PROGNOSIS = 3
    CURVE = 4
    STEP = 5
    INDEX = 6
    LEADING_PRODUCT = 7
    PRODUCT = 8


class Terms(NamedTuple):
    """Each term's two functions, of which 0 is the constant, its part and its `Kind`."""

    first: Ints
    second: Ints
    part: Ints
    kind: Ints

    @classmethod
    def of(cls, first: Ints, second: Ints | int, part: int, kind: Kind) -> "Terms":
        """Return terms of one part and kind."""
        zeros = np.zeros(len(first), np.intp)
        return cls(first, zeros + second, zeros + part, zeros + kind)

    @classmethod
    def joined(cls, *several: "Terms") -> "Terms":
        """Return all of the terms, in order."""
        return cls(*map(np.concatenate, zip(*several, strict=True)))

    def take(self, which: Ints | Bools) -> "Terms":
        """Return some of the terms."""
        return Terms(*(each[which] for each in self))

    def functions(self) -> tuple[Ints, Ints, Ints]:
        """Return the functions that are used, and the place among them of each term's two."""
        used, place = np.unique(np.append(self.first, self.second), return_inverse=True)
        return used, place[: len(self.first)], place[len(self.first) :]

    @property
    def block(self) -> Ints:
        """Each term's block."""
        return self.kind + len(Kind) * self.part

    @property
    def keys(self) -> Ints:
        """A number that tells each term from all others."""
        low, high = np.minimum(self.first, self.second), np.maximum(self.first, self.second)
        return np.asarray((low << 32) + 2 * high + self.part)
