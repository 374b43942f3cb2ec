"""A summary as ruled plain text."""

import re
import unicodedata
from collections.abc import Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING

from ssitr.results.cells import CellColumn, format_table

if TYPE_CHECKING:
    from ssitr.results.summary import Section, Summary

NARROWEST, WIDEST = 78, 88
GAP = 2
NARROWEST_WRAP = 24


def render_text(summary: "Summary") -> str:
    """Lay the summary out at the least width, within limits, that fits its tables."""
    tables = [[] if part.table is None else format_table(part.table) for part in summary.sections]
    needed = (_span([_natural(column) for column in table]) for table in tables)
    width = min(WIDEST, max([NARROWEST, *needed]))
    lines = [" " * ((width - _width(line)) // 2) + line for line in _wrap(summary.title, width)]
    lines += ["=" * width, *_facts(summary.facts, width)]
    for section, table in zip(summary.sections, tables, strict=True):
        lines += ["=" * width, *_section(section, table, width)]
    return "\n".join(line.rstrip() for line in [*lines, "=" * width])


def _section(section: "Section", table: list[CellColumn], width: int) -> list[str]:
    blocks = [
        _wrap(section.title, width),
        *(_panel(panel, width) for panel in _panels(table, width)),
        section.verbatim.splitlines(),
        [
            line
            for paragraph in section.text.splitlines()
            for line in _wrap(paragraph, width) or [""]
        ],
    ]
    return [line for block in blocks if block for line in ["-" * width, *block]][1:]


def _facts(facts: Mapping[str, str], width: int) -> list[str]:
    """Set short facts in two columns, and long ones across the page beneath them."""
    half = (width - 4) // 2
    short, long = [], []
    for name, value in facts.items():
        label, text = f"{name}: ", " ".join(str(value).splitlines())
        if _width(label + text) <= half:
            short.append(label + _pad(text, half - _width(label), right=True))
        else:
            first, *rest = _wrap(label + text, width - GAP)
            long += [first, *(" " * GAP + line for line in rest)]
    middle = (len(short) + 1) // 2
    pairs = zip_longest(short[:middle], short[middle:], fillvalue="")
    return [left + " " * (width - 2 * half) + right for left, right in pairs] + long


def _panels(table: list[CellColumn], width: int) -> list[list[CellColumn]]:
    """Split a table that is too wide, repeating the row labels."""
    labels = [column for column in table if column.label]
    panels = [labels]
    for column in table[len(labels) :]:
        crowded = _span([_least(each) for each in [*panels[-1], column]]) > width
        if crowded and len(panels[-1]) > len(labels):
            panels.append(labels)
        panels[-1] = [*panels[-1], column]
    return panels if table else []


def _panel(columns: list[CellColumn], width: int) -> list[str]:
    widths = [_natural(column) for column in columns]
    least = [_least(column) for column in columns]
    while _span(widths) > width and widths != least:
        widths[max(range(len(widths)), key=lambda at: widths[at] - least[at])] -= 1
    numeric = [at for at, column in enumerate(columns) if column.numeric]
    for at in numeric:
        widths[at] += min(6, max(0, width - _span(widths)) // (len(numeric) - numeric.index(at)))

    def row(cells: tuple[str, ...]) -> list[str]:
        wrapped = [_wrap(cell, size) or [""] for cell, size in zip(cells, widths, strict=True)]
        return [
            (" " * GAP).join(map(_pad, line, widths, (column.numeric for column in columns)))
            for line in zip_longest(*wrapped, fillvalue="")
        ]

    body = zip(*(column.cells for column in columns), strict=True)
    header = row(tuple(column.header for column in columns))
    return [*header, "-" * width, *(line for cells in body for line in row(cells))]


def _natural(column: CellColumn) -> int:
    return max(1, *map(_width, [column.header, *column.cells]))


def _least(column: CellColumn) -> int:
    """The width below which a column is not squeezed; numbers never wrap."""
    if not column.numeric:
        return min(_natural(column), NARROWEST_WRAP)
    words = (min(_width(word), NARROWEST_WRAP) for word in column.header.split())
    return max([1, *words, *map(_width, column.cells)])


def _span(widths: list[int]) -> int:
    return sum(widths) + GAP * (len(widths) - 1)


def _width(text: str) -> int:
    """Count terminal cells: two for a Chinese character, and none for a combining accent."""
    if text.isascii():
        return len(text)
    letters = (letter for letter in text if not unicodedata.combining(letter))
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in letters)


def _pad(text: str, width: int, right: bool) -> str:
    space = " " * (width - _width(text))
    return space + text if right else text + space


def _wrap(text: str, width: int) -> list[str]:
    """Wrap at spaces by terminal cells, which textwrap cannot count."""
    if _width(text) <= width:
        return [text] if text else []
    lines = [""]
    for word in re.findall(r"\S+|\s+", text):
        for piece in [word] if _width(word) <= width else word:
            if _width(lines[-1] + piece) <= width:
                lines[-1] += piece
            else:
                lines.append(piece.lstrip())
    return [line.rstrip() for line in lines if line.strip()]
