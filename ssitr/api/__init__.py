"""Thin entry points: build the design, estimate, wrap the result."""
