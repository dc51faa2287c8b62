"""A Mamdani model as a vector of numbers, any value of which (within bounds) stays readable.

Sets move and widen with a stretching of their variable's axis that leaves the end sets' centres in
place. So sets keep their order, and cores stay in range. The feet of an input's sets may only
spread, and no weight falls to zero, so whatever the rules covered stays covered.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from controller.fuzzy import layout
from controller.fuzzy.engine import evaluate_sample
from controller.fuzzy.evaluator import evaluate_each
from controller.fuzzy.mamdani import mamdani_output, sample_curves
from controller.fuzzy.model import SHAPES, FuzzySet, Model, Variable
from controller.fuzzy.packing import pack, set_parameters
from controller.learning.descent import NUDGE, differences, spaced
from support.jit import kernel
from support.records import Matrix, Vector


class Factor(NamedTuple):
    """A factor on some start value: its limits, and how far its logarithm is expected to go."""

    least: float
    most: float
    spread: float


# With few rows, the expert's rules and the even overlap of an input's sets are what to trust.
INPUT_GAP = Factor(0.3, 3.3, spread=1.0)
INPUT_OVERLAP = Factor(0.5, 2.0, spread=0.5)  # of all the sets of one input together
INPUT_WIDTH = Factor(0.4, 2.5, spread=0.2)
INPUT_FOOT = Factor(1.0, 2.5, spread=0.2)
OUTPUT_GAP = Factor(0.3, 3.3, spread=2.0)
OUTPUT_OVERLAP = Factor(0.5, 2.0, spread=2.0)
OUTPUT_WIDTH = Factor(0.2, 3.0, spread=2.0)
LEAST_WEIGHT, WEIGHT_SPREAD = 0.01, 0.2


class Tunable:
    """A point holds the sets' factors and then the weights', as logarithms measured in spreads.

    So the point of all zeros is the model itself.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._axes = [_Axis(each, is_input=True) for each in model.inputs]
        self._axes += [_Axis(each, is_input=False) for each in model.outputs]
        factors = [each for axis in self._axes for each in axis.factors]
        self._first_weight = len(factors)
        for weight in (rule.weight or 1.0 for rule in model.rules):
            factors.append(Factor(min(LEAST_WEIGHT / weight, 1.0), 1 / weight, WEIGHT_SPREAD))
        least, most, self._spreads = np.transpose(factors)
        self.bounds = np.log(least) / self._spreads, np.log(most) / self._spreads
        # Building and packing a model takes longer than running it, so one copy is rewritten.
        self._packed = pack(model)
        self._parameters = layout.set_parameters(self._packed)
        self._weights = np.asarray(layout.premises(self._packed))["weight"]
        self._start_weights = self._weights.copy()

    def model(self, point: Vector) -> Model:
        variables, factors = self._parts(point)
        rules = tuple(
            replace(rule, weight=min(rule.weight * factor, 1.0))
            for rule, factor in zip(self._model.rules, factors, strict=True)
        )
        count = len(self._model.inputs)
        return replace(
            self._model, inputs=variables[:count], outputs=variables[count:], rules=rules
        )

    def predict(self, point: Vector, x: Matrix) -> Matrix:
        """What `model(point)` makes of the rows `x`."""
        y = np.empty((len(x), len(self._model.outputs)))
        evaluate_each(self._packed_at(point), x, y, np.empty(y.shape, bool))
        return y

    def jacobian(self, point: Vector, x: Matrix) -> Matrix:
        """(parameter, row, output), by differences."""
        of_sets, of_weights = np.split(point, [self._first_weight])
        by_sets = differences(lambda sets: self.predict(np.append(sets, of_weights), x), of_sets)
        changes = np.zeros((len(of_weights), *by_sets.shape[1:]))
        factor, y = math.exp(NUDGE * WEIGHT_SPREAD), np.empty(len(self._model.outputs))
        _weaken_each_rule(self._packed_at(point), x, factor, y, changes)
        return np.concatenate([by_sets, changes / NUDGE])

    def _parts(self, point: Vector) -> tuple[tuple[Variable, ...], Vector]:
        """The inputs and outputs, and the factors on the rules' weights."""
        logs = point * self._spreads
        of_sets = iter(logs[: self._first_weight].tolist())
        variables = tuple(axis.variable(of_sets) for axis in self._axes)
        return variables, np.exp(logs[self._first_weight :])

    def _packed_at(self, point: Vector) -> Vector:
        variables, factors = self._parts(point)
        self._parameters[:] = set_parameters(each for owner in variables for each in owner.sets)
        self._weights[:] = self._start_weights * factors
        sample_curves(self._packed)
        return self._packed


@kernel
def _weaken_each_rule(packed: Vector, x: Matrix, factor: float, y: Vector, changes: Matrix) -> None:
    """How each output `changes` when one rule is weaker. Most rules change nothing in a row."""
    strengths, outputs = layout.strengths(packed), layout.outputs(packed)
    conclusions, levels = layout.conclusions(packed), layout.levels(packed)
    only_strongest = layout.header(packed).aggregation == layout.MAX
    for row in range(len(x)):
        evaluate_sample(packed, x[row], y)
        for index in range(len(outputs)):
            for k in range(outputs[index].first_conclusion, outputs[index].stop_conclusion):
                rule, curve = conclusions[k].rule, conclusions[k].row
                strength, level = strengths[rule], levels[curve]
                if strength > 0.0 and (strength == level or not only_strongest):
                    strengths[rule] = factor * strength
                    value, fired = mamdani_output(packed, index)
                    changes[rule, row, index] = value - y[index] if fired else 0.0
                    strengths[rule], levels[curve] = strength, level


@cache
def _core(shape: str) -> list[int]:
    """Which of a shape's parameters place it. The others are its feet, widths or slopes."""
    places = ("centre", "peak", "shoulder")
    return [index for index, name in enumerate(SHAPES[shape]) if name.endswith(places)]


def _is_foot(name: str) -> bool:
    return name.endswith(("foot", "left", "right"))


class _Axis:
    def __init__(self, variable: Variable, is_input: bool) -> None:
        self._start = variable
        self._centres = [np.mean(np.take(each.params, _core(each.shape))) for each in variable.sets]
        self._knots = np.unique(np.clip(self._centres, *variable.set_range))
        self._gaps = len(self._knots) - 1 if len(self._knots) > 2 else 0
        gap, overlap = (INPUT_GAP, INPUT_OVERLAP) if is_input else (OUTPUT_GAP, OUTPUT_OVERLAP)
        self.factors = [*[gap] * self._gaps, overlap] if variable.sets else []
        for each in variable.sets:
            for index, name in enumerate(SHAPES[each.shape]):
                if index not in _core(each.shape):
                    own = INPUT_FOOT if _is_foot(name) else INPUT_WIDTH
                    self.factors.append(own if is_input else OUTPUT_WIDTH)
        self._last: tuple[list[float], Variable] = ([0.0] * len(self.factors), variable)

    def variable(self, logs: Iterator[float]) -> Variable:
        own = [next(logs) for _ in self.factors]
        if own != self._last[0]:  # a difference nudges one variable at a time
            knots, moved, stretches = self._knots, self._knots, np.ones(len(self._knots))
            if self._gaps:
                moved = spaced(knots, np.array(own[: self._gaps]))
                stretches = np.gradient(moved) / np.gradient(knots)
            factors = map(math.exp, own[self._gaps :])
            widenings = next(factors) * np.interp(self._centres, knots, stretches)
            sets = [
                self._set(each, moved - knots, widening, factors)
                for each, widening in zip(self._start.sets, widenings, strict=True)
            ]
            self._last = own, replace(self._start, sets=tuple(sets))
        return self._last[1]

    def _set(
        self, start: FuzzySet, shifts: Vector, widening: float, factors: Iterator[float]
    ) -> FuzzySet:
        core = _core(start.shape)
        params = (start.params + np.interp(start.params, self._knots, shifts)).tolist()
        for index, name in enumerate(SHAPES[start.shape]):
            if _is_foot(name):
                shoulder = params[index + 1 if index < core[0] else index - 1]
                params[index] = shoulder + (params[index] - shoulder) * next(factors)
            elif index not in core:
                power = 1 if name.endswith("width") else -1 if name.endswith("slope") else 0
                params[index] = start.params[index] * next(factors) * widening**power
        return FuzzySet(start.name, start.shape, params)
