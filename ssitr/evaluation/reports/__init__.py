"""The numbers of each report that is computed from scores."""
