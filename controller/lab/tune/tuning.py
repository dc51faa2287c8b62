"""Tuning one controller: a search, and then a check of the old and new gains on fresh seeds."""

import itertools
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from controller.lab.trials import Trial
from controller.lab.tune.cost import WEIGHTS, Exam, Limits
from controller.lab.tune.inertia import measure_inertias, without_easing
from controller.lab.tune.search import POPULATION, Search
from controller.lab.tune.space import Gains, with_gains
from controller.runtime.config.reader import revise
from controller.runtime.config.resolved import Config
from controller.runtime.machine import Event
from support.records import Vector

FIRST_SEED = 10**9  # far from the seeds that anyone compares on
ROUGH = 0.65  # the share of the generations that are judged at a glance
CHECKS = 6  # seeds of the final check, which the search has not seen
OVER = 1.1  # activity this many times its limit is worth a warning
FRAGILE = 4.0  # and so is an error that a stress makes this many times larger


@dataclass(frozen=True)
class Result:
    """How a set of gains did in the final check: by test, the mean over its seeds, by axis."""

    errors: dict[str, Vector]
    activities: dict[str, Vector]
    cost: float
    fault: tuple[str, Event] | None  # the first in a scenario, and that scenario's name


@dataclass(frozen=True)
class Tuned:
    axes: tuple[str, ...]
    gains: Gains
    before: Result
    after: Result
    ceilings: dict[str, Vector]  # on activity, by scenario

    @property
    def better(self) -> bool:
        old, new = self.before, self.after
        return not new.fault and (bool(old.fault) or new.cost < old.cost)

    def failure(self, name: str) -> str | None:
        """Why neither the new gains nor the old can be used, if so."""
        if not (self.before.fault and self.after.fault):
            return None
        test, fault = self.after.fault
        return (
            f"the best gains found for '{name}' still fault in the scenario '{test}' "
            f"({fault['message']}); raise --budget, check that the rig can follow its references "
            "within its output limits, or soften the config's `scenarios`"
        )

    def warnings(self, name: str) -> Iterator[str]:
        if not self.better:
            if not self.before.fault:
                yield f"found no better gains for '{name}', so it keeps those of the config"
            return
        for i, axis in enumerate(self.axes):
            errors, activities = self.after.errors, self.after.activities
            limits = self.ceilings.items()
            if over := [n for n, most in limits if OVER * most[i] < activities[n][i] < np.inf]:
                cure = "raise --budget, or allow more with --activity"
                yield f"{name}, {axis}: the activity passes its limit in {', '.join(over)}; {cure}"
            for test in (each for each in errors if each not in WEIGHTS):
                if not errors[test][i] < FRAGILE * errors["sines"][i]:
                    yield f"{name}, {axis}: does poorly with {test}; raise --budget"


def tune(
    config: Config,
    limits: Limits,
    budget: int,
    keep: Collection[str] = (),
    advance: Callable[[float], None] = lambda _: None,
) -> Tuned:
    """Try `budget` sets of gains for the chosen controller, drawn from the config's seed."""
    config = _pared(config, {config.controller, limits.activity_of})
    first_seed = FIRST_SEED * (1 + config.settings.seed % FIRST_SEED)
    generations = max(1, budget // POPULATION)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        exams = (Exam(config, limits, first_seed + CHECKS + n) for n in itertools.count())
        search = Search(without_easing(config), keep, pool, next(exams), budget)
        for done, exam in enumerate(itertools.islice(exams, generations), 1):
            search.evolve(exam.glance if done <= ROUGH * generations else exam.cost)
            advance(done / generations)
        gains = search.result()
        if "inertia" not in keep:
            for axis, inertia in measure_inertias(with_gains(config, gains), first_seed).items():
                gains[axis] = gains.get(axis, {}) | inertia
        # The search ends where its most gain is only just borne, so the check stays short of that.
        eased = replace(limits, gain_margin=limits.gain_margin ** (2 / 3))
        checks = [Exam(config, eased, first_seed + n) for n in range(CHECKS)]
        before, after = (_check(checks, each, pool) for each in (config, with_gains(config, gains)))
    ceilings = {n: np.mean([e.ceilings[n] for e in checks], axis=0) for n in checks[0].ceilings}
    return Tuned(tuple(config.axes), gains, before, after, ceilings)


def _pared(config: Config, controllers: Collection[str | None]) -> Config:
    """Only the simulation and these controllers, as each candidate's config is checked whole."""
    sim = config.sim_settings.model_copy(update={"overrides": {}})
    laws = {name: each for name, each in config.controllers.items() if name in controllers}
    only = {"driver": config.sim_driver, "drivers": {config.sim_driver: sim}, "controllers": laws}
    return revise(config, only | {"fallback": None})


def _check(exams: Sequence[Exam], candidate: Config, pool: Executor) -> Result:
    sittings: list[dict[str, Trial]] = list(pool.map(lambda exam: exam.sit(candidate), exams))
    faults = (
        (name, fault)
        for trials in sittings
        for name in exams[0].scenarios
        if (fault := trials[name].fault)
    )
    return Result(
        errors={n: np.mean([each[n].error for each in sittings], axis=0) for n in sittings[0]},
        activities={
            n: np.mean([each[n].activity for each in sittings], axis=0) for n in sittings[0]
        },
        cost=float(np.sum([exam.mark(each) for exam, each in zip(exams, sittings, strict=True)])),
        fault=next(faults, None),
    )
