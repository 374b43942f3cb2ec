"""Learners that take covariates and scores, and give a rule."""
