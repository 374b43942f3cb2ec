"""Whole analyses of a sample: one each for a linear rule, a tree and effects."""
