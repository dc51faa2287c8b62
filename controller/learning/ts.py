"""Takagi-Sugeno by structural risk: Gustafson-Kessel premises, and slopes that are kept small.

Minimising ½Σ‖slopes‖² + (γ/2)Σerror² is ridge regression with free offsets. It is solved in that
form, whose cost is linear in the rows, rather than in the dual one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from controller.fuzzy.model import Model
from controller.learning.clustering import gustafson_kessel
from controller.learning.descent import cholesky, solve
from controller.learning.estimator import FuzzyRegressor, Ladder
from controller.learning.premises import Premises, scatter
from controller.learning.samples import Rows, Samples, check_size
from controller.learning.selection import Candidate, Stages
from controller.learning.sugeno import Fallback, affine, normal_equations, sugeno_model
from support.records import Matrix, Vector

RULE_COUNTS = (2, 3, 5, 8, 12, 18, 27, 40, 60)
WIDTHS = (1.0, 2.0, 4.0, 8.0)
GAMMAS = 10.0 ** np.arange(-2, 10)
MOST_CHOSEN_PARAMETERS = 700


def structural_risk(gram: Matrix, moments: Vector, terms: int, gamma: float) -> Matrix:
    """The consequents, a row for each rule, from the normal equations."""
    ridge = np.full((len(gram) // terms, terms), 1 / gamma)
    ridge[:, -1] = 0.0
    return solve(cholesky(gram, ridge.ravel()), moments).reshape(ridge.shape)


@dataclass(kw_only=True, eq=False, repr=False)
class TsRegressor(FuzzyRegressor):
    """Validation chooses whichever of `rules`, `gamma` and `width` is not given.

    Each cluster becomes a Gaussian on each input, `width` times as wide as the cluster. Slopes are
    pulled `towards` those of one linear fit, or towards zero as in the paper.
    """

    rules: Annotated[int, Field(ge=1)] | None = None
    gamma: Annotated[float, Field(ge=1e-12, le=1e12)] | None = None
    width: Annotated[float, Field(gt=0, le=100)] | None = None
    towards: Literal["linear", "zero"] = "linear"
    log_inputs: bool = True

    method: ClassVar[str] = "ts"

    def _may_be_linear(self) -> bool:
        return self.rules is None

    def _ladders(self, samples: Samples) -> list[Ladder]:
        terms = len(samples.used) + 1
        check_size(self.rules or 1, terms, "ask for fewer")
        most = max(min(MOST_CHOSEN_PARAMETERS, len(samples.x)) // terms, 2)
        counts = [self.rules] if self.rules else [n for n in RULE_COUNTS if n <= most]
        both = np.vstack([samples.inputs.values, samples.outputs.values])
        clusters = cache(partial(gustafson_kessel, both, seed=self.seed))

        def premises(count: int, width: float) -> Premises:
            centres, covariances = clusters(count)
            sigmas = width * np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
            return scatter("gaussian", samples.inputs.extent, centres[:, :-1], sigmas[:, :-1])

        return [
            [
                Candidate(
                    f"{count} Gustafson-Kessel clusters at width {width:g}",
                    partial(self._train, samples, partial(premises, count, width)),
                    patience=4,
                    slows=False,
                )
                for count in counts
            ]
            for width in ([self.width] if self.width else WIDTHS)
        ]

    def _train(self, samples: Samples, find: Callable[[], Premises], rows: Rows) -> Stages:
        """Each stage is a larger γ, so stopping early is how γ is chosen."""
        premises, x, y = find(), samples.inputs.values[:, rows], samples.outputs.values[0, rows]
        terms, linear = affine(x), Fallback.fit(x, y)
        shared = linear.consequent * (self.towards == "linear")
        gram, moments = normal_equations(premises, x, terms, y - shared @ terms)

        def build(gamma: float) -> Model:
            consequents = shared + structural_risk(gram, moments, len(terms), gamma)
            fallback = linear if self._may_be_linear() else None
            model = sugeno_model(samples, premises, consequents, fallback)
            return replace(model, metadata={"gamma": gamma})

        for gamma in [self.gamma] if self.gamma else GAMMAS:
            yield partial(build, float(gamma))
