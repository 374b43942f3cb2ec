"""The built-in regression with adaptive shrinkage, for means and for hazards."""
