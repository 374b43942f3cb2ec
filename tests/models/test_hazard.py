import numpy as np
import pytest
from statsmodels.duration.hazard_regression import PHReg

from ssitr.models.builtin.hazard import Hazard, RiskSets

NO_CONTRASTS = np.empty((0, 1))


def draw(n, slope):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(1, n))
    return z, rng.exponential(size=n) / np.exp(slope * z[0]), rng.exponential(2, size=n)


def fitted_slope(z, time, event):
    arm = np.zeros(len(time), int)
    hazard = Hazard.fit(z, arm, NO_CONTRASTS, RiskSets.of(time, event, ~event, arm, 1.0 + arm))
    return np.diff(hazard.log_risks(np.array([[-1.0, 1.0]]))[:, 0])[0] / 2


def test_continuous_times_give_the_slope_of_cox_regression():
    z, time, end = draw(1500, 0.8)
    time, event = np.minimum(time, end), time <= end
    cox = PHReg(time, z.T, event).fit().params[0]
    assert fitted_slope(z, time, event) == pytest.approx(cox, abs=0.02)


def test_heavy_ties_do_not_attenuate_the_slope():
    z, time, end = draw(6000, 0.8)
    time, end = np.ceil(time), np.ceil(end)
    time, event = np.minimum(time, end), time <= end
    assert PHReg(time, z.T, event, ties="breslow").fit().params[0] < 0.5
    assert fitted_slope(z, time, event) == pytest.approx(0.8, abs=0.05)
