"""Resampling, intervals, and the value of a rule."""
