"""From a model to the flat array that kernels run, and back."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from controller.fuzzy import layout
from controller.fuzzy.layout import GRID_POINTS, GRID_ROOM, OPERATORS, Header
from controller.fuzzy.mamdani import sample_curves
from controller.fuzzy.model import CONNECTIVES, CONSEQUENTS, FuzzySet, Model, Variable
from controller.fuzzy.shapes import CODES
from support.records import Matrix, Vector

Sections = dict[str, NDArray[Any]]


def pack(model: Model) -> Vector:
    """A new array, with scratch of its own. Sets and rules keep the model's order."""
    sections = _sets(model) | _premises(model) | _conclusions(model)
    sections["inputs"] = np.array(
        [(v.transform == "log",) for v in model.inputs], layout.Input.dtype
    )
    sections["transformed"] = np.zeros(len(model.inputs))
    sections["strengths"] = np.zeros(len(model.rules))
    sections["unfired"] = np.zeros(len(model.outputs), bool)
    packed = _concatenate(sections)

    header = layout.header(packed)
    header.input_set_count = sum(len(variable.sets) for variable in model.inputs)
    header.implication = OPERATORS.index(model.implication)
    header.aggregation = OPERATORS.index(model.aggregation)
    header.defuzzifier = layout.DEFUZZIFIERS.index(model.defuzzifier)
    header.memberships.start, header.memberships.columns = header.truths.start, 1
    header.memberships.rows = header.input_set_count
    if model.kind == "mamdani":
        sample_curves(packed)
    return packed


def unpack(packed: Vector, model: Model) -> Model:
    """`model`, with the set parameters and coefficients that its packed copy holds now."""
    parameters = iter(layout.set_parameters(packed))
    coefficients = iter(layout.coefficients(packed))

    def current(old: FuzzySet) -> FuzzySet:
        if old.shape not in CONSEQUENTS:
            return replace(old, params=tuple(next(parameters)[: len(old.params)]))
        row = next(coefficients)
        if old.shape == "linear" or row[:-1].any():
            return FuzzySet(old.name, "linear", tuple(row))
        return replace(old, params=(row[-1],))

    def updated(variables: tuple[Variable, ...]) -> tuple[Variable, ...]:
        return tuple(replace(each, sets=tuple(map(current, each.sets))) for each in variables)

    return replace(model, inputs=updated(model.inputs), outputs=updated(model.outputs))


def set_parameters(sets: Iterable[FuzzySet]) -> Matrix:
    """A row of four numbers for each membership function, padded with zeros."""
    return np.array([(*each.params, 0.0, 0.0)[:4] for each in sets]).reshape(-1, 4)


def _concatenate(sections: Sections) -> Vector:
    cells = [Header.dtype.itemsize // 8, *(-(-each.nbytes // 8) for each in sections.values())]
    *starts, size = accumulate(cells)
    packed = np.zeros(size)
    header = layout.header(packed)
    header.size = size
    for (name, content), start in zip(sections.items(), starts, strict=True):
        span = getattr(header, name)
        span.start, span.rows, span.columns = start, *(*content.shape, 1)[:2]
        getattr(layout, name)(packed)[...] = content
    return packed


def _sets(model: Model) -> Sections:
    sides = [model.inputs] if model.kind == "sugeno" else [model.inputs, model.outputs]
    owned = [(k, each) for side in sides for k, owner in enumerate(side) for each in owner.sets]
    return {
        "sets": np.array([(CODES[each.shape], k) for k, each in owned], layout.Set.dtype),
        "set_parameters": set_parameters(each for _, each in owned),
    }


def _premises(model: Model) -> Sections:
    """Turn the rules' conditions into a list of two-way joins, each made only once."""
    *first_sets, set_count = _offsets(model.inputs)
    false, true, first_join = range(2 * set_count, 2 * set_count + 3)
    operators = dict(zip(CONNECTIVES, (model.and_method, model.or_method, "sum"), strict=True))
    joins: list[tuple[int, int]] = []
    passes = []
    premises = [(0.0, 0)] * len(model.rules)
    for connective, operator in operators.items():
        chains = {
            index: [first_sets[v] + s + negated * set_count for v, s, negated in rule.when]
            for index, rule in enumerate(model.rules)
            if rule.connective == connective
        }
        empty = true if connective == "and" else false
        so_far = {index: chain[0] if chain else empty for index, chain in chains.items()}
        made: dict[tuple[int, int], int] = {}
        # Every rule's second term comes before any third, so no join waits for the one before it.
        steps = sorted((n, index) for index, chain in chains.items() for n in range(1, len(chain)))
        for n, index in steps:
            pair = so_far[index], chains[index][n]
            so_far[index] = made.setdefault(pair, first_join + len(joins) + len(made))
        for index, chain in chains.items():
            share = len(chain) if chain and connective == "mean" else 1
            premises[index] = model.rules[index].weight / share, so_far[index]
        if made:
            passes.append((OPERATORS.index(operator), len(joins), len(joins) + len(made)))
            joins += made
    truths = np.zeros(first_join + len(joins))
    truths[true] = 1.0
    return {
        "passes": np.array(passes, layout.Pass.dtype),
        "joins": np.array(joins, layout.Join.dtype),
        "premises": np.array(premises, layout.Premise.dtype),
        "truths": truths,
    }


def _conclusions(model: Model) -> Sections:
    by_output: list[list[tuple[int, int, bool]]] = [[] for _ in model.outputs]
    first_sets = list(_offsets(model.outputs))
    for index, rule in enumerate(model.rules):
        for output, position, negated in rule.then:
            by_output[output].append((index, first_sets[output] + position, negated))

    is_sugeno = model.kind == "sugeno"
    input_sets = sum(len(variable.sets) for variable in model.inputs)
    curves: dict[tuple[int, bool], int] = {}
    conclusions: list[tuple[int, int]] = []
    outputs = []
    for variable, uses in zip(model.outputs, by_output, strict=True):
        first_conclusion, first_curve = len(conclusions), len(curves)
        for index, row, negated in uses:
            if not is_sugeno:
                row = curves.setdefault((input_sets + row, negated), len(curves))
            conclusions.append((index, row))
        middle = variable.range[0] / 2 + variable.range[1] / 2
        outputs.append((middle, first_conclusion, len(conclusions), first_curve, len(curves)))
    return {
        "outputs": np.array(outputs, layout.Output.dtype),
        "conclusions": np.array(conclusions, layout.Conclusion.dtype),
        "coefficients": _coefficients(model) if is_sugeno else np.zeros((0, 1)),
        "curve_sources": np.array(list(curves), layout.CurveSource.dtype),
        "curves": np.zeros((len(curves), GRID_ROOM)),
        "grids": _grids(() if is_sugeno else model.outputs),
        "levels": np.zeros(len(curves)),
        "aggregate": np.zeros(0 if is_sugeno else GRID_ROOM),
    }


def _coefficients(model: Model) -> Matrix:
    rows = [each.params for output in model.outputs for each in output.sets]
    width = max(map(len, rows))
    return np.array([(0.0,) * (width - len(row)) + row for row in rows])


def _grids(outputs: tuple[Variable, ...]) -> Matrix:
    grids = np.zeros((len(outputs), GRID_ROOM))
    for grid, (low, high) in zip(grids, (each.range for each in outputs), strict=True):
        grid[:GRID_POINTS] = low + np.arange(GRID_POINTS) * (high - low) / (GRID_POINTS - 1)
        grid[GRID_POINTS - 1] = high
    return grids


def _offsets(variables: tuple[Variable, ...]) -> Iterator[int]:
    """Where each variable's sets start among them all, and then their number."""
    return accumulate((len(variable.sets) for variable in variables), initial=0)
