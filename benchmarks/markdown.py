"""Print a benchmark's results as a Markdown table."""

import pandas as pd


def print_table(title, rows, number_format=".3g"):
    """Print `rows`, a mapping from each row's label to its cells by column."""
    frame = pd.DataFrame(rows).T.fillna("")
    cells = frame.map(lambda cell: cell if isinstance(cell, str) else f"{cell:{number_format}}")
    print(f"\n### {title}")
    print_header("", *cells.columns)
    for label, row in cells.iterrows():
        print_row(label, *row)


def print_header(*cells):
    """Start a table whose rows are printed as they are measured."""
    print()
    print_row(*cells)
    print_row("---", *["--:"] * (len(cells) - 1))


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
