"""Print a benchmark's results as a Markdown table."""

import pandas as pd


def markdown(title, rows, number_format=".3g"):
    """Return a titled table of `rows`, a mapping from each row's label to its cells by column."""
    frame = pd.DataFrame(rows, dtype=object).T.fillna("")
    cells = frame.map(lambda cell: cell if isinstance(cell, str) else f"{cell:{number_format}}")
    lines = [["", *cells.columns], ["---", *["--:"] * cells.shape[1]], *cells.itertuples()]
    return f"\n### {title}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def print_table(title, rows, number_format=".3g"):
    print(markdown(title, rows, number_format), end="", flush=True)


def print_header(*cells):
    """Start a table whose rows are printed as they are measured."""
    print()
    print_row(*cells)
    print_row("---", *["--:"] * (len(cells) - 1))


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
