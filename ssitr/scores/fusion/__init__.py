"""Which arms act alike: calibration weights, the fused lasso, and the choice of groups."""
