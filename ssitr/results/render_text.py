"""A summary as ruled plain text."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING

from ssitr.results.cells import CellColumn, format_table
from ssitr.results.layout import GAP, fitted_widths, natural_width, panels, span, text_width, wrap

if TYPE_CHECKING:
    from ssitr.results.summary import Section, Summary

NARROWEST, WIDEST = 78, 88


def render_text(summary: "Summary") -> str:
    """Lay the summary out at the least width, within limits, that fits its tables."""
    tables = [[] if part.table is None else format_table(part.table) for part in summary.sections]
    needed = (span([natural_width(column) for column in table]) for table in tables)
    width = min(WIDEST, max([NARROWEST, *needed]))
    lines = [" " * ((width - text_width(line)) // 2) + line for line in wrap(summary.title, width)]
    lines += ["=" * width, *_facts(summary.facts, width)]
    for section, table in zip(summary.sections, tables, strict=True):
        lines += ["=" * width, *_section(section, table, width)]
    return "\n".join(line.rstrip() for line in [*lines, "=" * width])


def _section(section: "Section", table: list[CellColumn], width: int) -> list[str]:
    blocks = [
        wrap(section.title, width),
        *(_panel(panel, width) for panel in panels(table, width)),
        section.verbatim.splitlines(),
        [
            line
            for paragraph in section.text.splitlines()
            for line in wrap(paragraph, width) or [""]
        ],
    ]
    return [line for block in blocks if block for line in ["-" * width, *block]][1:]


def _facts(facts: Mapping[str, str], width: int) -> list[str]:
    """Set short facts in two columns, and long ones across the page beneath them."""
    half = (width - 4) // 2
    short, long = [], []
    for name, value in facts.items():
        label, text = f"{name}: ", " ".join(str(value).splitlines())
        if text_width(label + text) <= half:
            short.append(label + _pad(text, half - text_width(label), right=True))
        else:
            first, *rest = wrap(label + text, width - GAP)
            long += [first, *(" " * GAP + line for line in rest)]
    middle = (len(short) + 1) // 2
    pairs = zip_longest(short[:middle], short[middle:], fillvalue="")
    return [left + " " * (width - 2 * half) + right for left, right in pairs] + long


def _panel(columns: list[CellColumn], width: int) -> list[str]:
    widths = fitted_widths(columns, width)
    numeric = [at for at, column in enumerate(columns) if column.numeric]
    for at in numeric:
        widths[at] += min(6, max(0, width - span(widths)) // (len(numeric) - numeric.index(at)))

    def row(cells: tuple[str, ...]) -> list[str]:
        wrapped = [wrap(cell, size) or [""] for cell, size in zip(cells, widths, strict=True)]
        return [
            (" " * GAP).join(map(_pad, line, widths, (column.numeric for column in columns)))
            for line in zip_longest(*wrapped, fillvalue="")
        ]

    body = zip(*(column.cells for column in columns), strict=True)
    header = row(tuple(column.header for column in columns))
    return [*header, "-" * width, *(line for cells in body for line in row(cells))]


def _pad(text: str, width: int, right: bool) -> str:
    space = " " * (width - text_width(text))
    return space + text if right else text + space
