"""Cross-validation of the building blocks against R."""
