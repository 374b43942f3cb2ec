"""From a formula and frames to a frozen design."""
