"""Fit tables and text to a page whose width is counted in characters."""

import re
import unicodedata

from ssitr.results.cells import CellColumn

GAP = 2
NARROWEST_WRAP = 24


def panels(table: list[CellColumn], width: int) -> list[list[CellColumn]]:
    """Split a table that is too wide, repeating the row labels."""
    labels = [column for column in table if column.label]
    parts = [labels]
    for column in table[len(labels) :]:
        crowded = span([_least(each) for each in [*parts[-1], column]]) > width
        if crowded and len(parts[-1]) > len(labels):
            parts.append(labels)
        parts[-1] = [*parts[-1], column]
    return parts if table else []


def fitted_widths(columns: list[CellColumn], width: int) -> list[int]:
    """Squeeze the columns that have most to spare, until they fit."""
    widths = [natural_width(column) for column in columns]
    least = [_least(column) for column in columns]
    while span(widths) > width and widths != least:
        widths[max(range(len(widths)), key=lambda at: widths[at] - least[at])] -= 1
    return widths


def natural_width(column: CellColumn) -> int:
    """Return the width at which nothing in a column wraps."""
    return max(1, *map(text_width, [column.header, *column.cells]))


def _least(column: CellColumn) -> int:
    """The width below which a column is not squeezed; numbers never wrap."""
    if not column.numeric:
        return min(natural_width(column), NARROWEST_WRAP)
    words = (min(text_width(word), NARROWEST_WRAP) for word in column.header.split())
    return max([1, *words, *map(text_width, column.cells)])


def span(widths: list[int]) -> int:
    """Return the width of columns and the gaps between them."""
    return sum(widths) + GAP * (len(widths) - 1)


def text_width(text: str) -> int:
    """Count terminal cells: two for a Chinese character, and none for a combining accent."""
    if text.isascii():
        return len(text)
    letters = (letter for letter in text if not unicodedata.combining(letter))
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in letters)


def wrap(text: str, width: int) -> list[str]:
    """Wrap at spaces by terminal cells, which textwrap cannot count."""
    if text_width(text) <= width:
        return [text] if text else []
    lines = [""]
    for word in re.findall(r"\S+|\s+", text):
        for piece in [word] if text_width(word) <= width else word:
            if text_width(lines[-1] + piece) <= width:
                lines[-1] += piece
            else:
                lines.append(piece.lstrip())
    return [line.rstrip() for line in lines if line.strip()]
