"""Finding inputs for which no rule fires."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from controller.fuzzy.model import SHAPES, Model, Variable
from support.records import Matrix, Vector

_MAX_PROBES = 100_000
_MAX_WORK = 500_000_000  # probes × the model's size, which keeps the search to about a second


@dataclass(frozen=True)
class Gap:
    output: str
    share: float  # of the inputs' ranges; 0 if the gap is only an edge or a sliver
    example: tuple[tuple[str, float], ...]  # each input's name and value

    def __str__(self) -> str:
        extent = f"in {100 * self.share:.4g}% of" if self.share else "on an edge or a sliver of"
        place = ", ".join(f"{name} = {value:.6g}" for name, value in self.example)
        return f"no rule gives '{self.output}' a value {extent} the inputs' ranges, as at {place}"


def find_gaps(model: Model) -> list[Gap]:
    """One `Gap` for each output that has any, within the inputs' ranges.

    Whether a rule fires changes only at the corners of its sets. So trying every combination of
    corners, and of points between them, misses nothing. Too many combinations are sampled.
    """
    random = np.random.default_rng(0)
    variables = len(model.inputs) + len(model.outputs)
    count = min(_MAX_PROBES, _MAX_WORK // ((len(model.rules) + 100) * variables))
    low, high = np.transpose([variable.range for variable in model.inputs])
    uniform = random.uniform(low, high, (count, len(low)))
    corners = _combinations([_landmarks(each) for each in model.inputs], count, random)
    probes = np.vstack([uniform, corners])
    unfired = model.evaluate_rows(probes).unfired
    names = [variable.name for variable in model.inputs]
    return [
        Gap(
            output.name,
            float(misses[:count].mean()),
            tuple(zip(names, probes[misses.argmax()].tolist(), strict=True)),
        )
        for output, misses in zip(model.outputs, unfired.T, strict=True)
        if misses.any()
    ]


def _landmarks(variable: Variable) -> Vector:
    """The ends of the range, the sets' corners and centres, and a point between each two."""
    places = np.array(
        [
            value
            for each in variable.sets
            for name, value in zip(SHAPES[each.shape], each.params, strict=True)
            if not name.endswith(("width", "slope", "exponent"))
        ]
    )
    low, high = variable.set_range
    places = places[(low < places) & (places < high)]
    places = np.union1d(np.exp(places) if variable.transform == "log" else places, variable.range)
    return np.union1d(places, places[:-1] / 2 + places[1:] / 2)


def _combinations(choices: Sequence[Vector], limit: int, random: np.random.Generator) -> Matrix:
    if math.prod(map(len, choices)) > limit:
        return np.column_stack([random.choice(each, limit) for each in choices])
    return np.array(list(product(*choices)))
