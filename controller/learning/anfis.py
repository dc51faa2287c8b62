"""ANFIS (Jang, 1993): a Sugeno model whose premises and consequents are both learned."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from controller.fuzzy.model import Model
from controller.learning.clustering import k_means
from controller.learning.descent import levenberg_marquardt, steepest_descent
from controller.learning.estimator import Epochs, FuzzyRegressor, Ladder, SetCount
from controller.learning.premises import Premises, Shape, grid, scatter
from controller.learning.projection import Projection
from controller.learning.samples import Rows, Samples, check_size, per_input, thin
from controller.learning.selection import FOLD_ROWS, Candidate, Stages
from controller.learning.sugeno import Fallback, sugeno_model
from support.errors import InputError
from support.records import Vector

Optimiser = Literal["lm", "hybrid", "lse", "gradient", "lse-gradient"]

RULE_COUNTS = (2, 4, 8, 16, 32, 64)
RUNG = 1.3  # the least ratio between two counts that are both worth trying
MOST_CHOSEN_PARAMETERS = 900
EPOCH_WORK = 6e9  # rows × parameters² that an epoch may cost, beyond FOLD_ROWS
STAGES = 20
SLACK = 0.015


@dataclass(kw_only=True, eq=False, repr=False)
class AnfisRegressor(FuzzyRegressor):
    """Give `sets` (for all inputs, or for each) for a grid, or `rules` for that many clusters.

    With neither, validation chooses among grids, clusters and one linear rule; `partition`
    narrows that choice. `shape` defaults to bells on a grid and Gaussians on clusters.

    The `optimiser` is `lm` (Levenberg-Marquardt, with the consequents solved at every step),
    `hybrid` (Jang's rule: least squares and a gradient step each epoch), `lse` (least squares
    once), `gradient` (on everything) or `lse-gradient`. `step` and `momentum` set the gradient's.
    """

    partition: Literal["auto", "grid", "cluster"] = "auto"
    sets: SetCount | Sequence[SetCount] | None = None
    rules: Annotated[int, Field(ge=1)] | None = None
    shape: Shape | None = None
    order: Literal[0, 1] = 1
    optimiser: Optimiser = "lm"
    epochs: Epochs | None = None
    step: Annotated[float, Field(gt=0, le=1)] = 0.02
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.5
    log_inputs: bool = True

    method: ClassVar[str] = "anfis"

    def _may_be_linear(self) -> bool:
        return self.order == 1 and self.sets is None and self.rules is None

    def _ladders(self, samples: Samples) -> list[Ladder]:
        wants_grid = self.sets is not None or self.partition == "grid"
        wants_clusters = self.rules is not None or self.partition == "cluster"
        if wants_grid and wants_clusters:
            raise InputError("a grid takes sets, and clusters take rules; ask for one of the two")
        if self.sets is not None:
            return [[self._grid(samples, per_input(self.sets, samples))]]
        if self.rules is not None:
            return [[self._clusters(samples, self.rules)]]
        inputs = len(samples.used)
        room = min(MOST_CHOSEN_PARAMETERS, len(samples.x))
        sizes = [n for n in (2, 3, 4, 5, 7) if n**inputs * (inputs + 1) <= room / 2]
        if wants_grid:
            return [[self._grid(samples, [n] * inputs) for n in sizes or [2]]]
        most = max(room // (inputs * (2 + self.order) + 1), 2)
        counts = [n for n in RULE_COUNTS if RUNG * n <= most]
        if len(counts) < len(RULE_COUNTS):
            counts.append(most)
        clusters = [self._clusters(samples, n) for n in counts]
        if wants_clusters:
            return [clusters]
        return [clusters, [self._grid(samples, [n] * inputs) for n in sizes]]

    def _grid(self, samples: Samples, counts: list[int]) -> Candidate:
        shape = self.shape or "bell"
        check_size(math.prod(counts), self.order * len(counts) + 1, "use clusters (rules=16, say)")
        label = f"{'×'.join(map(str, counts))} grid of {shape} sets"
        premises = grid(shape, samples.inputs.extent, counts)
        return Candidate(label, partial(self._train, samples, premises), slack=SLACK)

    def _clusters(self, samples: Samples, count: int) -> Candidate:
        shape = self.shape or "gaussian"
        check_size(count, (2 + self.order) * len(samples.used) + 1, "ask for fewer")
        centres, radius = k_means(samples.inputs.values, count, self.seed)
        # Sets that start wide end in far better minima than sets that fit their clusters.
        sigmas = np.full_like(centres, max(3 * radius, 0.1))
        premises = scatter(shape, samples.inputs.extent, centres, sigmas)
        label = f"{len(centres)} clusters of {shape} sets"
        return Candidate(label, partial(self._train, samples, premises), slack=SLACK)

    def _train(self, samples: Samples, premises: Premises, rows: Rows) -> Stages:
        x, y = samples.inputs.values, samples.outputs.values[0]
        size = premises.sets.size + len(premises.rules) * (self.order * len(x) + 1)
        tuning = thin(rows, int(max(min(EPOCH_WORK / size**2, 30_000), FOLD_ROWS, 3 * size)))
        problem = Projection(premises, x[:, tuning], y[tuning], self.order)
        fallback = Fallback.fit(x[:, rows], y[rows]) if self._may_be_linear() else None

        def build(point: Vector, departures: Vector) -> Model:
            if len(tuning) < len(rows) and "gradient" not in self.optimiser:
                departures = problem.departures_for(point, x[:, rows], y[rows])
            consequents = problem.consequents(departures)
            return sugeno_model(samples, premises.moved(point), consequents, fallback)

        epochs = (80 if self.optimiser == "lm" else 500) if self.epochs is None else self.epochs
        states = self._states(problem)
        yield partial(build, *next(states))
        states = islice(states, epochs)
        while stage := list(islice(states, math.ceil(epochs / STAGES))):
            yield partial(build, *stage[-1])

    def _states(self, problem: Projection) -> Iterator[tuple[Vector, Vector]]:
        """The premises and the consequents' departures, at the start and after each epoch."""
        if self.optimiser != "lm":
            for _ in range(5):
                problem.reweigh()
        if "gradient" in self.optimiser:
            yield from self._descend_on_everything(problem)
            return

        def slope(point: Vector) -> tuple[float, Vector]:
            cost = problem.cost(point)
            return cost, problem.jacobian(point, problem.departures)[0] @ problem.errors

        start, bounds = problem.start, problem.premises.bounds
        yield start, problem.departures
        for point in {
            "lm": levenberg_marquardt(problem, start, bounds),
            "hybrid": steepest_descent(slope, start, bounds, self.step, self.momentum),
            "lse": iter(()),
        }[self.optimiser]:
            problem.cost(point)
            yield point, problem.departures

    def _descend_on_everything(self, problem: Projection) -> Iterator[tuple[Vector, Vector]]:
        cut = len(problem.start)

        def slope(both: Vector) -> tuple[float, Vector]:
            jacobian, strengths, errors = problem.jacobian(both[:cut], both[cut:])
            by_consequents = (strengths * errors) @ problem.terms.T
            return float(errors @ errors), np.append(jacobian @ errors, by_consequents)

        departures = problem.departures * (self.optimiser == "lse-gradient")
        start, free = np.append(problem.start, departures), np.full_like(departures, np.inf)
        lower, upper = problem.premises.bounds
        bounds = np.append(lower, -free), np.append(upper, free)
        yield problem.start, departures
        for both in steepest_descent(slope, start, bounds, self.step, self.momentum):
            yield both[:cut], both[cut:]
