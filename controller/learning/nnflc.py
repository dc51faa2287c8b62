"""NNFLC (Lin and Lee, 1991): sets, then rules, then fewer rules, then backpropagation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from controller.fuzzy.model import FuzzySet, Model, Rule, Term
from controller.learning.clustering import competitive_centres, occupied_cells
from controller.learning.descent import CurveFit, levenberg_marquardt
from controller.learning.estimator import Epochs, FuzzyRegressor, Ladder, SetCount
from controller.learning.network import ANY, Network
from controller.learning.samples import Rows, Samples, per_input, term_names, thin
from controller.learning.selection import Candidate, Stages
from support.records import Matrix, Vector

MAX_RULES = 400
MOST_CELLS = 4096  # of a grid that is chosen here; its fullest cells become the rules
TUNING_ROWS = 8000
EPOCHS_A_ROUND = 8
SPREAD = 0.2


@dataclass(kw_only=True, eq=False, repr=False)
class NnflcRegressor(FuzzyRegressor):
    """Any number of outputs. Validation chooses the `sets` of the inputs unless they are given.

    A set starts as wide as the distance to its nearest neighbour, divided by `overlap`.
    """

    sets: SetCount | Sequence[SetCount] | None = None
    output_sets: Annotated[int, Field(ge=2, le=100)] = 25
    overlap: Annotated[float, Field(ge=0.1, le=10)] = 1.0
    epochs: Epochs = 64
    log_inputs: bool = True

    method: ClassVar[str] = "nnflc"
    many_outputs: ClassVar[bool] = True

    def _ladders(self, samples: Samples) -> list[Ladder]:
        if self.sets is None:
            grids = [samples.grid_counts(n, MOST_CELLS) for n in (2, 3, 4, 5, 7, 10)]
        else:
            grids = [per_input(self.sets, samples)]
        labels = (f"{'×'.join(map(str, counts))} sets" for counts in grids)
        trainers = (partial(self._train, samples, counts) for counts in grids)
        return [list(map(Candidate, labels, trainers))]

    def _train(self, samples: Samples, counts: list[int], rows: Rows) -> Stages:
        rows = thin(rows, TUNING_ROWS)
        x, y = samples.inputs.values[:, rows], samples.outputs.values[:, rows]

        counts = counts + [self.output_sets] * len(y)
        centres = [
            competitive_centres(v, n, self.seed) for v, n in zip([*x, *y], counts, strict=True)
        ]
        widths = [_nearest_gaps(own) / self.overlap for own in centres]
        start = point = np.concatenate([*centres, np.log(np.concatenate(widths))])

        network = Network(list(map(len, centres)), occupied_cells(x, centres[: len(x)], MAX_RULES))
        network.learn_links(point, x, y)
        network.improve_links(point, x, y)

        network.rules, network.links = combine_rules(network.rules, network.links, network.counts)
        yield partial(_model, samples, network, point)

        predict, jacobian = partial(network.predict, x=x), partial(network.jacobian, x=x)
        fit = CurveFit(predict, jacobian, y.ravel(), start, SPREAD)
        for done in range(0, self.epochs, EPOCHS_A_ROUND):
            if done:
                network.improve_links(point, x, y)
            steps = levenberg_marquardt(fit, point, (start - 2, start + 2))
            *_, point = point, *islice(steps, min(EPOCHS_A_ROUND, self.epochs - done))
            yield partial(_model, samples, network, point)


def _nearest_gaps(centres: Vector) -> Vector:
    gaps = np.diff(centres, prepend=-np.inf, append=np.inf)
    return np.clip(np.minimum(gaps[:-1], gaps[1:]), 0.02, 10.0)


def combine_rules(
    rules: NDArray[np.intp], links: NDArray[np.intp], counts: Sequence[int]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rules that agree on all but one input, and cover all its sets, become one without it."""
    inputs = rules.shape[1]
    table = np.hstack([rules, links.T]).tolist()
    for index in range(inputs):
        groups = defaultdict(list)
        for row in table:
            groups[*row[:index], ANY, *row[index + 1 :]].append(row)
        table = [
            list(row)
            for without, group in groups.items()
            for row in ([without] if len(group) == counts[index] else group)
        ]
    return np.array(table)[:, :inputs], np.array(table)[:, inputs:].T.copy()


def _model(samples: Samples, network: Network, point: Vector) -> Model:
    inputs = len(samples.used)
    mean = np.append(samples.inputs.mean, samples.outputs.mean)
    scale = np.append(samples.inputs.scale, samples.outputs.scale)

    def sets(variable: int, kept: slice | Rows = slice(None)) -> list[FuzzySet]:
        own: Matrix = point.reshape(2, -1)[:, network.sets_of(variable)][:, kept]
        centres, sigmas = (
            mean[variable] + scale[variable] * own[0],
            scale[variable] * np.exp(own[1]),
        )
        named = zip(term_names(centres), sigmas, centres, strict=True)
        return [FuzzySet(name, "gaussmf", (sigma, centre)) for name, sigma, centre in named]

    linked = [np.unique(column, return_inverse=True) for column in network.links]
    outputs = [
        samples.output_variable(index, sets(inputs + index, kept))
        for index, (kept, _) in enumerate(linked)
    ]
    links = np.transpose([position for _, position in linked]).tolist()
    rules = [
        Rule(
            tuple(Term(i, own) for i, own in zip(samples.used, when, strict=True) if own != ANY),
            tuple(Term(*each) for each in enumerate(then)),
        )
        for when, then in zip(network.rules.tolist(), links, strict=True)
    ]
    variables = samples.input_variables(map(sets, range(inputs)))
    return Model(variables, tuple(outputs), tuple(rules), defuzzifier="width-weighted")
