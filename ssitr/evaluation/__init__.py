"""Held-out scores, and the values, intervals and reports that come from them."""
