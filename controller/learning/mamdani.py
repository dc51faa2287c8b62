"""Tuning a Mamdani model's sets and rule weights to data, through the engine that will run it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, InstanceOf

from controller.fuzzy.model import FuzzySet, Model, Rule, Term
from controller.learning.clustering import occupied_cells
from controller.learning.descent import CurveFit, levenberg_marquardt
from controller.learning.estimator import Epochs, FuzzyRegressor, Ladder, SetCount
from controller.learning.premises import HALF_HEIGHT
from controller.learning.samples import Rows, Samples, Scaled, per_input, term_names, thin
from controller.learning.selection import Candidate, Stages
from controller.learning.tunable import Tunable
from support.errors import InputError

MAX_DRAWN_RULES = 81
EPOCH_WORK = 300_000  # rows × parameters that an epoch may evaluate, beyond five rows a parameter
EPOCHS_A_STAGE = 5
SLACK = 0.1


@dataclass(kw_only=True, eq=False, repr=False)
class MamdaniRegressor(FuzzyRegressor):
    """Tunes `init`, an expert's model whose inputs and outputs are the columns, in order.

    With none, the rules are drawn from the data, on `sets` and `output_sets` Gaussians.
    """

    init: InstanceOf[Model] | None = None
    sets: SetCount | Sequence[SetCount] | None = None
    output_sets: Annotated[int, Field(ge=2, le=50)] = 7
    epochs: Epochs = 40

    method: ClassVar[str] = "mamdani"
    many_outputs: ClassVar[bool] = True
    worthwhile_gain: ClassVar[float] = 0.05

    def _ladders(self, samples: Samples) -> list[Ladder]:
        if expert := self.init:
            self._check_expert(expert, samples)
            train = partial(self._train, samples, lambda _: expert)
            return [[Candidate("the given rules", train, slack=SLACK)]]
        if self.sets is None:
            grids = [samples.grid_counts(n, MAX_DRAWN_RULES) for n in (2, 3, 4, 5, 7)]
        else:
            grids = [per_input(self.sets, samples)]
        ladder = []
        for counts in grids:
            draw = partial(draw_rules, samples, counts, self.output_sets)
            label = f"rules drawn on {'×'.join(map(str, counts))} sets"
            ladder.append(Candidate(label, partial(self._train, samples, draw), slack=SLACK))
        return [ladder]

    def _check_expert(self, expert: Model, samples: Samples) -> None:
        if self.sets is not None:
            raise InputError("the model to tune has its own sets; give it, or a count of sets")
        if expert.kind != "mamdani":
            raise InputError("the model to tune is a Sugeno one; give a Mamdani one, or use anfis")
        for side, variables, names in (
            ("inputs", expert.inputs, samples.input_names),
            ("outputs", expert.outputs, samples.output_names),
        ):
            if len(variables) != len(names):
                own = ", ".join(each.name for each in variables)
                cure = f"choose {len(variables)} columns, not {len(names)}"
                raise InputError(f"the model to tune has the {side} {own}; {cure}")
        for variable, column in zip(expert.inputs, samples.x.T, strict=True):
            if variable.transform == "log" and column.min() <= 0:
                problem = f"'{variable.name}' is on a log scale, but the data has {column.min():g}"
                raise InputError(f"{problem}; keep only the rows where it is above zero")

    def _train(self, samples: Samples, first: Callable[[Rows], Model], rows: Rows) -> Stages:
        tunable = Tunable(replace(first(rows), metadata={}))
        point = np.zeros_like(tunable.bounds[0])
        rows = thin(rows, max(EPOCH_WORK // len(point), 5 * len(point)))
        x, scale = np.ascontiguousarray(samples.x[rows]), samples.outputs.scale
        fit = CurveFit(
            lambda point: np.ravel(tunable.predict(point, x) / scale),
            lambda point: (tunable.jacobian(point, x) / scale).reshape(len(point), -1),
            np.ravel(samples.y[rows] / scale),
            start=point,
            spread=1.0,
        )
        yield partial(tunable.model, point)
        steps = islice(levenberg_marquardt(fit, point, tunable.bounds), self.epochs)
        while stage := list(islice(steps, EPOCHS_A_STAGE)):
            yield partial(tunable.model, stage[-1])


def draw_rules(samples: Samples, counts: list[int], output_sets: int, rows: Rows) -> Model:
    """A rule for each cell that holds data, with the output set nearest its mean (Wang-Mendel)."""
    rows = thin(rows, 10_000)
    x, y = samples.inputs.values[:, rows], samples.outputs.values[:, rows]
    centres = [samples.inputs.evenly(*each) for each in enumerate(counts)]
    cells = occupied_cells(x, centres, MAX_DRAWN_RULES)
    log_firing = np.zeros((len(cells), len(rows)))
    for values, own, asked in zip(x, centres, cells.T, strict=True):
        log_firing -= np.square(3 * (values - own[asked, None]) * len(own) / (np.ptp(own) + 1))
    weights = np.exp(log_firing - log_firing.max(axis=1, keepdims=True))
    means = weights @ y.T / weights.sum(axis=1, keepdims=True)
    low, high = samples.outputs.extent.T
    links = np.rint((means - low) / (high - low) * (output_sets - 1)).astype(int)
    rules = [
        Rule(
            tuple(Term(i, s) for i, s, n in zip(samples.used, when, counts, strict=True) if n > 1),
            tuple(Term(*each) for each in enumerate(then)),
        )
        for when, then in zip(cells.tolist(), links.tolist(), strict=True)
    ]
    outputs = []
    for index in range(len(y)):
        sets = _even_sets(samples.outputs, index, output_sets)
        (sigma, lowest), (_, highest) = sets[0].params, sets[-1].params
        # A centroid reaches the extremes only if the end sets lie whole within the range.
        span = (lowest - 3 * sigma, highest + 3 * sigma)
        outputs.append(replace(samples.output_variable(index, sets), range=span))
    inputs = samples.input_variables(
        _even_sets(samples.inputs, *each) for each in enumerate(counts)
    )
    return Model(inputs, tuple(outputs), tuple(rules))


def _even_sets(scaled: Scaled, variable: int, count: int) -> list[FuzzySet]:
    if count == 1:
        return []
    centres = scaled.restore(variable, scaled.evenly(variable, count))
    spacing = scaled.scale[variable] * np.ptp(scaled.extent[variable]) / (count - 1)
    sigma = spacing / 2 / HALF_HEIGHT
    named = zip(term_names(centres), centres, strict=True)
    return [FuzzySet(name, "gaussmf", (sigma, centre)) for name, centre in named]
