"""The ANFIS cost as a function of the premises alone (variable projection).

For any premises the consequents are solved exactly, as departures from one linear fit. A ridge
pulls the departures towards zero, and a prior pulls the premises towards their start. The weights
of both follow the noise by MacKay's evidence updates, so there is nothing to tune.
"""

import numpy as np
from scipy.linalg import solve_triangular

from controller.learning.descent import cholesky, freedom, solve
from controller.learning.premises import Premises
from controller.learning.sugeno import affine, design, least_squares, normal_equations
from controller.learning.threads import inner_products
from support.records import Matrix, Vector


class Projection:
    def __init__(self, premises: Premises, x: Matrix, y: Vector, order: int) -> None:
        self.premises, self.x, self.order = premises, x, order
        # Lagged inputs differ little, so their differences are scaled up, half-way to white.
        plain = affine(x, order)
        variances, axes = np.linalg.eigh(plain @ plain.T / len(y))
        self.basis = (axes / (np.maximum(variances, 0) + 1e-8) ** 0.25).T
        self.terms = self.basis @ plain
        self.linear = least_squares(self.terms, y)
        self.residual = y - self.linear @ self.terms
        self.start = premises.sets.ravel()
        self.ridge, self.noise = 1e-2, 0.0
        self._premise_freedom = 0.0  # how many of the premises' parameters the data settle
        self._point: Vector | None = None
        self.cost(self.start)
        self.reweigh()

    def cost(self, point: Vector) -> float:
        """Also leaves the best `departures` for this point, and their `errors`."""
        if point is not self._point:
            self._point = point
            self._strengths = self.premises.moved(point).strengths(self.x)
            self._design = design(self._strengths, self.terms)
            self._gram = inner_products(self._design, self._design)
            self._moments = self._design @ self.residual
            self._solve()
        penalty = self.ridge * self.departures @ self.departures
        penalty += self.noise * np.sum(np.square(point - self.start))
        return float(self.errors @ self.errors + penalty)

    def reweigh(self) -> None:
        """Estimate the noise and the ridge again, at the point of the last `cost`."""
        settled = freedom(self._factor, self.ridge)
        spare = max(len(self.errors) - settled - self._premise_freedom, 0.1 * len(self.errors))
        self.noise = float(self.errors @ self.errors / spare) + 1e-20
        size = self.departures @ self.departures + 1e-30
        self.ridge = float(np.clip(settled * self.noise / size, 1e-9, 1e6))
        self._solve()

    def linearise(self, point: Vector) -> tuple[float, Matrix, Vector]:
        self.cost(point)
        self.reweigh()
        jacobian = self.jacobian(point, self.departures)[0]
        # What the consequents can absorb is no reason to move the premises (Kaufman's form).
        overlap = inner_products(self._design, jacobian)
        absorbed = solve_triangular(self._factor, overlap, lower=True, check_finite=False)
        curvature = inner_products(jacobian, jacobian) - absorbed.T @ absorbed
        self._premise_freedom = freedom(cholesky(curvature, self.noise), self.noise)
        curvature.flat[:: len(curvature) + 1] += self.noise
        downhill = jacobian @ self.errors - self.noise * (point - self.start)
        return self.cost(point), curvature, downhill

    def jacobian(self, point: Vector, departures: Vector) -> tuple[Matrix, Matrix, Vector]:
        """The output's derivatives by the premises, the rules' strengths, and the errors."""
        premises = self.premises.moved(point)
        strengths = self._strengths if point is self._point else premises.strengths(self.x)
        rule_outputs = departures.reshape(len(strengths), -1) @ self.terms
        output = np.einsum("rn,rn->n", strengths, rule_outputs)
        jacobian = premises.jacobian(self.x, strengths * (rule_outputs - output))
        return jacobian, strengths, self.residual - output

    def consequents(self, departures: Vector) -> Matrix:
        rules = self.linear + departures.reshape(len(self.premises.rules), -1)
        return np.asarray(rules @ self.basis)

    def departures_for(self, point: Vector, x: Matrix, y: Vector) -> Vector:
        """Solve the consequents on other rows than those that tuned the premises."""
        terms = self.basis @ affine(x, self.order)
        residual = y - self.linear @ terms
        gram, moments = normal_equations(self.premises.moved(point), x, terms, residual)
        return solve(cholesky(gram, self.ridge), moments)

    def _solve(self) -> None:
        self._factor = cholesky(self._gram, self.ridge)
        self.departures = solve(self._factor, self._moments)
        self.errors = self.residual - self.departures @ self._design
