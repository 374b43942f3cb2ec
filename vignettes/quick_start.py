"""Who should be treated? A first rule, from a simulated trial.

Run: python vignettes/quick_start.py
"""

import pandas as pd

import ssitr

# A trial of 400 patients with an outcome y, and 1,000 more whose outcome is missing. In truth,
# the treatment (a = 1) helps those with x1 + x2 > 0.5, harms the others, and ignores x3.
trial = ssitr.datasets.two_arm("K").sample(n_labeled=400, n_unlabeled=1000, rng=0)

# The formula reads "outcome ~ treatment | what the rule may use". Rows with no outcome are kept,
# as unlabeled rows. The trial tossed a fair coin, so the propensity is known.
rule = ssitr.fit("y ~ a | x1 + x2 + x3", trial, propensity=0.5, rng=0)
print(rule.summary())

# Three new patients. Agreement is the share of resampled rules that give the same advice: the
# second patient is close to the boundary.
patients = pd.DataFrame({"x1": [1.5, 0.3, -1.0], "x2": [0.5, 0.3, 0.0], "x3": 0.0})
print(rule.recommend(patients).round(2))
