"""Looking inside a model: its sets as curves, and what happens for one sample."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from controller.fuzzy import layout
from controller.fuzzy.engine import evaluate_sample
from controller.fuzzy.model import FuzzySet, Model
from controller.fuzzy.packing import pack, set_parameters
from controller.fuzzy.shapes import CODES, membership
from support.jit import kernel
from support.records import Vector


@dataclass(frozen=True)
class Explanation:
    inputs: Vector
    strengths: Vector  # of each rule, times its weight
    outputs: Vector
    unfired: NDArray[np.bool_]


def explain(model: Model, x: ArrayLike) -> Explanation:
    packed, outputs = pack(model), np.empty(len(model.outputs))
    inputs = np.array(x, float).reshape(len(model.inputs))
    evaluate_sample(packed, inputs, outputs)
    return Explanation(inputs, layout.strengths(packed), outputs, layout.unfired(packed))


def membership_curve(fuzzy_set: FuzzySet, x: ArrayLike) -> Vector:
    """The set's membership at each of `x`, which is already transformed."""
    values = np.array(x, float, ndmin=1)
    a, b, c, d = set_parameters([fuzzy_set])[0]
    _apply(CODES[fuzzy_set.shape], a, b, c, d, values)
    return values


@kernel
def _apply(shape: int, a: float, b: float, c: float, d: float, values: Vector) -> None:
    for k in range(len(values)):
        values[k] = membership(shape, values[k], a, b, c, d)
