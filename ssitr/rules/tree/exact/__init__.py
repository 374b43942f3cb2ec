"""The exact search: branch and bound on the first cut, over integer costs."""
