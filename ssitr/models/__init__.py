"""The outcome, propensity, labeling and survival models, built in or from scikit-learn."""
