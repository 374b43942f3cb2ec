"""Checks of what the user asserts against the data."""
