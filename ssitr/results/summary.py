"""A report of facts, prose and tables that renders as text, HTML and LaTeX."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ssitr.results.render_markup import render_html, render_latex
from ssitr.results.render_text import render_text

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Section:
    """One titled part of a summary, shown as its table, then `verbatim`, then `text`.

    Attributes
    ----------
    title : str
        The heading; it may be empty.
    text : str
        Prose to wrap. Each line is a paragraph.
    table : DataFrame, optional
        Its index labels the rows, unless that is an unnamed RangeIndex.
    verbatim : str
        Lines whose spacing matters, such as a printed tree.
    """

    title: str
    text: str = ""
    table: "pd.DataFrame | None" = None
    verbatim: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """A titled block of facts followed by sections.

    Examples
    --------
    >>> summary = Summary("A rule", {"Treated": "A & B"}, [Section("Notes", "Treat all.")])
    >>> "A &amp; B" in summary.as_html()
    True
    >>> list(summary.tables)
    ['A rule']
    """

    title: str
    facts: Mapping[str, str]
    sections: Sequence[Section] = ()

    @property
    def tables(self) -> "dict[str, pd.DataFrame]":
        """Copies of the tables by title, unrounded; the facts come first, under `title`."""
        import pandas as pd

        tables = {self.title: pd.DataFrame({"value": self.facts.values()}, index=list(self.facts))}
        for position, section in enumerate(self.sections, 1):
            if section.table is not None:
                taken = section.title in tables
                title = f"{section.title} ({position})" if taken else section.title
                tables[title] = section.table.copy()
        return tables

    def as_text(self) -> str:
        """Return the summary as plain text."""
        return render_text(self)

    def as_html(self) -> str:
        """Return the summary as an HTML fragment."""
        return render_html(self)

    def as_latex(self) -> str:
        """Return the summary as a LaTeX fragment, which needs the booktabs package."""
        return render_latex(self)

    def _repr_html_(self) -> str:
        return self.as_html()

    def __repr__(self) -> str:
        return self.as_text()
