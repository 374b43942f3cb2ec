"""From terms to the columns of a design matrix."""
