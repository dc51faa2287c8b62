"""Training a model on a table or a run, and scoring it beside a linear fit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from controller import learning
from controller.fuzzy.model import Model, Variable
from controller.lab.models.training_data import (
    Signals,
    TrainingRows,
    choose_inputs,
    gather,
    open_signals,
    typed_names,
)
from controller.learning.dynamics import find_feedback, free_run
from controller.learning.estimator import FuzzyRegressor, Progress
from controller.learning.selection import rms
from support.errors import InputError
from support.records import Matrix


@dataclass(frozen=True)
class Job:
    """Which data to learn from."""

    data: Path
    targets: Sequence[str]
    inputs: Sequence[str] = ()
    lags: int | None = None
    period_s: float | None = None
    holdout: int = 0
    test: Path | None = None


class Comparison(NamedTuple):
    """What the model and a linear fit make of some rows."""

    part: str  # training, validation or test
    free_running: bool
    measured: Matrix
    model: Matrix
    linear: Matrix

    def errors(self, output: int) -> tuple[float, float]:
        measured = self.measured[:, output]
        return rms(self.model[:, output] - measured), rms(self.linear[:, output] - measured)


@dataclass(frozen=True)
class Trained:
    model: Model
    estimator: FuzzyRegressor
    comparisons: list[Comparison]
    notes: list[str]


def new_estimator(method: str, options: Mapping[str, Any]) -> FuzzyRegressor:
    """Options that are None keep their defaults."""
    estimator: FuzzyRegressor = getattr(learning, f"{method.title()}Regressor")()
    given = {name: value for name, value in options.items() if value is not None}
    if foreign := sorted(given.keys() - estimator.get_params().keys()):
        flags = (f"--{name.replace('_', '-')}" for name in foreign)
        raise InputError(*(f"{flag} is not an option of {method}; remove it" for flag in flags))
    estimator.set_params(**given)
    return estimator


def train(estimator: FuzzyRegressor, job: Job, progress: Progress) -> Trained:
    signals = open_signals(job.data, job.period_s)
    targets = typed_names(signals, job.targets)
    expert: Model | None = estimator.get_params().get("init")
    own_inputs = _columns_named(expert.inputs, signals) if expert else []
    own_targets = _columns_named(expert.outputs, signals) if expert else []
    named = typed_names(signals, job.inputs) or own_inputs
    inputs = choose_inputs(signals, targets, named, job.lags)
    # The model to tune takes its columns by position, so give them in the order of its names.
    inputs = own_inputs if set(own_inputs) == set(inputs) else inputs
    targets = own_targets if set(own_targets) == set(targets) else targets
    rows, test = _split(gather(signals, inputs, targets), job, signals, inputs, targets)
    y = rows.y if len(targets) > 1 else rows.y[:, 0]
    estimator.fit(rows.x, y, input_names=inputs, output_names=targets, progress=progress)

    model, notes = estimator.model_, list(rows.notes)
    if signals.period_s:
        model = replace(model, metadata={**model.metadata, "period_s": signals.period_s})
    if signals.time_column and not named and signals.time_column not in inputs + targets:
        unknown = "" if signals.period_s else "; it is not all numbers, so give --period"
        notes.append(f"'{signals.time_column}' is taken as the time, not as an input{unknown}")
    unused = [] if named else set(signals.names) - {*inputs, *targets, signals.time_column}
    notes += [
        f"'{n}' has no numbers, so it is no input" for n in sorted(unused) if signals.is_text(n)
    ]
    notes += [
        f"'{name}' {why}, so the model ignores it" for name, why in estimator.ignored_.items()
    ]
    own = [each.name for each in model.inputs]
    if len(own) == len(inputs) and list(map(str.casefold, own)) != list(map(str.casefold, inputs)):
        pairs = (f"{name} ← {column}" for name, column in zip(own, inputs, strict=True))
        notes.append(f"Matched by position: {', '.join(pairs)}")
    return Trained(model, estimator, list(_compare(estimator, rows, test)), notes)


def _columns_named(variables: Sequence[Variable], signals: Signals) -> list[str]:
    """A column for each of the variables, if the data has them all by name."""
    try:
        return typed_names(signals, [each.name for each in variables])
    except InputError:
        return []


def _split(
    rows: TrainingRows, job: Job, signals: Signals, inputs: list[str], targets: list[str]
) -> tuple[TrainingRows, TrainingRows | None]:
    if job.test and job.holdout:
        raise InputError("--test and --holdout both give the test rows; use one of them")
    if job.test:
        others = open_signals(job.test, job.period_s)
        has_lags = any(others.resolve(name)[1] for name in inputs + targets)
        periods = others.period_s or signals.period_s or 1, signals.period_s or others.period_s or 1
        if has_lags and not np.isclose(*periods, rtol=0.02, atol=0):
            apart = f"its samples are {periods[0]:g} s apart, not {periods[1]:g} s"
            raise InputError(f"{job.test}: {apart}; give a --period that suits both")
        return rows, gather(others, inputs, targets)
    if job.holdout > len(rows.x) - 3:
        raise InputError(f"{job.data}: has {len(rows.x):,} usable rows; give a smaller --holdout")
    return (rows[: -job.holdout], rows[-job.holdout :]) if job.holdout else (rows, None)


def _compare(
    estimator: FuzzyRegressor, rows: TrainingRows, test: TrainingRows | None
) -> Iterator[Comparison]:
    x, whole = rows.x[:, estimator.columns_], (estimator.model_, estimator.linear_model_)
    parts = [("training", x, rows.y, whole)]
    if validation := estimator.validation_:
        last = validation.folds[-1].held_out
        models = estimator.chosen_.models[-1], estimator.linear_trial_.models[-1]
        parts.append(("validation", x[last], rows.y[last], models))
    if test:
        parts.append(("test", test.x[:, estimator.columns_], test.y, whole))
    feedback = find_feedback(x, rows.y)
    for part, inputs, y, (model, linear) in parts:
        yield Comparison(part, False, y, model.evaluate(inputs), linear.evaluate(inputs))
        is_shuffled = part == "validation" and validation and not validation.in_time_order
        if feedback and not is_shuffled:
            runs = (free_run(each, inputs, y, feedback) for each in (model, linear))
            yield Comparison(part, True, y, *runs)
