"""What the summary of each kind of result says."""
