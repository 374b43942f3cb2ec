"""Frozen results, their summaries, plots and storage."""
