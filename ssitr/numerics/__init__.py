"""Statistics of plain arrays, which models and rules share."""
