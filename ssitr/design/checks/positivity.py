"""Ranges of a covariate in which an arm was never given, so that nothing shows its effect."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ssitr.arrays import Bools, Floats, Ints
from ssitr.design.checks.chance import is_rare
from ssitr.design.frames.levels import Level
from ssitr.design.matrix.gaps import HIGH, LOW, parts_only_gaps, split_variable
from ssitr.design.matrix.spec import RuleSpec
from ssitr.design.sample import Sample
from ssitr.errors import counted

SMALL_PART = 1 / 4
"""An arm may be this much rarer in a range than it is overall, and still count as possible."""

EXCEPTION = ", except where an arm was never given (see Rows)"


@dataclass(frozen=True)
class Exclusion:
    """An `arm` that no row had where a `column` is `above` a `limit`, or else below it.

    Such rows most often had the arm `instead`.
    """

    column: int
    above: bool
    limit: float
    arm: int
    instead: int

    def holds(self, values: Floats) -> Bools:
        """Mark the values of the column that lie in the range."""
        return values > self.limit if self.above else values < self.limit


@dataclass(frozen=True, eq=False)
class Positivity:
    """The exclusions of an analysis, whose columns are those of `spec`."""

    spec: RuleSpec
    exclusions: tuple[Exclusion, ...]

    def read(self, new: Any) -> dict[int, Floats]:
        """Return a frame's columns that the exclusions are about, by position."""
        used = sorted({each.column for each in self.exclusions})
        return dict(zip(used, self.spec.only(used).matrix(new)[0].T, strict=True))

    def possible(self, columns: Mapping[int, Floats] | Floats, n_arms: int) -> Bools:
        """Mark, with shape (rows, arms), the arms that no exclusion holds for."""
        held = np.transpose([each.holds(columns[each.column]) for each in self.exclusions])
        return np.asarray(~(held @ np.eye(n_arms, dtype=bool)[[e.arm for e in self.exclusions]]))

    def overruled(
        self,
        columns: Mapping[int, Floats] | Floats,
        choice: Ints,
        groups: Sequence[int] | Ints = (0, 1),
    ) -> Ints:
        """Replace each choice, of a group of arms, that rows with these `columns` never had.

        The choice is -1 where an unforeseen gap leaves that unknown.
        """
        for each in self.exclusions:
            if list(groups).count(groups[each.arm]) == 1:
                values, chosen = columns[each.column], choice == groups[each.arm]
                choice = np.where(chosen & each.holds(values), groups[each.instead], choice)
                choice = np.where(chosen & np.isnan(values), -1, choice)
        return choice

    def ranges(self, arms: Sequence[Level]) -> str:
        """Say where arms were never given."""
        return ", and those ".join(
            f"with {self._range(each)}, of which none had the arm {arms[each.arm]}"
            for each in self.exclusions
        )

    def describe(self, arms: Sequence[Level]) -> str:
        """Say where arms are not recommended."""
        return " ".join(
            f"Where {self._range(each)}, no row had the arm {arms[each.arm]}, so "
            f"{arms[each.instead]} is recommended in its place."
            for each in self.exclusions
        )

    def note(self, arms: Sequence[Level], n_supported: int) -> str:
        """Say that, and for whom the estimates hold."""
        return (
            f"{self.describe(arms)} A patient's effect there is extrapolated, and its interval "
            f"excludes nothing. Values and effects are those of the other "
            f"{counted(n_supported, 'row')}."
        )

    def _range(self, each: Exclusion) -> str:
        name = self.spec.columns[each.column]
        variable = split_variable(name)
        if parts_only_gaps(name, each.limit):
            return f"{variable} is recorded"
        gaps = " (or missing)" * name.endswith(HIGH if each.above else LOW)
        return f"{variable} {'<>'[each.above]} {each.limit:g}{gaps}"


def find_exclusions(x: Floats, sample: Sample, spec: RuleSpec) -> Positivity | None:
    """Return the ends of the columns `x` that hold too many rows to lack an arm by chance."""
    if sample.propensity is not None:
        return None
    found, labeled = [], x[: sample.n_labeled]
    explained = np.zeros((sample.n_arms, len(labeled)), bool)
    for _, each in sorted(_candidates(labeled, sample), key=lambda pair: pair[0]):
        rows = each.holds(labeled[:, each.column])
        if _is_unlikely(sample, rows & ~explained[each.arm], each.arm, x.shape[1]):
            found.append(each)
            explained[each.arm] |= rows
    return Positivity(spec, tuple(found)) if found else None


def _candidates(x: Floats, sample: Sample) -> Iterator[tuple[int, Exclusion]]:
    """Yield each unlikely end, after a key that puts those with the most rows first."""
    arm = sample.arm[: len(x)]
    for code in range(sample.n_arms):
        own = x[arm == code]
        for above, limits in ((False, own.min(axis=0)), (True, own.max(axis=0))):
            beyond = x > limits if above else x < limits
            for column in np.flatnonzero(beyond.any(axis=0)).tolist():
                rows = beyond[:, column]
                if _is_unlikely(sample, rows, code, x.shape[1]):
                    instead = int(np.bincount(arm[rows]).argmax())
                    yield (
                        -rows.sum(),
                        Exclusion(column, above, float(limits[column]), code, instead),
                    )


def _is_unlikely(sample: Sample, rows: Bools, arm: int, n_columns: int) -> bool:
    """Say whether so many units would lack the arm even at a small part of its usual share."""
    n = sample.n_labeled
    units = rows.sum() if sample.cluster is None else len(np.unique(sample.cluster[:n][rows]))
    share = SMALL_PART * float(np.mean(sample.arm[:n] == arm))
    return is_rare(units * np.log1p(-share), 2 * n_columns * sample.n_arms)
