"""A summary as HTML and as LaTeX, with all of its text escaped."""

import re
from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from ssitr.results.cells import CellColumn, format_table

if TYPE_CHECKING:
    from ssitr.results.summary import Summary

LONGEST_UNWRAPPED = 40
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
        "├": "+",
        "└": "+",
        "│": r"\textbar{}",
        "─": "-{}",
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
            lines = (_latex(line).replace(" ", "~") for line in section.verbatim.splitlines())
            body = "\\\\\n".join(rf"\mbox{{{line}}}" for line in lines)
            parts.append(f"\\begin{{flushleft}}\\ttfamily\\small\n{body}\n\\end{{flushleft}}")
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
    """Set a long table as several, since one tabular cannot cross a page."""

    def row(cells: Iterable[str]) -> str:
        return " & ".join(map(_latex, cells)) + r" \\"

    headers = [column.header for column in columns]
    head = [row(headers), r"\midrule"] if any(headers) else []
    layout = "".join(_latex_alignment(column, len(columns)) for column in columns)
    rows, lines = _rows(columns), []
    for start in range(0, len(rows), LONGEST_UNBROKEN):
        lines += [r"\begin{center}\small", rf"\begin{{tabular}}{{{layout}}}", r"\toprule", *head]
        lines += map(row, rows[start : start + LONGEST_UNBROKEN])
        lines += [r"\bottomrule", r"\end{tabular}", r"\end{center}"]
    return "\n".join(lines)


def _latex_alignment(column: CellColumn, n_columns: int) -> str:
    if column.numeric:
        return "r"
    if max(map(len, column.cells), default=0) <= LONGEST_UNWRAPPED:
        return "l"
    return rf"p{{{0.6 if n_columns <= 2 else 0.3}\linewidth}}"


def _latex(text: str) -> str:
    """Escape text, and keep runs of hyphens from joining into dashes."""
    return re.sub("-(?=-)", "-{}", " ".join(text.splitlines()).translate(LATEX_ESCAPES))
