"""Which rows are used, and their arms, weights and clusters."""
