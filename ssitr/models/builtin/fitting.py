"""The rounds in which the built-in regression admits terms and adapts their prior."""

import numpy as np

from ssitr.arrays import Floats
from ssitr.models.builtin.candidates import Candidates, Dictionary, Residuals
from ssitr.models.builtin.columns import ByArm, InBlocks, dense_columns
from ssitr.models.builtin.links import Link
from ssitr.models.builtin.shrinkage import (
    UNPENALISED,
    Prior,
    adapted_variances,
    excess_variances,
    ridge,
)
from ssitr.models.builtin.terms import EFFECT, MAIN, Kind, Terms

MOST_ROUNDS = 6
TERMS_PER_ROUND = 32
ADMISSION = 1.6
"""A candidate is admitted if its chi-square passes this multiple of the log size of its block."""

_MOST_LINES = 1000
_UPDATES = 4
_NEGLIGIBLE = 0.02
_VAGUE = 100.0
_SPARSE = np.tile([kind > Kind.PROGNOSIS for kind in Kind], 2)


class LinkFit:
    """The state of the fit on one link, by iteratively reweighted least squares."""

    noise: float
    variances: Floats
    columns: InBlocks | ByArm
    _held: Floats | None

    def __init__(
        self, dictionary: Dictionary, y: Floats, weights: Floats, link: Link, contrasts: Floats
    ) -> None:
        self.dictionary, self.link = dictionary, link
        self.response = (y - link.origin) / link.unit
        self.weights = weights
        self._arm_rows = [np.flatnonzero(c > 0) for c in contrasts if len(contrasts) > 1]
        self.spread = np.sqrt((contrasts**2).mean()) if len(contrasts) else 1.0
        self.codes = [np.ones((1, len(y))), contrasts / self.spread][: 1 + bool(len(contrasts))]
        self.predictor = np.full(len(y), link.start(dictionary.shares @ self.response))
        self.omitted, self.freedom = np.zeros((len(_SPARSE), 3)), 1.0
        self._reweight()
        constants = (Terms.of(np.zeros(1, np.intp), 0, each, Kind.CONSTANT) for each in self._parts)
        first = Terms.joined(*constants, self._lines(MAIN))
        self._use(first, _first_variances(first))
        self.update(steps=3)
        if len(contrasts):
            dictionary.point_indices(self._slopes())
            added = Terms.joined(self._lines(EFFECT), dictionary.prognosis)
            variances = np.append(self.by_term(self.variances), _first_variances(added))
            self._use(Terms.joined(self.terms, added), variances)
            self.update(steps=2)

    def _lines(self, part: int) -> Terms:
        lines = self.dictionary.line_candidates(self._residuals(part))
        room = max(_MOST_LINES // len(self.codes[part]), 1)
        return lines.terms.take(np.sort(np.argsort(-lines.statistics)[:room]))

    def update(self, steps: int = 1) -> None:
        """Adapt the prior and refit, with `steps` of reweighting unless the link is linear."""
        linear = self.link.name == "identity"
        for _ in range(1 if linear else steps):
            gram, moments = self._gram(), self.columns.sums(self.precision * self.working)
            total, error = self.precision @ self.working**2, self.precision.sum() ** -0.5
            for _ in range(_UPDATES if linear or steps == 1 else _UPDATES // 2):
                post = ridge(gram / self.noise, moments / self.noise, self.variances)
                self.variances = adapted_variances(post, self.prior, error * np.sqrt(self.noise))
                if linear:
                    squares = total - post.mean @ (2 * moments - gram @ post.mean)
                    self.noise = max(squares / self._spare(post.retained.sum()), 1e-10)
            self.posterior = ridge(gram / self.noise, moments / self.noise, self.variances)
            self._fitted_precision = self.precision / self.noise
            step = self.columns.combined(self.posterior.mean) - self.predictor
            self.predictor = self.predictor + (step if linear else step.clip(-2, 2))
            self.freedom = self.posterior.retained.sum()
            self._reweight()

    def complete(self) -> None:
        """Add terms, round by round, for as long as they matter."""
        for _ in range(MOST_ROUNDS):
            if not self._grow():
                break
        self.update()

    def _grow(self) -> bool:
        """Add the best candidates and refit; say whether any of them proved to matter."""
        terms, post, dictionary = self.terms, self.posterior, self.dictionary
        dictionary.point_indices(self._slopes())
        sizes = np.bincount(self.prior.term, post.mean**2) * (terms.kind != Kind.CONSTANT)
        functions = np.append(terms.first, terms.second)
        importance = np.bincount(functions, np.tile(sizes, 2)).astype(float)
        importance[0] = 0
        kept = (self.by_term(post.retained) > _NEGLIGIBLE) | (terms.kind <= Kind.PROGNOSIS)
        old, variances = terms.take(kept), self.by_term(self.variances)[kept]
        found = (dictionary.candidates(self._residuals(part), importance) for part in self._parts)
        new = Terms.joined(*(self._admit(each, old, part) for part, each in enumerate(found)))
        start = np.full(len(new.kind), 2 * self.noise / self.precision.sum())
        self._use(Terms.joined(old, new), np.append(variances, start))
        self.update()
        retained = self.by_term(self.posterior.retained)
        return bool((retained[np.isin(self.terms.keys, new.keys)] > 1 / 2).any())

    def leave_one_out(self) -> Floats:
        """Return each row's mean outcome as the other rows predict it, to first order."""
        leverage = self.leverage()
        shift = leverage / (1 - leverage + 1e-9) * (self.working - self.predictor)
        return self.link.mean(self.predictor - shift)

    def covariance(self) -> tuple[Floats, Floats]:
        """Return the `root` and the `excess` variances of a `Regression`."""
        terms, error = self.terms.take(self.prior.term), np.sqrt(self.noise / self.precision.sum())
        own, omitted = excess_variances(self.posterior, self.prior, error)
        by_part = omitted.reshape(-1, len(Kind)).sum(axis=1)
        excess = own + (terms.kind == Kind.CONSTANT) * by_part[terms.part]
        scale = np.where(terms.part == MAIN, 1, self.spread)
        return self.posterior.root / scale, excess / scale**2

    @property
    def _parts(self) -> range:
        return range(len(self.codes))

    def _use(self, terms: Terms, variances: Floats) -> None:
        """Lay out the columns of these terms, those of the main part first."""
        order = np.argsort(terms.part, kind="stable")
        self.terms = terms = terms.take(order)
        widths = np.array([len(codes) for codes in self.codes])[terms.part]
        term, (used, first, second) = np.arange(len(order)).repeat(widths), terms.functions()
        code = np.arange(len(term)) - (widths.cumsum() - widths - terms.part)[term]
        codes, self._held = np.vstack(self.codes), None

        def columns(rows: slice) -> Floats:
            values = self.dictionary.values(used, rows)
            return dense_columns(values, first, second, codes[:, rows].copy(), code)

        if self._arm_rows:
            values = self.dictionary.values(used, slice(None))
            self.columns = ByArm(values[first] * values[second], term, codes, code, self._arm_rows)
        else:
            self.columns = InBlocks(columns, len(self.response))
        # Three or more arms' means are exchangeable, and shrink toward each other.
        free = (terms.kind == Kind.CONSTANT) & (widths == 1)
        block, largest = np.where(free, UNPENALISED, terms.block), self.link.largest_coefficient
        self.prior = Prior(term, block, _SPARSE, self.omitted, largest)
        self.variances = np.where(free, _VAGUE, variances[order])[term]

    def _reweight(self) -> None:
        link, mean = self.link, self.link.response(self.predictor)
        slope, variance, residual = link.slope(mean), link.variance(mean), self.response - mean
        self.precision = self.weights * slope**2 / variance
        self.working = self.predictor + residual / slope
        squares = residual**2 * self.weights.sum() / self._spare(self.freedom)
        self.noise = link.dispersion(squares, variance, self.weights)

    def _spare(self, freedom: float) -> float:
        return max(float(self.weights.sum() - freedom), 1.0)

    def _gram(self) -> Floats:
        if self._held is None or self.link.name != "identity":
            self._held = self.columns.gram(self.precision)
        return np.asarray(self._held)

    def leverage(self) -> Floats:
        """Return the weight of each row's outcome in its own fitted value."""
        return np.asarray(self.columns.variances(self.posterior.root) * self._fitted_precision)

    def _residuals(self, part: int) -> Residuals:
        precision, codes = self.precision / self.noise, self.codes[part]
        score = precision * (self.working - self.predictor)
        if len(codes) == 1:
            arm = np.zeros(len(score), np.intp)
            return Residuals(part, precision * codes[0] ** 2, score * codes[0], arm, np.eye(1))
        # A term rests on few rows of each arm, whose variance may be unusual.
        _, rows, arm = np.unique(codes.argmax(axis=0), return_index=True, return_inverse=True)
        return Residuals(part, (precision + score**2) / 2, score, arm, codes.T[rows].copy())

    def by_term(self, values: Floats) -> Floats:
        """Return the mean over each term's coefficients."""
        return np.bincount(self.prior.term, values) / np.bincount(self.prior.term)

    def _slopes(self) -> Floats:
        """Return the lines' slopes in the main part and, for two arms, in the effect."""
        terms, basis = self.terms, self.dictionary.basis
        single = np.bincount(self.prior.term) == 1
        at = np.flatnonzero(np.isin(terms.kind, [Kind.LINE, Kind.GAP]) & single)
        slopes, line = np.zeros((EFFECT + 1, len(self.dictionary.z))), terms.first[at]
        coefficients = self.by_term(self.posterior.mean)[at]
        slopes[terms.part[at], basis.column[line]] = coefficients * basis.slopes[line]
        return slopes

    def _admit(self, candidates: Candidates, held: Terms, part: int) -> Terms:
        """Return the best candidates, and count the rest as evidence on their blocks."""
        (terms, statistics, counts), width = candidates, len(self.codes[part])
        evidence = width * (statistics - 1 - np.log(np.maximum(statistics, 1))) + 1
        fresh = ~np.isin(terms.keys, held.keys)
        merit = fresh * (evidence - ADMISSION * np.log(counts[terms.kind]))
        best = np.flatnonzero(merit > 0)
        best = best[np.argsort(-merit[best], kind="stable")[:TERMS_PER_ROUND]]
        fresh[best] = False
        left = np.bincount(terms.kind[fresh], minlength=len(Kind)).astype(float)
        typical = np.bincount(terms.kind[fresh], statistics[fresh], len(Kind)) / np.maximum(left, 1)
        left[Kind.STEP], typical[Kind.STEP] = counts[Kind.STEP], 1
        blocks = slice(part * len(Kind), (part + 1) * len(Kind))
        self.omitted[blocks] = np.transpose([left, np.full(len(Kind), width), typical.clip(max=1)])
        return terms.take(best)


def _first_variances(terms: Terms) -> Floats:
    return np.full(len(terms.kind), 0.1)
