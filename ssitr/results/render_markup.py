"""A summary as HTML and as LaTeX, with all of its text escaped."""

import re
from collections.abc import Iterable
from html import escape
from itertools import accumulate, groupby
from operator import itemgetter
from typing import TYPE_CHECKING

from ssitr.results.cells import CellColumn, format_table
from ssitr.results.layout import GAP, fitted_widths, panels, wrap

if TYPE_CHECKING:
    from ssitr.results.summary import Summary

LATEX_WIDTH = 70
LONGEST_UNBROKEN = 40
LATEX_ESCAPES = str.maketrans(
    {
        **{symbol: "\\" + symbol for symbol in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "−": "$-$",
        "λ": r"$\lambda$",
        "γ": r"$\gamma$",
    }
)


def render_html(summary: "Summary") -> str:
    """Return a fragment whose classes keep a notebook from reading dollars as mathematics."""
    parts = [f"<h3>{escape(summary.title)}</h3>", _html_table(_facts(summary))]
    for section in summary.sections:
        if section.title:
            parts.append(f"<h4>{escape(section.title)}</h4>")
        if section.table is not None:
            parts.append(_html_table(format_table(section.table)))
        if section.verbatim:
            parts.append(f"<pre>{escape(section.verbatim)}</pre>")
        parts += [f"<p>{escape(line)}</p>" for line in section.text.splitlines() if line]
    return "\n".join(
        ['<div class="ssitr-summary tex2jax_ignore mathjax_ignore">', *parts, "</div>"]
    )


def render_latex(summary: "Summary") -> str:
    """Return a fragment for a document that loads booktabs."""
    parts = [rf"\subsection*{{{_latex(summary.title)}}}", _latex_table(_facts(summary))]
    for section in summary.sections:
        if section.title:
            parts.append(rf"\subsubsection*{{{_latex(section.title)}}}")
        if section.table is not None:
            parts.append(_latex_table(format_table(section.table)))
        if section.verbatim:
            parts.append(_latex_verbatim(section.verbatim))
        parts += [rf"\noindent {_latex(line)}" for line in section.text.splitlines() if line]
    return "\n\n".join(part for part in parts if part) + "\n"


def _facts(summary: "Summary") -> list[CellColumn]:
    return [
        CellColumn("", list(summary.facts), numeric=False, label=True),
        CellColumn("", list(map(str, summary.facts.values())), numeric=False, label=False),
    ]


def _rows(columns: list[CellColumn]) -> list[tuple[str, ...]]:
    return list(zip(*(column.cells for column in columns), strict=True))


def _html_table(columns: list[CellColumn]) -> str:
    def row(cells: Iterable[str], heading: bool = False) -> str:
        tagged = ""
        for column, cell in zip(columns, cells, strict=True):
            tag = "th" if heading or column.label else "td"
            side = "right" if column.numeric else "left"
            tagged += f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>'
        return f"<tr>{tagged}</tr>"

    headers = [column.header for column in columns]
    head = [f"<thead>{row(headers, heading=True)}</thead>"] if any(headers) else []
    return "\n".join(["<table>", *head, "<tbody>", *map(row, _rows(columns)), "</tbody></table>"])


def _latex_table(columns: list[CellColumn]) -> str:
    """Set a wide or long table as several, since a tabular crosses neither margin nor page."""
    return "\n".join(_latex_panel(panel) for panel in panels(columns, LATEX_WIDTH))


def _latex_panel(columns: list[CellColumn]) -> str:
    widths = fitted_widths(columns, LATEX_WIDTH)
    sides = ["r" if column.numeric else "l" for column in columns]

    def row(cells: Iterable[str]) -> str:
        return " & ".join(map(_latex_cell, map(wrap, cells, widths), sides)) + r" \\"

    headers = [column.header for column in columns]
    head = [row(headers), r"\midrule"] if any(headers) else []
    start = [r"\begin{center}\small\setlength{\tabcolsep}{4pt}"]
    start += [rf"\begin{{tabular}}{{{''.join(sides)}}}", r"\toprule", *head]
    rows, lines = _rows(columns), []
    ends = accumulate(max(1, *map(len, map(wrap, cells, widths))) for cells in rows)
    pages = ((end - 1) // LONGEST_UNBROKEN for end in ends)
    for _, page in groupby(zip(pages, rows, strict=True), key=itemgetter(0)):
        lines += [*start, *(row(cells) for _, cells in page)]
        lines += [r"\bottomrule", r"\end{tabular}", r"\end{center}"]
    return "\n".join(lines)


def _latex_cell(lines: list[str], side: str) -> str:
    body = r"\\".join(map(_latex, lines))
    if len(lines) <= 1:
        return body
    return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{body}\end{{tabular}}"


def _latex_verbatim(text: str) -> str:
    """Keep each line's indentation, and indent further what would pass the margin."""
    lines = []
    for line in text.splitlines():
        indent = min(len(line) - len(line.lstrip()), LATEX_WIDTH // 2)
        first, *rest = wrap(line.lstrip(), LATEX_WIDTH - indent - GAP) or [""]
        lines += [" " * indent + first, *(" " * (indent + GAP) + part for part in rest)]
    body = "\\\\\n".join(rf"\mbox{{{_latex(line).replace(' ', '~')}}}" for line in lines)
    return f"\\begin{{flushleft}}\\ttfamily\\small\n{body}\n\\end{{flushleft}}"


def _latex(text: str) -> str:
    """Escape text, and keep runs of hyphens from joining into dashes."""
    return re.sub("-(?=-)", "-{}", " ".join(text.splitlines()).translate(LATEX_ESCAPES))
