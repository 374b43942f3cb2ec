"""The parts of a result that are computed on first use."""

from collections.abc import Callable
from typing import Generic, TypeVar, cast

Part = TypeVar("Part")


class Deferred(Generic[Part]):
    """A costly part of a result, computed once, when it is first called for.

    `compute` must pickle, as a `functools.partial` of a module's function does.

    Examples
    --------
    >>> Deferred(list)(), Deferred.of(3)()
    ([], 3)
    """

    def __init__(self, compute: Callable[[], Part] | None, part: Part | None = None) -> None:
        self._compute, self._part = compute, part

    @classmethod
    def of(cls, part: Part) -> "Deferred[Part]":
        """Return a part that is known already."""
        return cls(None, part)

    @property
    def known(self) -> bool:
        """Whether the part has been computed."""
        return self._compute is None

    def __call__(self) -> Part:
        """Return the part."""
        if self._compute is not None:
            self._part, self._compute = self._compute(), None
        return cast(Part, self._part)


class OnRequest(Deferred[Part]):
    """A part so costly that saving leaves it out, unless it was called for."""
