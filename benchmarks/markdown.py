"""Print a benchmark's results as a Markdown table."""

import pandas as pd


def print_table(title, rows, number_format=".3g"):
    """Print `rows`, a mapping from each row's label to its cells by column."""
    frame = pd.DataFrame(rows).T.fillna("")
    cells = frame.map(lambda cell: cell if isinstance(cell, str) else f"{cell:{number_format}}")
    lines = [["", *cells.columns], ["---"] + ["--:"] * cells.shape[1]]
    lines += [[label, *row] for label, row in cells.iterrows()]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
