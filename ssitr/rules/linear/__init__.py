"""Linear rules: imputation, the four objectives, and their search."""
