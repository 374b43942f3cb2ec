"""Each statistical constant and mechanism, with a case in which the loss is larger without it."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ssitr
from ssitr.design.sample import Sample
from ssitr.evaluation import held_out, value
from ssitr.evaluation.intervals import interval, mean_interval
from ssitr.models.builtin import fitting
from ssitr.models.builtin.links import Link
from ssitr.models.builtin.shrinkage import Prior, adapted_variances, ridge
from ssitr.models.builtin.terms import Kind, Terms
from ssitr.models.learners import Models
from ssitr.rules.linear import perturbation
from ssitr.rules.linear.geometry import normalised
from ssitr.rules.linear.learn import LinearLearner
from ssitr.rules.linear.paper import Method
from ssitr.rules.linear.perturbation import Perturbation
from ssitr.rules.tree.learn import TreeLearner
from ssitr.scores.cross_fit import CrossFit

LEARNER = LinearLearner(intercept=True, method=Method())


def zero(x):
    return np.zeros(len(x))


def half(x):
    return np.full(len(x), 0.5)


def normal(rng, mean):
    return rng.normal(mean)


def one_in_five(rng, mean):
    return rng.random(len(mean)) < 0.2


def with_constant(x):
    return np.column_stack([np.ones(len(x)), x])


def trial(seed, n=400, p=4, base=zero, effect=zero, chance=half, noise=normal):
    """Return a sample with normal covariates and a known propensity."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p))
    arm = (rng.random(n) < chance(x)).astype(np.intp)
    y = 1.0 * noise(rng, base(x) + arm * effect(x))
    known = np.column_stack([1 - chance(x), chance(x)])
    return Sample(with_constant(x), True, x[:, :0], y, arm, np.zeros(2), 1, np.ones(n), None, known)


def analysis(sample, model=None):
    return CrossFit.of(sample, Models(outcome=model), seed=0, n_jobs=1)


def imputing(sample, effect=zero):
    """Give the outcome model's predictions, so that none is fitted."""
    x = sample.rule[:, 1:]
    return replace(sample, means=np.column_stack([zero(x), effect(x)]))


def unchanged(given):
    return given


@cache
def population(p):
    return np.random.default_rng(99).normal(size=(20_000, p))


# Losses. Each takes no argument once its case is set.


def shrinkage_error(size, count, sparse):
    """Of `count` independent coefficients, whose SD is `size` standard errors."""
    rng, error, total = np.random.default_rng(0), 0.05, 0.0
    terms = np.arange(count)
    prior = Prior(terms, 0 * terms, np.array([sparse]), np.zeros((1, 3)), largest=1.0)
    for _ in range(60):
        truth, variances = size * error * rng.normal(size=count), np.full(count, error**2)
        likelihood = np.eye(count) / error**2, rng.normal(truth, error) / error**2
        for _ in range(8):
            variances = adapted_variances(ridge(*likelihood, variances), prior, error)
        total += np.mean((ridge(*likelihood, variances).mean - truth) ** 2)
    return total


def model_error(change=unchanged, runs=3, effect_only=False, inverse_link=unchanged, **design):
    """Of the built-in model's means, or of its effect, on new patients."""
    x = population(design.get("p", 4))[:2000]
    base, effect = (design.get(part, zero)(x) for part in ("base", "effect"))
    truth = inverse_link(np.column_stack([base, base + effect]))
    samples = (change(trial(seed, **design)) for seed in range(runs))
    errors = np.array([analysis(sample).nuisance.outcome(x) - truth for sample in samples])
    return np.mean((np.diff(errors) if effect_only else errors) ** 2)


def terms_fitted_to_noise():
    """They cost time, and their shrinkage leaves the predictions as good."""
    return len(analysis(trial(0, p=10)).nuisance.outcome.regression.terms.kind)


def regret(effect, change=unchanged, model=None, runs=3, best=None, **design):
    """Against the `best` linear rule's index, by default that of the effect's own sign."""
    x = population(design.get("p", 4))
    samples = [change(trial(seed, effect=effect, **design)) for seed in range(runs)]
    rules = [LEARNER(sample.rule, analysis(sample, model).training) for sample in samples]
    treated = np.mean([rule.predict(with_constant(x)) for rule in rules], axis=0)
    return np.mean(effect(x) * (((best or effect)(x) >= 0) - treated))


def tree_of(sample, shrunk=True):
    training = analysis(sample).training
    training = replace(training, scores=replace(training.scores, shrunk=shrunk))
    learner = TreeLearner(2, 20, False, True, np.arange(2), None, 1)
    return learner(sample.rule[:, 1:], training).tree


def splits_on_noise(change=unchanged, shrunk=True):
    return sum(len(tree_of(change(trial(seed, n=200)), shrunk).leaves) - 1 for seed in range(30))


def tree_regret(effect, modelled, n, runs):
    x = population(2)
    samples = (imputing(trial(seed, n, 2, effect=effect), modelled) for seed in range(runs))
    treated = np.mean([tree_of(sample).predict(x) for sample in samples], axis=0)
    return np.mean(effect(x) * ((effect(x) >= 0) - treated))


def treated_for_all(sample, model=None):
    scores = analysis(sample, model).training.scores
    return value.value_of(scores.following(1)).moments(scores)


def value_error(change, truth, model=None, runs=3, **design):
    samples = (change(trial(seed, **design)) for seed in range(runs))
    return np.mean([(treated_for_all(sample, model).mean - truth) ** 2 for sample in samples])


def miss_rate(moments, truth):
    mean, se, skew, freedom = np.transpose(moments)
    lower, upper = mean_interval(mean, se, skew, 0.05, freedom)
    return np.mean((truth < lower) | (upper < truth))


def value_misses(truth, runs, change=unchanged, **design):
    samples = (imputing(change(trial(seed, p=1, **design))) for seed in range(runs))
    return miss_rate([treated_for_all(sample) for sample in samples], truth)


def rare_arm_gain_misses():
    """Of a rule that gives a rare arm to few patients, of whom often none had it."""
    moments = []
    for seed in range(40):
        sample = trial(seed, p=1, effect=lambda x: 1 + zero(x), chance=lambda x: half(x) / 20)
        scores = analysis(imputing(sample)).training.scores
        rule = value.value_of(scores.following((np.arange(400) < 20).astype(np.intp)))
        moments.append((rule - value.value_of(scores.following(0))).moments(scores))
    return miss_rate(moments, 20 / 400)


def unsupported_value_misses():
    """Nobody is treated past a cut-off on an index, where the outcome falls."""

    def index(x):
        return total(x) - 0.7

    design = {"base": lambda x: -2 * index(x).clip(0), "effect": lambda x: 2 * index(x).clip(0)}
    samples = (
        trial(seed, 1000, 2, chance=lambda x: (index(x) < 0) / 2, **design) for seed in range(20)
    )
    return miss_rate([treated_for_all(estimated(sample)) for sample in samples], 0)


def learned_value_misses():
    """Of a rule that is fitted to noise."""
    moments = []
    for seed in range(150):
        sample = imputing(trial(seed, n=100, p=1))
        fitted, x = analysis(sample), sample.rule[:, 1:]
        rules = [
            _SignRule(np.diff(each.scores.labeled)[:, 0] @ x[each.rows])
            for each in (fitted.training, *fitted.trainings)
        ]
        held = held_out.hold_out(fitted, x, rules[0], rules[1:])
        gain = value.value_of(held.rule) - value.value_of(held.scores.as_observed())
        moments.append(gain.moments(held.scores, value.refit_variance(held)))
    return miss_rate(moments, 0)


class _SignRule:
    groups = np.arange(2)

    def __init__(self, slopes):
        self.slopes = slopes

    def predict(self, x):
        return (x @ self.slopes > 0).astype(np.intp)


def dominant_coefficient_misses():
    rng, truth, missed = np.random.default_rng(0), np.eye(8)[0] * 0.8 + np.eye(8)[1] * 0.6, 0
    for raw in rng.normal(truth, 0.2, (200, 8)):
        linear = Perturbation(raw, 0 * raw, None, truth > 1, truth > 1)
        adjusted = linear.adjusted(rng.normal(raw, 0.2, (200, 8)))
        lower, upper = interval(normalised(raw), adjusted, 0.05, "skew", 200)
        missed += not lower[0] <= truth[0] <= upper[0]
    return missed / 200


def limits(sample, model=None):
    rule = LEARNER(sample.rule, analysis(sample, model).training)
    adjusted = rule.resamples(60, "exponential", 0, 1)[1]
    return interval(rule.params, adjusted, 0.05, "skew", sample.n_rows - 1)


def excludes_zero(sample, model=None):
    lower, upper = limits(sample, model)
    return (lower > 0) | (upper < 0)


def misplaced_jump_misses():
    """The effect changes sign at 0, and the outcome model has that jump a little higher."""
    samples = (trial(seed, n=1000, p=1, effect=lambda x: np.sign(first(x))) for seed in range(30))
    modelled = (imputing(sample, lambda x: np.sign(first(x) - 0.2)) for sample in samples)
    return np.mean([excludes_zero(sample)[0] for sample in modelled])


def width_among_many():
    """Of the intervals of idle coefficients, where a few others are real but not clear."""
    samples = (trial(seed, n=1500, p=30, effect=lambda x: total(x[:, :3]) / 2) for seed in range(4))
    return np.mean([np.diff(limits(sample), axis=0)[0, 4:] for sample in samples])


def rare_flag_misses():
    samples = [imputing(trial(seed, n=300, p=7, effect=first), first) for seed in range(40)]
    for sample in samples:
        sample.rule[:, 2:] = sample.rule[:, 2:] > 2
    return np.mean([excludes_zero(sample)[2:] for sample in samples])


def idle_coefficient_misses():
    """Where least squares spends nearly half of its rows on coefficients."""
    samples = (trial(seed, n=120, p=24, effect=lambda x: 3 * x[:, 0]) for seed in range(25))
    return np.mean([excludes_zero(sample, "linear")[2:] for sample in samples])


def error_with_gaps():
    """Of the effect, where a fifth of each covariate is missing at random."""
    errors = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = pd.DataFrame(rng.normal(size=(600, 5)), columns=list("bcdef"))
        a, effect = rng.integers(2, size=600), x.sum(axis=1) / 4
        data = x.mask(rng.random(x.shape) < 0.2).assign(a=a, y=rng.normal((a - 0.5) * effect))
        found = ssitr.effects("y ~ a | b + c + d + e + f", data, propensity=0.5, rng=0, n_jobs=1)
        known = data[x.columns].sum(axis=1) / 4
        errors.append(np.var(found.predict(data)["effect"] - known))
    return np.mean(errors)


def rows_wrongly_overruled():
    """Treatment helps all, and is given to 5% of some patients, though to none in this sample."""
    rng = np.random.default_rng(0)
    flag = np.arange(400) < 30
    a = (rng.random(400) < 0.55) & ~flag
    data = pd.DataFrame({"y": rng.normal(2.0 * a), "a": a, "flag": flag, "x": rng.normal(size=400)})
    return ssitr.fit("y ~ a | x + flag", data, n_resamples=0, n_jobs=1).recommended[0]


# Designs.


def first(x):
    return x[:, 0]


def total(x):
    return x.sum(axis=1) / np.sqrt(x.shape[1])


def lopsided(x):
    """Its best rule is linear, and is far from its least-squares line."""
    return (0.4 + x[:, 0] - x[:, 1]) * np.exp(0.7 * x[:, 1])


def with_product(x):
    return x[:, 0] + x[:, 2] * x[:, 3]


def corner(x):
    return 4.0 * ((x[:, 0] > 0.3) & (x[:, 1] > 0.3))


def estimated(sample):
    return replace(sample, propensity=None)


def with_wild_value(sample):
    sample.rule[0, 1] = 999
    return sample


def treated_against_all_odds(sample):
    row = sample.rule[:, 1].argmin()
    sample.arm[row], sample.outcome[row] = 1, 3
    return imputing(estimated(sample))


def in_clusters_of_copies(sample):
    rows = np.arange(sample.n_rows).repeat(6)
    return replace(sample.take(rows), cluster=rows)


def labeled_by_first(sample):
    chance = expit(sample.rule[:, 1])
    unlabeled = np.random.default_rng(99).random(sample.n_rows) > chance
    order, n = np.argsort(unlabeled, kind="stable"), np.sum(~unlabeled)
    arrays = {name: getattr(sample, name)[order] for name in ("rule", "arm")}
    labeled = {name: getattr(sample, name)[order[:n]] for name in ("outcome", "propensity")}
    return imputing(replace(sample, **arrays, **labeled))


def four_treated(sample):
    arm = (np.arange(sample.n_rows) < 4).astype(np.intp)
    return replace(sample, arm=arm, propensity=np.tile(np.bincount(arm) / len(arm), (len(arm), 1)))


def exact(effect):
    return {"effect": effect, "change": partial(imputing, effect=effect), "noise": lambda _, m: m}


def sharp(x):
    return np.where(x[:, 0] > 1, 1 + 3 * (x[:, 1] > 0), -0.1)


# Ways to switch a mechanism off.

_admit, _others = fitting.LinkFit._admit, perturbation._other_squares


def without(*kinds):
    def admit(fit, candidates, held, part):
        statistics = np.where(np.isin(candidates.terms.kind, kinds), 0, candidates.statistics)
        return _admit(fit, candidates._replace(statistics=statistics), held, part)

    return {"models.builtin.fitting.LinkFit._admit": admit}


def forgetting_the_omitted(fit, *arguments):
    admitted = _admit(fit, *arguments)
    fit.omitted[:] = 0
    return admitted


def unshrunk(projection, window):
    return window.regress(projection._effect * projection._scale + projection._origin)


IDENTITY = {"models.outcome.candidate_links": lambda y, bounds: [Link(y.mean(), y.std())]}
NO_TERMS = Terms.of(np.empty(0, np.intp), 0, 0, Kind.LINE)
WRONG_MODEL = partial(regret, lopsided, model="linear", n=20_000, p=2, runs=2)

CASES = {
    "smallest scale": (
        {"models.builtin.shrinkage.SMALLEST_SCALE": 1e-3},
        partial(shrinkage_error, 1.5, 5, sparse=False),
        1.15,
    ),
    "share exponent of sparse blocks": (
        {"models.builtin.shrinkage.SHARE_EXPONENTS": (0, 0.5)},
        partial(shrinkage_error, 0, 10, sparse=True),
        2,
    ),
    "share exponent of lines": (
        {"models.builtin.shrinkage.SHARE_EXPONENTS": (-1, 0)},
        partial(shrinkage_error, 1.5, 30, sparse=False),
        1.01,
    ),
    "omitted candidates": (
        {"models.builtin.fitting.LinkFit._admit": forgetting_the_omitted},
        partial(model_error, n=200, p=20),
        2,
    ),
    "admission": ({"models.builtin.fitting.ADMISSION": 0}, terms_fitted_to_noise, 2),
    "leading functions": (
        {"models.builtin.candidates.N_LEADING": 0},
        partial(model_error, base=corner),
        2,
    ),
    "steps": (without(Kind.STEP), partial(model_error, base=lambda x: 4 * (x[:, 0] > 0.3)), 2),
    "curves": (
        without(Kind.CURVE),
        partial(model_error, base=lambda x: 4 * total(np.sin(2 * x))),
        2,
    ),
    "products": (
        without(Kind.PRODUCT),
        partial(model_error, base=lambda x: x[:, 0] * x[:, 1] + x[:, 2] * x[:, 3], p=20),
        2,
    ),
    "functions of the indices": (
        without(Kind.INDEX),
        partial(model_error, base=lambda x: 4 * np.tanh(2 * total(x)), p=6),
        2,
    ),
    "prognosis": (
        {"models.builtin.candidates.Dictionary.prognosis": NO_TERMS},
        partial(
            model_error,
            base=lambda x: 2 * total(x),
            effect=lambda x: 0.5 * total(x),
            p=20,
            effect_only=True,
        ),
        1.5,
    ),
    "gaps": ({"design.build.indicator_positions": lambda _: ()}, error_with_gaps, 1.15),
    "log link": (
        IDENTITY,
        partial(
            model_error,
            base=lambda x: total(x) / 2,
            effect=lambda x: first(x) / 2,
            runs=5,
            noise=lambda rng, mean: rng.poisson(np.exp(mean)),
            inverse_link=np.exp,
        ),
        1.3,
    ),
    "logit link": (
        IDENTITY,
        partial(
            model_error,
            base=lambda x: 2 * total(x) - 1,
            effect=lambda x: 2 + zero(x),
            noise=lambda rng, mean: rng.logistic(mean) > 0,
            inverse_link=expit,
        ),
        1.4,
    ),
    "fence": (
        {"models.features.FENCE": 1e6},
        partial(regret, lambda x: x[:, 0] + x[:, 1], with_wild_value),
        2,
    ),
    "propensity floor": (
        {"models.propensity.FLOOR_SHARE": 1e-9},
        partial(value_error, treated_against_all_odds, 0, chance=lambda x: expit(2.5 * x[:, 0])),
        2,
    ),
    "overlap weights": (
        {"models.outcome.overlap_weights": lambda received, propensity, weights: weights},
        partial(
            model_error,
            base=lambda x: np.sin(8 * x[:, 0] * x[:, 1]),
            chance=lambda x: expit(1.5 * np.sin(8 * x[:, 0] * x[:, 1])),
            n=1000,
            effect_only=True,
        ),
        2,
    ),
    "design effect": (
        {"models.builtin.regression.design_effect": lambda *_: 1.0},
        partial(model_error, in_clusters_of_copies, n=80),
        2,
    ),
    "labeling weights": (
        {"scores.scores.label_weights": lambda chance, weights: weights / weights.sum()},
        partial(value_error, labeled_by_first, 0, base=first, n=2000),
        2,
    ),
    "fine window": (
        {"rules.linear.corrected.FINE_WIDTH": 1e3},
        partial(regret, **exact(lopsided)),
        2,
    ),
    "fine window's width": (
        {"rules.linear.corrected.FINE_WIDTH": 0},
        partial(regret, **exact(with_product), best=first, runs=10),
        2,
    ),
    "wide window's width": ({"rules.linear.corrected.WIDE_WIDTH": 0}, WRONG_MODEL, 2),
    "wide window": ({"rules.linear.corrected.WIDE_WIDTH": 1e3}, WRONG_MODEL, 2),
    "correction": ({"rules.linear.corrected._correction": lambda *_: 0.0}, WRONG_MODEL, 2),
    "shrunk projection": (
        {"rules.linear.local.Projection.__call__": unshrunk},
        partial(regret, **exact(with_product), best=first, p=20, runs=6),
        2,
    ),
    "thresholds": (
        {"rules.linear.corrected._thresholds": lambda *_: []},
        partial(regret, **exact(sharp)),
        2,
    ),
    "clear gain": (
        {"rules.linear.corrected.CLEAR_GAIN": 0},
        partial(regret, lambda x: x[:, 0] + x[:, 1], imputing, runs=20, p=2),
        1.4,
    ),
    "a split's least penalty": ({"rules.tree.learn.LEAST_PENALTY": 0}, splits_on_noise, 1.25),
    "a split's penalty for noise": (
        {"rules.tree.learn.NOISE_PENALTY": 0},
        partial(splits_on_noise, imputing, shrunk=False),
        2,
    ),
    "a tree's correction": (
        {"rules.tree.learn.HALF_CORRECTED_ROWS": np.inf},
        partial(tree_regret, first, zero, n=4000, runs=1),
        2,
    ),
    "a tree's imputation": (
        {"rules.tree.learn.HALF_CORRECTED_ROWS": 0},
        partial(tree_regret, *[lambda x: first(x) / 5] * 2, n=400, runs=10),
        2,
    ),
    "skewness adjustment": (
        {
            "rules.linear.perturbation.Perturbation.adjusted": lambda _, resamples: normalised(
                resamples
            )
        },
        dominant_coefficient_misses,
        2,
    ),
    "steepness": ({"rules.linear.perturbation._steepness": lambda *_: 1}, misplaced_jump_misses, 2),
    "length along the shrunk estimate": (
        {"rules.linear.perturbation._other_squares": lambda drawn, b: _others(drawn, 0 * b)},
        width_among_many,
        1.3,
    ),
    "symmetry on few rows": ({"rules.linear.perturbation.FEW_ROWS": 0}, rare_flag_misses, 1.3),
    "leave-one-out residuals": ({"scores.scores.GREATEST_LEVERAGE": 0}, idle_coefficient_misses, 2),
    "prior rows": (
        {"scores.variance.PRIOR_ROWS": 0},
        partial(value_misses, 0.2, 100, four_treated, n=60, noise=one_in_five),
        2,
    ),
    "common support": (
        {"evaluation.estimate.extrapolation_variance": lambda *_: 0.0},
        unsupported_value_misses,
        2,
    ),
    "common support of a rule": (
        {"evaluation.estimate.extrapolation_variance": lambda *_: 0.0},
        rare_arm_gain_misses,
        2,
    ),
    "skew allowance": (
        {"evaluation.estimate.SKEW_ALLOWANCE": 1},
        partial(value_misses, np.exp(1.125), 500, noise=lambda rng, m: rng.lognormal(m, 1.5)),
        1.4,
    ),
    "refit share": ({"evaluation.value.REFIT_SHARE": 0}, learned_value_misses, 1.5),
    "targeting": (
        {"evaluation.value.targeted": unchanged},
        partial(
            value_error,
            partial(imputing, effect=lambda x: 0.5 + zero(x)),
            0.9,
            runs=40,
            n=100,
            chance=lambda x: expit(2 * x[:, 0] - 2),
            noise=lambda rng, mean: rng.random(len(mean)) < 0.9,
        ),
        1.3,
    ),
    "small part": ({"design.checks.positivity.SMALL_PART": 1}, rows_wrongly_overruled, 2),
}


@pytest.mark.parametrize(("off", "loss", "factor"), CASES.values(), ids=CASES)
def test_the_loss_is_larger_without(monkeypatch, off, loss, factor):
    with_it = loss()
    for name, replacement in off.items():
        monkeypatch.setattr(f"ssitr.{name}", replacement)
    assert loss() > factor * max(with_it, 0)
