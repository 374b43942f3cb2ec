"""Propensity, outcome and labeling models, folds, and doubly robust scores."""
