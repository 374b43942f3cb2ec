"""Fields that hold objects: records, the parts computed on first use, and a rule's columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from ssitr.design.matrix.spec import RuleSpec
from ssitr.errors import SsitrError
from ssitr.results.base import Deferred
from ssitr.results.storage.fields import DamageError, Field, Sizes, fix_size, require, typed


class NotComputedError(SsitrError):
    """A loaded result was asked for a part that its snapshot left out."""


@dataclass(frozen=True)
class Record:
    """A dataclass, written as an object with exactly the keys of `fields`.

    Attributes
    ----------
    kind : type
    fields : mapping
    unsaved : tuple of str
        The attributes that describe single patients. They are None once loaded.
    check : callable, optional
        Given what was read and the named sizes, it requires what no one field can.
    prepare : callable
        Returns the object as it is to be written.
    """

    kind: type
    fields: Mapping[str, "Field | Record"]
    unsaved: tuple[str, ...] = ()
    check: Callable[[Any, Sizes], None] | None = None
    prepare: Callable[[Any], Any] = lambda value: value

    def write(self, value: Any) -> dict[str, Any]:
        """Return the JSON data."""
        value = self.prepare(value)
        return {key: field.write(getattr(value, key)) for key, field in self.fields.items()}

    def read(self, stored: Any, sizes: Sizes) -> Any:
        """Check JSON data, and return the object."""
        for key in sorted(typed(stored, dict).keys() ^ self.fields.keys()):
            raise DamageError(f"{'has the unknown' if key in stored else 'lacks the'} key {key!r}")
        parts: dict[str, Any] = dict.fromkeys(self.unsaved)
        for key, field in self.fields.items():
            try:
                parts[key] = field.read(stored[key], sizes)
            except DamageError as damage:
                damage.path = (key, *damage.path)
                raise
        value = self.kind(**parts)
        if self.check is not None:
            self.check(value, sizes)
        return value

    @property
    def field(self) -> Field:
        """The record, for use inside another field."""
        return Field(self.write, self.read)

    def with_own_sizes(self) -> Field:
        """Return the record as a field whose named sizes are apart from those around it."""
        return Field(self.write, lambda stored, _: self.read(stored, {}))


def deferred(part: Field | Record) -> Field:
    """A part computed on first use: its "value", the "error" that it gave, or null if left out."""

    def write(value: Deferred[Any]) -> dict[str, Any] | None:
        try:
            computed = value()
        except NotComputedError:
            return None
        except SsitrError as error:
            return {"error": str(error)}
        return {"value": part.write(computed)}

    def read(stored: Any, sizes: Sizes) -> Deferred[Any]:
        if stored is None:
            return LEFT_OUT
        require(list(typed(stored, dict)) in (["value"], ["error"]), "has no value and no error")
        if "error" in stored:
            return Deferred(partial(_refuse, SsitrError, typed(stored["error"], str)))
        return Deferred.of(part.read(stored["value"], sizes))

    return Field(write, read)


def spec(size: str) -> Field:
    """The recipe for a rule's columns, whose number is the named size."""

    def read(stored: Any, sizes: Sizes) -> RuleSpec:
        recipe = RuleSpec.from_dict(typed(stored, dict))
        fix_size(sizes, size, len(recipe.columns))
        return recipe

    return Field(RuleSpec.to_dict, read)


def _refuse(error: type[SsitrError], message: str) -> NoReturn:
    raise error(message)


LEFT_OUT: Deferred[Any] = Deferred(
    partial(
        _refuse,
        NotComputedError,
        "This part of the result was not computed before the result was stored, and needs the "
        "patients' rows. Fit again, and use `save`, which computes every part.",
    )
)
