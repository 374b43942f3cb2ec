"""Health records with few reviewed outcomes: what do a surrogate and more chart reviews buy?

Run: python vignettes/health_records.py

The records are simulated, so that each estimate can be set beside the truth.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

import ssitr

# 8,000 patients with diabetes start one of two drugs, the newer one more often when they are ill.
rng, n = np.random.default_rng(0), 8000
age, hba1c, egfr = rng.normal([[62], [8], [75]], [[10], [1], [18]], (3, n))
newer = rng.random(n) < expit(0.5 * (hba1c - 8))
baseline = -0.8 + 0.03 * (age - 62) + 0.4 * (hba1c - 8)
risk = {"older": expit(baseline), "newer": expit(baseline - 0.04 * (egfr - 72))}
failed = rng.random(n) < np.where(newer, risk["newer"], risk["older"])

# Only a chart review shows whether the treatment failed. A score from the later billing codes is
# there for everyone, and the reviewers favoured the charts that it flagged.
codes = 3 * failed + rng.normal(size=n)
reviewed = rng.random(n) < np.where(codes > 1.5, 0.09, 0.04)
records = pd.DataFrame(
    {
        "failed": np.where(reviewed, failed, np.nan),
        "drug": np.where(newer, "newer", "older"),
        "age": age,
        "hba1c": hba1c,
        "egfr": egfr,
        "codes": codes,
    }
)

# The score is measured after treatment, so it belongs in neither the formula nor `adjust`.
formula = "failed ~ drug | scale(age) + scale(egfr)"
options = {"adjust": "hba1c", "treated": "newer", "maximize": False, "rng": 0}
rule = ssitr.fit(formula, records, surrogates="codes", **options)
print(rule.summary())

# Without the surrogate the intervals are wider, and the choice of charts inflates every risk.
without = ssitr.fit(formula, records, **options)
fits = {"with the surrogate": rule.value(), "without": without.value()}
risks = pd.concat({name: value[["value", "se"]].iloc[2:] for name, value in fits.items()}, axis=1)
risks["truth", "value"] = [risk["older"].mean(), risk["newer"].mean()]
print(risks.round(3))

# Are more reviews worth their price? Much of what they would show is in the codes already.
plan = rule.plan_labels([100, 500, 2000])
print(plan.round(3))
