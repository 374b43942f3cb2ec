"""Endpoints, folds and doubly robust scores."""
