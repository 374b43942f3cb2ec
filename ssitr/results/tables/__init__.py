"""The labeled tables of each report."""
