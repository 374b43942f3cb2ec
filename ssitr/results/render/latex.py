"""A summary as LaTeX, with all of its text escaped.

The renderers of pandas and statsmodels neither escape all of these symbols nor fit a table to
the page.
"""

import re
from collections.abc import Sequence

from ssitr.results.render.cells import Block, CellColumn
from ssitr.results.render.layout import GAP, Line, fitted_widths, panels, wrap, wrap_table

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


def render_latex(blocks: Sequence[Block]) -> str:
    """Return a fragment for a document that loads booktabs."""
    parts = []
    for position, block in enumerate(blocks):
        if block.title:
            heading = "subsubsection" if position else "subsection"
            parts.append(rf"\{heading}*{{{_latex(block.title)}}}")
        for panel in panels(block.table, LATEX_WIDTH):
            parts += _tabulars(panel)
        if block.verbatim:
            parts.append(_latex_verbatim(block.verbatim))
        parts += [rf"\noindent {_latex(line)}" for line in block.paragraphs if line]
    return "\n\n".join(parts) + "\n"


def _tabulars(columns: list[CellColumn]) -> list[str]:
    """Set a long table as several, since a tabular does not cross a page."""
    header, body = wrap_table(columns, fitted_widths(columns, LATEX_WIDTH))
    sides = "".join("r" if column.numeric else "l" for column in columns)
    start = [r"\begin{center}\small\setlength{\tabcolsep}{4pt}", rf"\begin{{tabular}}{{{sides}}}"]
    start += [r"\toprule", *map(_row, header), r"\midrule"] if any(header[0]) else [r"\toprule"]
    end = [r"\bottomrule", r"\end{tabular}", r"\end{center}"]
    pages = (body[at : at + LONGEST_UNBROKEN] for at in range(0, len(body), LONGEST_UNBROKEN))
    return ["\n".join([*start, *map(_row, page), *end]) for page in pages]


def _row(line: Line) -> str:
    return " & ".join(map(_latex, line)) + r" \\"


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
