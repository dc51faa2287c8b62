"""Choosing a structure, and when to stop training it, on rows that it was not trained on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from controller.fuzzy.model import Model
from controller.learning.dynamics import find_feedback, free_run
from controller.learning.samples import Rows, Samples, thin
from controller.learning.threads import in_threads
from support.records import Matrix, Vector

Split = Literal["auto", "time", "shuffled"]
Stages = Iterator[Callable[[], Model]]  # a stage's model can be built until the next one starts

FEWEST_ROWS = 10  # with fewer, nothing is held out
MANY_ROWS = 3000  # with more, two folds do
FOLD_ROWS = 6000  # a fold trains on no more than this, and is scored on no more
STRETCHES = 20
HOPE = 4  # a candidate may yet repeat the gain of its last two stages this many times


class Candidate(NamedTuple):
    """A structure. `train` yields ever closer fits to the rows, so that it can be stopped early."""

    label: str
    train: Callable[[Rows], Stages]
    patience: int = 3  # stages to go on for after the last good one
    slack: float = 0.0  # a later stage is still good with this much more error than the best
    slows: bool = True  # its gains shrink from stage to stage, so they show how far it can get

    def fit(self, rows: Rows, stages: int | None = None) -> Model:
        *_, build = islice(self.train(rows), stages)
        return build()


class Fold(NamedTuple):
    train: Rows
    held_out: Rows


@dataclass(frozen=True)
class Trial:
    """A candidate at its best stage, and its held-out errors, in standard deviations."""

    label: str
    stages: int
    models: list[Model] = field(repr=False)  # one a fold
    errors: Matrix = field(repr=False)  # (held-out row, output), fold after fold
    free_run_error: float | None = None

    @property
    def error(self) -> float:
        return rms(self.errors)

    @property
    def score(self) -> float:
        """Mostly the one-step error; a good free run tips the balance."""
        if self.free_run_error is None:
            return typical(self.errors)
        return float(typical(self.errors) ** 0.75 * min(self.free_run_error, 1e3) ** 0.25)


def rms(errors: Matrix) -> float:
    """Infinite where a model has run away."""
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.nan_to_num(np.sqrt(np.mean(np.square(errors))), nan=np.inf, posinf=np.inf))


def typical(errors: Matrix) -> float:
    """The geometric mean over stretches, so that one odd stretch does not decide a ranking."""
    return float(np.exp(_log_errors(errors).mean()))


def _log_errors(errors: Matrix) -> Vector:
    count = min(STRETCHES, max(len(errors) // 5, 1))
    squares = np.minimum(np.abs(errors), 1e100).mean(axis=1) ** 2
    starts = np.arange(count) * len(errors) // count
    means = np.add.reduceat(squares, starts) / np.diff(starts, append=len(errors))
    # A stretch at rest is fitted almost exactly, and would outweigh all the others.
    return np.asarray(np.log(means + 0.05 * means.mean() + 1e-24) / 2)


def is_sweep(x: Matrix) -> bool:
    """Whether the rows list an experiment's settings, one changed at a time, and not a signal."""
    if x.shape[1] < 2 or any(len(np.unique(column)) > len(x) / 4 for column in x.T):
        return False
    one_changes = np.mean(np.count_nonzero(np.diff(x, axis=0), axis=1) == 1)
    return bool(one_changes > 0.5 and len(np.unique(x, axis=0)) > 0.9 * len(x))


def _next_model(stages: Stages) -> Model | None:
    build = next(stages, None)
    return build() if build else None


def _may_reach(errors: list[float], goal: float) -> bool:
    return len(errors) < 3 or errors[-1] * (errors[-1] / errors[-3]) ** HOPE <= goal


class Validation:
    """Folds of unbroken stretches of rows. The last one trains on the past and tests the future."""

    def __init__(self, samples: Samples, share: float, split: Split, seed: int) -> None:
        self.samples = samples
        feedback = find_feedback(samples.x, samples.y)
        shuffled = split == "shuffled" or (split == "auto" and not feedback and is_sweep(samples.x))
        self.in_time_order = not shuffled
        self.feedback = [] if shuffled else feedback
        count = len(samples.x)
        order = np.random.default_rng(seed).permutation(count) if shuffled else np.arange(count)
        size = min(max(round(share * count), 1), count - 2)
        if count <= MANY_ROWS:
            ends = range(count, size - 1, -size)[:10]
            blocks = [order[end - size : end] for end in reversed(ends)]
        else:
            pieces = np.array_split(order[:-size], STRETCHES)
            blocks = [np.concatenate(pieces[1::4]), order[-size:]]
        self.folds = [
            Fold(thin(np.setdiff1d(order, block), FOLD_ROWS), np.sort(block)) for block in blocks
        ]
        self._scored = [thin(fold.held_out, FOLD_ROWS) for fold in self.folds]

    def run(self, candidate: Candidate, rival: Trial | None = None) -> Trial:
        """Train every fold in step, until their error stops falling or cannot reach the rival's."""
        runs = [candidate.train(fold.train) for fold in self.folds]
        models = [next(run)() for run in runs]  # in turn, as folds may share what they set up
        errors = self._errors(models)
        best = Trial(candidate.label, 1, models, errors)
        least = [typical(errors)]  # up to each stage
        goal = typical(rival.errors) if rival and candidate.slows else np.inf
        while len(least) - best.stages < candidate.patience and _may_reach(least, goal):
            newer = in_threads(_next_model, runs)
            if not any(newer):
                break
            models = [new or old for new, old in zip(newer, models, strict=True)]
            errors = self._errors(models)
            least.append(least[-1])
            if (error := typical(errors)) < (0.999 + candidate.slack) * least[-1]:
                least[-1] = min(least[-1], error)
                best = Trial(candidate.label, len(least), models, errors)
        return replace(best, free_run_error=self._free_run_error(best.models))

    def beats(self, trial: Trial, linear: Trial) -> bool:
        """Better over all and in most stretches, and no worse in the future or running free."""
        ours, theirs = (np.square(each.errors).mean(axis=1) + 1e-24 for each in (trial, linear))
        last = len(self._scored[-1])
        if ours.mean() > 0.98 * theirs.mean() or ours[-last:].mean() > 1.1 * theirs[-last:].mean():
            return False
        if (trial.free_run_error or 0.0) > 1.1 * (linear.free_run_error or 0.0):
            return False
        gains = _log_errors(linear.errors) - _log_errors(trial.errors)
        return bool(gains.mean() > 2 * gains.std() / np.sqrt(len(gains)))

    def _errors(self, models: Sequence[Model]) -> Matrix:
        x, y = self.samples.x, self.samples.y
        errors = [
            model.evaluate_rows(x[rows], threads=1).values - y[rows]
            for model, rows in zip(models, self._scored, strict=True)
        ]
        return np.concatenate(errors) / self.samples.outputs.scale

    def _free_run_error(self, models: Sequence[Model]) -> float | None:
        if not 0 < len(self.feedback) < len(self.samples.used):
            return None  # nothing drives the system, so its free run says little of the model
        x, y = self.samples.x, self.samples.y
        stretches = [fold.held_out[:FOLD_ROWS] for fold in self.folds]
        errors = [
            free_run(model, x[rows], y[rows], self.feedback) - y[rows]
            for model, rows in zip(models, stretches, strict=True)
        ]
        with np.errstate(over="ignore"):
            return rms(np.concatenate(errors) / self.samples.outputs.scale)
