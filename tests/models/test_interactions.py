"""Terms of many factors, refitted knots and indices, and the intervals that go with them."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ssitr
from ssitr.models.builtin.basis import Basis
from ssitr.models.builtin.candidates import Residuals
from ssitr.models.builtin.dictionary import Dictionary
from ssitr.models.builtin.effect import Surface
from ssitr.models.builtin.hazard import Hazard, RiskSets
from ssitr.models.builtin.interactions import search
from ssitr.models.builtin.links import Link, Logit
from ssitr.models.builtin.regression import regress
from ssitr.models.builtin.terms import EFFECT, Kind
from ssitr.results.storage import dumps, loads

N = 6000
SHAPES = {
    "corner": lambda z: 2.0 * (z[:3].min(axis=0) > 0),
    "corner of four": lambda z: 2.0 * (z[:4].min(axis=0) > -0.5),
    "exclusive or": lambda z: np.sign(z[1] * z[2]),
    "line in a subgroup": lambda z: 2 * z[3] * (z[0] > 0.3) * (z[1] < 0.5),
    "oblique step": lambda z: np.sign(z[0] - z[1] + z[2]),
}
corner = SHAPES["corner"]


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def trial(effect, n=N, seed=0):
    rng = np.random.default_rng(seed)
    z, code = rng.normal(size=(5, n)), rng.choice([-0.5, 0.5], n)
    return z, code, z[0] + code * effect(z) + rng.normal(size=n) / 2


def fitted(z, code, y):
    return regress(z, y, np.ones(len(y)), [Link.standardising(y)], code[None])


def effects(regression, z):
    """Return the effects and their variances."""
    surface = Surface.of(regression, np.array([[-0.5, 0.5]]), np.array([[-1.0, 1.0]]))
    return surface(z, 1.0)[:, 0]


@pytest.mark.parametrize("shape", SHAPES)
def test_an_effect_is_found_and_its_intervals_cover(shape):
    truth, new = SHAPES[shape], np.random.default_rng(1).normal(size=(5, 4000))
    effect, variance = effects(fitted(*trial(truth)), new)
    errors = effect - truth(new)
    assert rms(errors) < 0.2 * truth(new).std()
    assert np.mean(errors**2 < 1.96**2 * variance) > 0.9
    assert np.sqrt(variance.mean()) < 2.5 * rms(errors)


def test_the_error_keeps_falling():
    new = np.random.default_rng(1).normal(size=(5, 20_000))
    small, large = (effects(fitted(*trial(corner, n)), new)[0] for n in (1000, 30_000))
    assert rms(large - corner(new)) < rms(small - corner(new)) / 2


def test_an_interval_widens_at_a_threshold():
    regression = fitted(*trial(lambda z: 2.0 * (z[1] > 0.3), 2000))
    new = np.zeros((5, 2001))
    new[1] = np.linspace(-1, 1, 2001)
    variance = effects(regression, new)[1]
    assert abs(new[1, variance.argmax()] - 0.3) < 0.05
    assert variance.max() > 5 * np.median(variance)


def test_the_order_of_the_rows_does_not_matter():
    z, code, y = trial(lambda z: corner(z) + (z[3] + z[4]) ** 3 / 4, 2000)
    z[2], order = z[2].round(), np.random.default_rng(1).permutation(2000)
    one, other = fitted(z, code, y), fitted(z[:, order].copy(), code[order], y[order])
    assert (one.terms.kind == Kind.INTERACTION).any()
    np.testing.assert_allclose(effects(one, z), effects(other, z), atol=1e-6)


def test_a_linear_effect_gets_few_false_interactions():
    fits = [fitted(*trial(lambda z: z[1], 500, seed)) for seed in range(30)]
    false = [(f.terms.kind == Kind.INTERACTION) & (f.retained > 0.5) for f in fits]
    assert sum(map(np.any, false)) <= 3


def test_a_propensity_finds_a_corner():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(5, N))
    chance = expit(1.2 * corner(z) - 1)
    regression = regress(z, 1.0 * (rng.random(N) < chance), np.ones(N), [Logit()])
    assert rms(regression(z) - chance) < 0.25 * chance.std()


def test_a_hazard_finds_a_corner():
    rng = np.random.default_rng(0)
    z, arm = rng.normal(size=(5, N)), np.zeros(N, np.intp)
    time = rng.exponential(np.exp(-corner(z)))
    sets = RiskSets.of(time.clip(max=1), time < 1, time >= 1, arm, np.ones(N))
    log_risks = Hazard.fit(z, arm, np.empty((0, 1)), sets).log_risks(z)[:, 0]
    assert (log_risks - corner(z)).std() < 0.2 * corner(z).std()


def test_one_of_many_arms_is_found_to_work_in_a_corner():
    rng = np.random.default_rng(0)
    z, arm, codes = rng.normal(size=(5, N)), rng.integers(4, size=N), np.eye(4) - 1 / 4
    y = z[0] + (arm == 2) * corner(z) + rng.normal(size=N) / 2
    parts = regress(z, y, np.ones(N), [Link()], codes[:, arm]).parts(z)
    assert rms(parts[3] - parts[1] - corner(z)) < 0.25 * corner(z).std()


def test_the_order_of_the_arms_does_not_matter():
    rng = np.random.default_rng(0)
    z, arm, codes = rng.normal(size=(5, 2000)), rng.integers(3, size=2000), np.eye(3) - 1 / 3
    y = z[0] + (arm == 2) * corner(z) + rng.normal(size=2000) / 2
    one, other = (regress(z, y, np.ones(2000), [Link()], c[:, arm]) for c in (codes, codes[::-1]))
    np.testing.assert_allclose(one.parts(z)[1:], other.parts(z)[:0:-1], atol=1e-6)


def test_the_signs_of_the_covariates_and_the_outcome_do_not_matter():
    z, code, y = trial(corner, 2000)
    z[3] = z[3] > 0
    one, other = fitted(z, code, y), fitted(-z, code, -y)
    np.testing.assert_allclose(effects(one, z)[0], -effects(other, -z)[0], atol=1e-6)


def test_a_curved_index_is_fitted():
    direction = np.array([1, -1, 2, 0, 1]) / np.sqrt(7)
    regression = fitted(*trial(lambda z: 2 * (direction @ z) ** 3, 400))
    found = regression.directions / np.linalg.norm(regression.directions, axis=1, keepdims=True)
    assert np.linalg.norm(found - direction, axis=1).min() < 0.02


def test_a_confounder_of_three_covariates_gives_no_false_effect():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(4, 10_000))
    data = pd.DataFrame(z.T, columns=list("pqrs"))
    data["a"] = 1 * (rng.random(10_000) < 0.3 + corner(z) / 4)
    data["y"] = corner(z) + rng.normal(size=10_000) / 2
    average = ssitr.effects("y ~ a | p + q + r + s", data, rng=0, n_jobs=1).average().iloc[0]
    assert -0.06 < average["lower"] < 0 < average["upper"] < 0.06


def test_terms_of_three_factors_are_saved():
    z, code, y = trial(corner, 1500)
    data = pd.DataFrame(z.T, columns=list("pqrst")).assign(a=1 * (code > 0), y=y)
    found = ssitr.effects("y ~ a | p + q + r + s + t", data, propensity=0.5, rng=0, n_jobs=1)
    assert found.model().surfaces[0].further is not None
    pd.testing.assert_frame_equal(loads(dumps(found)).predict(data), found.predict(data))


def test_the_derivatives_in_the_knots_are_those_of_the_ramp():
    z, column = np.linspace(-2, 2, 50)[None], np.zeros(2, np.intp)
    low, high, rise = np.array([-1.0, 0.1]), np.array([0.5, 1.3]), np.array([2.0, -3.0])
    ramps, step = Basis.ramps(column, low, high, rise), 1e-7
    moved = Basis.ramps(column, low + step, high, rise) + Basis.ramps(
        column, low, high + step, rise
    )
    expected = (moved(z) - np.tile(ramps(z), (2, 1))) / step
    np.testing.assert_allclose(ramps.knot_derivatives()(z), expected, atol=1e-5)


def test_the_search_finds_the_ramp_that_least_squares_prefers():
    rng = np.random.default_rng(0)
    z, ones = rng.integers(8, size=(1, 4000)) - 3.5, np.ones(4000)
    y = np.sin(z[0]) + rng.normal(size=4000)

    def squares(column):
        return np.linalg.lstsq(np.column_stack([ones, z[0], column]), y, rcond=None)[1][0]

    dictionary = Dictionary(z, ones, ())
    residuals = Residuals(EFFECT, ones, ones, y, np.zeros(4000, np.intp), np.eye(1))
    terms = search(dictionary, residuals, np.empty((0, 2), np.intp), ones[:0], np.zeros(3)).terms
    knots = [(a - 3.5, b - 3.5) for b in range(8) for a in range(b) if b - a < 7]
    best = min(squares(z[0].clip(*each)) for each in knots)
    assert squares(dictionary.columns(terms.factors[:1])[0]) == pytest.approx(best)
