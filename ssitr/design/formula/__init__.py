"""Parsing and evaluating formulas, with no code run."""
