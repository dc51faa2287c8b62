"""A controller that reads as a few sentences (Jiménez, González and Contreras).

Each input is covered by triangles that sum to one, and each triangle is a rule with a singleton.
Rules whose singletons nearly coincide merge, and fire with the mean of their memberships.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice, pairwise
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from controller.fuzzy.model import FuzzySet, Model, Rule, Term
from controller.learning.descent import (
    CurveFit,
    cholesky,
    differences,
    levenberg_marquardt,
    solve,
    spaced,
)
from controller.learning.dynamics import signal_and_lag
from controller.learning.estimator import FuzzyRegressor, Ladder
from controller.learning.samples import Rows, Samples, term_names, thin
from controller.learning.selection import Candidate, Stages, Trial, rms
from support.records import Matrix, Vector

Groups = list[list[int]]  # for each rule, its sets, numbered through all the inputs

MOST_SETS = 9  # that a reader can tell apart
SEARCH_ROWS = 3000
FIT_ROWS = 100_000
NEARLY = 0.1  # of the span of the singletons


@dataclass(kw_only=True, eq=False, repr=False)
class InterpretableRegressor(FuzzyRegressor):
    """Adds `sets` from 2 to 9 until the held-out RMS error is within `target_error`.

    The target defaults to 5% of the output's standard deviation; if it cannot be met, growth ends
    when it stops paying. With `lag_search`, of inputs named like `e`, `e[k-1]` and `e[k-2]`, only
    the lags that help are kept. `tune_peaks` moves the inner peaks.
    """

    sets: Annotated[int, Field(ge=2, le=MOST_SETS)] | None = None
    target_error: Annotated[float, Field(gt=0)] | None = None
    lag_search: bool = True
    tune_peaks: bool = False

    method: ClassVar[str] = "interpretable"
    worthwhile_gain: ClassVar[float] = 0.05

    def _target(self, samples: Samples) -> float:
        return self.target_error / samples.outputs.scale[0] if self.target_error else 0.05

    def _is_good_enough(self, trial: Trial, samples: Samples) -> bool:
        return trial.error <= self._target(samples)

    def _choose_inputs(self, samples: Samples) -> Samples:
        signals = [signal_and_lag(name)[0] for name in samples.input_names]
        if not self.lag_search or len(set(signals)) == len(signals):
            return samples
        rows = thin(np.arange(len(samples.x)), SEARCH_ROWS)
        x, y = samples.inputs.values[:, rows], samples.outputs.values[0, rows]
        kept = search_lags(x, y, [signals[i] for i in samples.used], self._target(samples))
        self.columns_ = [samples.used[i] for i in kept]
        names = tuple(samples.input_names[i] for i in self.columns_)
        return replace(samples, x=samples.x[:, self.columns_], input_names=names)

    def _ladders(self, samples: Samples) -> list[Ladder]:
        counts = [self.sets] if self.sets else range(2, MOST_SETS + 1)
        return [[Candidate(f"{n} sets an input", partial(self._train, samples, n)) for n in counts]]

    def _train(self, samples: Samples, count: int, rows: Rows) -> Stages:
        x, y = samples.inputs.values, samples.outputs.values[0]
        few, rows = thin(rows, SEARCH_ROWS), thin(rows, FIT_ROWS)
        peaks = np.array([samples.inputs.evenly(index, count) for index in range(len(x))])
        if self.tune_peaks and count > 2:
            peaks = _tuned_peaks(peaks, x[:, few], y[few])
        seen = _seen_at_peaks(peaks, x[:, few], y[few])
        groups = merge_rules(memberships(peaks, x[:, few]), y[few], seen)
        singletons = fit_singletons(memberships(peaks, x[:, rows]), y[rows], seen, groups)[0]
        yield partial(_model, samples, peaks, groups, singletons)


def memberships(peaks: Matrix, x: Matrix) -> Matrix:
    """(set, sample) of triangles that sum to one; beyond the end peaks they stay level."""
    corners = np.eye(peaks.shape[1])
    return np.array(
        [np.interp(row, own, c) for row, own in zip(x, peaks, strict=True) for c in corners]
    )


def fit_singletons(
    degrees: Matrix, y: Vector, seen: Vector, groups: Groups | None = None
) -> tuple[Vector, Vector]:
    """The singletons and the errors. Of the many best fits, it is the nearest to those `seen`."""
    if groups:
        degrees = np.array([degrees[each].mean(axis=0) for each in groups])
        seen = np.array([seen[each].mean() for each in groups])
    strengths = degrees / degrees.sum(axis=0)
    factor = cholesky(strengths @ strengths.T, 1e-10 * len(y))
    singletons = seen + solve(factor, strengths @ (y - seen @ strengths))
    return singletons, y - singletons @ strengths


def merge_rules(degrees: Matrix, y: Vector, seen: Vector) -> Groups:
    """Merge the closest singletons first, for as long as the error grows by under 5% in all."""
    groups = [[index] for index in range(len(degrees))]
    singletons, errors = fit_singletons(degrees, y, seen, groups)
    allowed = 1.05 * rms(errors)
    refused: Groups = []
    while len(groups) > 2:
        close = [
            (gap, groups[a], groups[b])
            for a, b in pairwise(np.argsort(singletons))
            if (gap := singletons[b] - singletons[a]) <= NEARLY * np.ptp(singletons)
            and sorted(groups[a] + groups[b]) not in refused
        ]
        if not close or len(refused) > 20:
            break
        _, *pair = min(close)
        merged = sorted(pair[0] + pair[1])
        fewer = sorted([merged, *(each for each in groups if each not in pair)])
        refitted, errors = fit_singletons(degrees, y, seen, fewer)
        if rms(errors) <= allowed:
            groups, singletons = fewer, refitted
        else:
            refused.append(merged)
    return groups


def search_lags(x: Matrix, y: Vector, signals: list[str], target: float) -> list[int]:
    """The best lag of each signal, and then further ones while each takes off a tenth."""
    peaks = np.linspace(x.min(axis=1), x.max(axis=1), 3, axis=1)
    degrees = memberships(peaks, x).reshape(len(x), 3, -1)
    lags_of = defaultdict(list)
    for index, signal in enumerate(signals):
        lags_of[signal].append(index)

    @cache
    def error(inputs: frozenset[int]) -> float:
        own = degrees[sorted(inputs)].reshape(-1, len(y))
        return rms(fit_singletons(own, y, np.zeros(len(own)))[1])

    def with_best(inputs: frozenset[int], choices: Iterable[int]) -> frozenset[int]:
        return min((inputs | {each} for each in choices), key=error)

    def exchanged(inputs: frozenset[int]) -> frozenset[int]:
        for each in sorted(inputs):
            inputs = with_best(inputs - {each}, lags_of[signals[each]])
        return inputs

    kept = exchanged(exchanged(frozenset(lags[0] for lags in lags_of.values())))
    while error(kept) > target:
        more = exchanged(with_best(kept, range(len(x))))
        if error(more) > 0.9 * error(kept):
            break
        kept = more
    while len(kept) > 1:  # a whole signal may be of no use
        fewer = min((kept - {each} for each in sorted(kept)), key=error)
        if error(fewer) > 1.02 * error(kept):
            break
        kept = fewer
    return sorted(kept)


def _seen_at_peaks(peaks: Matrix, x: Matrix, y: Vector) -> Vector:
    return np.ravel(y[np.abs(x[:, None] - peaks[:, :, None]).argmin(axis=2)])


def _tuned_peaks(peaks: Matrix, x: Matrix, y: Vector) -> Matrix:
    def moved(point: Vector) -> Matrix:
        return np.array(list(map(spaced, peaks, point.reshape(len(peaks), -1))))

    def predict(point: Vector) -> Vector:
        return y - fit_singletons(memberships(moved(point), x), y, np.zeros(peaks.size))[1]

    start = np.zeros(peaks.size - len(peaks))
    fit = CurveFit(predict, partial(differences, predict), y, start, spread=1.0)
    steps = levenberg_marquardt(fit, start, (start - 1.5, start + 1.5))
    return moved([start, *islice(steps, 15)][-1])


def _model(samples: Samples, peaks: Matrix, groups: Groups, singletons: Vector) -> Model:
    count = peaks.shape[1]

    def triangles(index: int) -> list[FuzzySet]:
        own = samples.inputs.restore(index, peaks[index])
        names = term_names(own)
        if count <= 3 and abs(own[0] + own[-1]) < 0.2 * np.ptp(own):  # centred on zero
            names = ["negative", *["about zero"] * (count - 2), "positive"]
        shapes = ["linzmf", *["trimf"] * (count - 2), "linsmf"]
        return [
            FuzzySet(name, shape, tuple(own[max(n - 1, 0) : n + 2]))
            for n, (name, shape) in enumerate(zip(names, shapes, strict=True))
        ]

    rules = [
        Rule(
            tuple(Term(samples.used[each // count], each % count) for each in group),
            (Term(0, index),),
            connective="mean" if len(group) > 1 else "and",
        )
        for index, group in enumerate(groups)
    ]
    values = samples.outputs.restore(0, singletons)
    named = zip(term_names(values), values, strict=True)
    output = samples.output_variable(0, (FuzzySet(name, "constant", (v,)) for name, v in named))
    return Model(
        samples.input_variables(map(triangles, range(len(peaks)))), (output,), tuple(rules)
    )
