"""The NNFLC network: Gaussian sets, rules by min, output sets by max, and Σcσu / Σσu.

A point holds every set's centre and then every set's log sigma, inputs before outputs. Arrays hold
one sample a column.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from support.jit import compiled, kernel
from support.records import Matrix, Vector

ANY = -1  # a rule does not ask about this input
WEAKEST_VOTE = 0.05  # a sample that fires a rule less than this has no say in its link


class Network:
    def __init__(self, counts: list[int], rules: NDArray[np.intp]) -> None:
        self.counts, self.rules = counts, rules  # sets of each variable; (rule, input)
        self.inputs = rules.shape[1]
        self.links = np.zeros((len(counts) - self.inputs, len(rules)), np.intp)  # (output, rule)
        self._first = np.cumsum([0, *counts])
        self._input_of_set = np.repeat(np.arange(self.inputs), counts[: self.inputs])

    def sets_of(self, variable: int) -> slice:
        return slice(self._first[variable], self._first[variable + 1])

    def predict(self, point: Vector, x: Matrix) -> Vector:
        """The outputs, one after the other."""
        memberships = _gaussian(self._offsets(point, x))
        outputs = []
        for links, centres, sigmas, _ in self._outputs(point):
            strengths = self._strongest(memberships, links, len(centres))
            outputs.append((centres * sigmas) @ strengths / (sigmas @ strengths))
        return np.concatenate(outputs)

    def jacobian(self, point: Vector, x: Matrix) -> Matrix:
        """(parameter, output × sample). Through min and max, only the winner has a derivative."""
        offsets = self._offsets(point, x)
        memberships, input_sets = _gaussian(offsets), len(self._input_of_set)
        input_sigmas = np.exp(point.reshape(2, -1)[1, :input_sets, None])
        jacobian = np.zeros((2, self._first[-1], len(self.links), x.shape[1]))
        for output, (links, centres, sigmas, own) in enumerate(self._outputs(point)):
            strengths = self._strongest(memberships, links, len(centres))
            shares = sigmas[:, None] * strengths / (sigmas @ strengths)
            by_log_strength = shares * (centres[:, None] - centres @ shares)
            jacobian[0, own, output], jacobian[1, own, output] = shares, by_log_strength
            by_log_membership = np.zeros_like(offsets)
            _credit_winners(memberships, strengths, by_log_strength, by_log_membership)
            slopes = (by_log_membership * offsets)[:-1]
            jacobian[0, :input_sets, output] = slopes / input_sigmas
            jacobian[1, :input_sets, output] = slopes * offsets[:-1]
        return jacobian.reshape(len(point), -1)

    def learn_links(self, point: Vector, x: Matrix, y: Matrix) -> None:
        """Keep each rule's strongest link, at the rest point of Δw = rate · μ · (firing − w)."""
        firing = self._firing(_gaussian(self._offsets(point, x)))
        for (links, centres, sigmas, _), target in zip(self._outputs(point), y, strict=True):
            memberships = _gaussian((target[:, None] - centres) / sigmas)
            links[:] = (firing @ memberships / (memberships.sum(axis=0) + 1e-9)).argmax(axis=1)

    def improve_links(self, point: Vector, x: Matrix, y: Matrix) -> None:
        """Link each rule in turn to the output set that leaves the least error, twice over."""
        memberships = _gaussian(self._offsets(point, x))
        firing = self._firing(memberships)
        for (links, centres, sigmas, _), target in zip(self._outputs(point), y, strict=True):
            strengths = self._strongest(memberships, links, len(centres)).T.copy()
            _relink(firing, links, strengths, centres, sigmas, target.copy())

    def _outputs(self, point: Vector) -> Iterator[tuple[NDArray[np.intp], Vector, Vector, slice]]:
        centres, log_sigmas = point.reshape(2, -1)
        for output, links in enumerate(self.links):
            own = self.sets_of(self.inputs + output)
            yield links, centres[own], np.exp(log_sigmas[own]), own

    def _offsets(self, point: Vector, x: Matrix) -> Matrix:
        """(set, sample), in sigmas; and last, a row of zeros for `ANY`."""
        centres, log_sigmas = point.reshape(2, -1)[:, : len(self._input_of_set), None]
        offsets = (x[self._input_of_set] - centres) / np.exp(log_sigmas)
        return np.vstack([offsets, np.zeros(x.shape[1])])

    def _firing(self, memberships: Matrix) -> Matrix:
        """(rule, sample)"""
        return self._strongest(memberships, np.arange(len(self.rules)), len(self.rules))

    def _strongest(self, memberships: Matrix, links: NDArray[np.intp], count: int) -> Matrix:
        """(output set, sample): the firing of the strongest rule that links to each set."""
        asked = np.where(self.rules == ANY, ANY, self.rules + self._first[: self.inputs])
        strengths, scratch = np.zeros((count, memberships.shape[1])), np.empty(memberships.shape[1])
        _max_of_min(memberships, np.ascontiguousarray(asked), links, strengths, scratch)
        return strengths


def _gaussian(offsets: Matrix) -> Matrix:
    return np.exp(-0.5 * np.minimum(np.square(offsets), 1000.0))  # so some rule always fires


@kernel
def _max_of_min(
    memberships: Matrix,
    asked: NDArray[np.intp],
    links: NDArray[np.intp],
    strengths: Matrix,
    firing: Vector,
) -> None:
    for rule in range(len(asked)):
        firing[:] = 1.0
        for each in asked[rule]:
            membership = memberships[each]
            for n in range(len(firing)):
                firing[n] = min(firing[n], membership[n])
        strength = strengths[links[rule]]
        for n in range(len(firing)):
            strength[n] = max(strength[n], firing[n])


@kernel
def _credit_winners(
    memberships: Matrix, strengths: Matrix, by_strength: Matrix, by_membership: Matrix
) -> None:
    """Min and max only choose, so each strength is a copy of the membership that won."""
    for k in range(len(strengths)):
        strength, slope = strengths[k], by_strength[k]
        for s in range(len(memberships)):
            membership, credit = memberships[s], by_membership[s]
            for n in range(len(strength)):
                credit[n] += slope[n] * (membership[n] == strength[n])


@compiled(fastmath={"reassoc", "contract"})
def _relink(
    firing: Matrix,
    links: NDArray[np.intp],
    strengths: Matrix,
    centres: Vector,
    sigmas: Vector,
    target: Vector,
) -> None:
    """`strengths` is (sample, output set) here, and is kept up to date."""
    errors, rivals = np.empty(len(centres)), np.empty(len(target))
    for turn in range(2 * len(links)):
        rule = turn % len(links)
        own, old = firing[rule], links[rule]
        errors[:], rivals[:] = 0.0, 0.0
        for other in range(len(links)):
            if links[other] == old and other != rule:
                for n in range(len(own)):
                    rivals[n] = max(rivals[n], firing[other, n])
        for n in range(len(own)):
            if own[n] < WEAKEST_VOTE:
                continue
            held, strengths[n, old] = strengths[n, old], rivals[n]
            moment = total = 0.0
            for k in range(len(centres)):
                moment += centres[k] * sigmas[k] * strengths[n, k]
                total += sigmas[k] * strengths[n, k]
            for k in range(len(centres)):
                added = sigmas[k] * max(own[n] - strengths[n, k], 0.0)
                errors[k] += ((moment + centres[k] * added) / (total + added) - target[n]) ** 2
            strengths[n, old] = held
        best = errors.argmin()
        if errors[best] < errors[old]:
            links[rule] = best
            for n in range(len(own)):
                strengths[n, old], strengths[n, best] = rivals[n], max(strengths[n, best], own[n])
