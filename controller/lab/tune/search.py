"""The search for gains: wide guesses first, then CMA-ES on all the axes at once."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor

import numpy as np
from cmaes import CMA
from scipy.linalg import block_diag

from controller.lab.tune.cost import Exam
from controller.lab.tune.space import Gains, Space, with_gains
from controller.laws.pid import Feedback
from controller.runtime.config.resolved import Config
from support.errors import InputError
from support.records import Vector

POPULATION = 16
GUESSES = (30, 80)  # the fewest and most in a round; between them, one for each generation

Points = dict[str, Vector]  # by axis


class Search:
    def __init__(
        self, config: Config, keep: Collection[str], pool: Executor, exam: Exam, budget: int
    ) -> None:
        self._config, self._spaces, self._pool = config, _spaces(config, keep), pool
        self._random = np.random.default_rng([config.settings.seed, *b"tune"])
        self._path: list[Vector] = []
        own = {axis: space.start for axis, space in self._spaces.items()}
        scouted = self._scout(exam, int(np.clip(budget // POPULATION, *GUESSES)))
        start = self._best(exam.cost, [own, scouted])
        self._strategy = CMA(
            np.concatenate(list(start.values())),
            sigma=1.0 if start is own else 2.0,
            seed=int(self._random.integers(2**31)),
            population_size=POPULATION,
            cov=block_diag(*(space.covariance for space in self._spaces.values())),
        )

    def evolve(self, cost: Callable[[Config], float]) -> None:
        """Each generation has a new seed, so that the gains cannot fit one run's noise."""
        asked = [self._strategy.ask() for _ in range(POPULATION)]
        brood = [self._by_axis(point) for point in asked]
        astray = [sum(self._spaces[a].astray(x) for a, x in each.items()) for each in brood]
        self._strategy.tell(list(zip(asked, self._costs(cost, brood) + astray, strict=True)))
        self._path.append(self._strategy.mean.copy())

    def result(self) -> Gains:
        """The mean of the last generations, which averages their seeds' luck away."""
        return self._gains(self._by_axis(np.mean(self._path[-1 - len(self._path) // 10 :], axis=0)))

    def _scout(self, exam: Exam, guesses: int) -> Points:
        """Look far afield for somewhere better to start, as the config's gains may be unstable."""
        each, random = self._spaces.items(), self._random
        best = {axis: space.idle for axis, space in each}
        for again in False, True:
            for axis, space in each:  # one at a time, as a wild axis upsets the others
                brood = [best | {axis: space.guess(random)} for _ in range(guesses)]
                best = self._best(exam.glance, [best] * again + brood)
        for axis, space in each:
            best = self._best(exam.cost, [best, *(best | {axis: x} for x in space.strengths())])
        return best

    def _by_axis(self, point: Vector) -> Points:
        ends = np.cumsum([len(space.paths) for space in self._spaces.values()])
        return dict(zip(self._spaces, np.split(point, ends[:-1]), strict=True))

    def _gains(self, points: Points) -> Gains:
        return {axis: space.gains(points[axis]) for axis, space in self._spaces.items()}

    def _costs(self, cost: Callable[[Config], float], brood: Sequence[Points]) -> Vector:
        def judge(points: Points) -> float:
            return cost(with_gains(self._config, self._gains(points)))

        return np.array(list(self._pool.map(judge, brood)))

    def _best(self, cost: Callable[[Config], float], brood: Sequence[Points]) -> Points:
        return brood[int(self._costs(cost, brood).argmin())]


def _spaces(config: Config, keep: Collection[str]) -> dict[str, Space]:
    laws = config.controllers[config.controller]
    found = {
        axis: space
        for axis, law in laws.items()
        if isinstance(law, Feedback) and (space := Space(config, law, axis, keep)).paths
    }
    if not found:
        cure = "choose a closed-loop one with --controller, and give it gains other than zero"
        raise InputError(f"{config.path}: '{config.controller}' has no gains to tune; {cure}")
    return found
