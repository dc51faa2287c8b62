"""How well the shipped controllers track, in simulation: the tables of docs/control.md.

    python benchmarks/tracking.py [ratios] [lead] [floor] [spread] [plants]

Each figure is a geometric mean over paired seeds, none of which `anfisd tune` uses.
"""

import argparse
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from controller.lab.scenarios import SCENARIOS, scenario
from controller.lab.simulation import Simulation
from controller.lab.trials import Trial, run_trial
from controller.lab.tune.cost import Limits
from controller.lab.tune.space import with_gains
from controller.lab.tune.tuning import tune
from controller.laws.anfis_settings import Anfis
from controller.runtime.config.reader import load_config, revise
from controller.runtime.config.resolved import Config
from controller.runtime.rows import Rows
from support.records import Matrix, Vector

RIGS = ("trms", "rov")
OTHER_PLANTS = {"trms-polynomial": "trms", "rov-heavy": "rov"}
CONTROLLERS = ("pid", "pid-plus", "anfis")
SPREAD_PLANTS = 1000
BUDGET = 3200
POOL = ThreadPoolExecutor(len(os.sched_getaffinity(0)))


def figures(trials: Iterable[Trial]) -> Matrix:
    """Error and activity, by axis."""
    mean: Matrix = np.exp(np.log([[each.error, each.activity] for each in trials]).mean(axis=0))
    return mean


def measure(config: Config, controller: str, name: str, seeds: range) -> Matrix:
    return figures(POOL.map(lambda seed: run_trial(config, controller, name, seed), seeds))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def head(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def joined(values: Iterable[float], digits: int = 2) -> str:
    return " / ".join(f"{value:.{digits}f}" for value in values)


def ratios(seeds: range) -> None:
    head("Scenario", "`pid` error, mrad or mm", "÷ `pid`", "Activity ÷ `pid`", "÷ `pid-plus`")
    for name in (each for each in SCENARIOS if each != "own"):
        pid, plus, anfis = (
            np.hstack([measure(load_config(rig), each, name, seeds) for rig in RIGS])
            for each in CONTROLLERS
        )
        row(name, joined(1e3 * pid[0], 1), *map(joined, anfis / pid), joined((anfis / plus)[0]))


def with_variants(config: Config) -> Config:
    """With the `anfis` controller's learning off, and with one linear rule."""
    laws = {a: law for a, law in config.controllers["anfis"].items() if isinstance(law, Anfis)}

    def one_rule(law: Anfis) -> Anfis:
        inputs = {name: each.model_copy(update={"sets": 1}) for name, each in law.inputs.items()}
        return law.model_copy(update={"inputs": inputs})

    variants = {
        "off": {axis: law.model_copy(update={"learn": False}) for axis, law in laws.items()},
        "linear": {axis: one_rule(law) for axis, law in laws.items()},
    }
    return replace(config, controllers={**config.controllers, **variants})


def against_pid(config: Config, name: str, seeds: range) -> list[tuple[Vector, int]]:
    """Each variant's error ÷ the PID's where neither faults, and how many times it faults."""
    config = with_variants(config)

    def errors(controller: str) -> Matrix:
        trials = POOL.map(lambda seed: run_trial(config, controller, name, seed), seeds)
        return np.array([each.error for each in trials])

    pid, cells = errors("pid"), []
    for other in map(errors, ("pid-plus", "off", "linear", "anfis")):
        both = np.isfinite(pid + other)[:, 0]
        ratio = np.exp(np.log(other[both] / pid[both]).mean(axis=0))
        cells.append((ratio, int(np.isinf(other[:, 0]).sum())))
    return cells


def lead_rows(configs: Sequence[Config], names: Sequence[str], seeds: range) -> None:
    def cell(*rigs: tuple[Vector, int]) -> str:
        parts, counts = zip(*rigs, strict=True)
        return joined(np.hstack(parts)) + f" ({sum(counts)})" * any(counts)

    head("Scenario", "`pid-plus`", "`anfis`, learning off", "`anfis`, one rule", "`anfis`")
    for name in names:
        row(name, *map(cell, *(against_pid(each, name, seeds) for each in configs)))


def lead(seeds: range) -> None:
    names = "sines", "steps", "wide", "change", "spread", "gust", "noise"
    lead_rows([load_config(rig) for rig in RIGS], names, seeds)


def plants(seeds: range) -> None:
    """The other plant models, with every controller tuned for them alike."""
    configs = []
    for plant, rig in OTHER_PLANTS.items():
        config = load_config(rig, overrides={"drivers.sim": {"type": "sim", "plant": plant}})
        for name in CONTROLLERS:
            config = revise(config, {"controller": name})
            config = with_gains(config, tune(config, Limits(), BUDGET).gains)
        configs.append(config)
    lead_rows(configs, ("sines", "steps", "wide"), seeds)


def exact_output(config: Config, depth: Vector) -> Vector:
    """The ROV's own equations, solved for the command that moves it along `depth`."""
    world, dt = Simulation(config).world, 1.0 / config.rate_hz
    t = dt * np.arange(len(depth))
    eras = np.searchsorted(world.era_starts, t, side="right") - 1
    names = config.sim_settings.plant_class.model_fields
    p = dict(zip(names, world.era_params[eras].T, strict=True))
    speed = np.gradient(depth, dt)
    force = (p["mass"] + p["added_mass"]) * np.gradient(speed, dt)
    force += (p["linear_drag"] + p["quadratic_drag"] * abs(speed)) * speed
    lag_s = p["thrust_lag_s"] + (world.course[0].delay_ticks + 0.5) * dt
    force += lag_s * np.gradient(force, dt) + p["buoyancy"]
    share, curve = (
        abs(force) / np.where(force > 0, p["thrust_down"], p["thrust_up"]),
        p["thrust_curve"],
    )
    drive = (np.sqrt((1 - curve) ** 2 + 4 * curve * share) - (1 - curve)) / (2 * curve)
    output: Vector = np.sign(force) * drive * (1 - p["deadband"])  # the law crosses the deadband
    return output


def with_perfect_model(name: str, seed: int) -> Trial:
    """The `anfis` law's feedback, with the exact feedforward fed in through its integral."""
    config = load_config("rov", overrides={"controllers.anfis.depth.learn": False})
    test = scenario(config, name, seed)
    config = test.stages[0].config
    depth = Simulation(config).advance(test.seconds).samples["ref"][:, 0]
    simulation, ticks = Simulation(config), []
    law = simulation.machine.memory.laws[simulation.machine.status.controller][0]
    for change in np.diff(exact_output(config, depth), prepend=0.0):
        law.anfis.feedback.integral += change
        ticks.append(simulation.advance(1.0 / config.rate_hz))
    scored = Rows.joined(ticks[-round(test.scored_s * config.rate_hz) :])
    return Trial(scored, None, config.rate_hz)


def floor(seeds: range) -> None:
    head("Depth ÷ `pid`", "`anfis`", "With a perfect model")
    config = load_config("rov")
    for name in "sines", "steps", "change", "gust", "delay", "noise":
        pid, anfis = (measure(config, each, name, seeds)[0] for each in ("pid", "anfis"))
        perfect = figures(with_perfect_model(name, seed) for seed in seeds)[0]
        row(name, joined(anfis / pid), joined(perfect / pid))


def spread(seeds: range) -> None:
    head("Rig", "References", "Neither faults", "Both", "Only `pid`", "Only `anfis`")
    many = range(seeds.start, seeds.start + SPREAD_PLANTS)
    for rig in RIGS:
        config = load_config(rig, overrides={"drivers.sim.spread": 0.25})
        for name in "sines", "steps":
            counts = Counter(POOL.map(lambda seed, c=config, n=name: faults(c, n, seed), many))
            row(rig, name, *(counts[key] for key in ((0, 0), (1, 1), (1, 0), (0, 1))))


def faults(config: Config, name: str, seed: int) -> tuple[int, ...]:
    return tuple(bool(run_trial(config, each, name, seed).fault) for each in ("pid", "anfis"))


TABLES: dict[str, Callable[[range], None]] = {
    table.__name__: table for table in (ratios, lead, floor, spread, plants)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="default: all")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=20)
    given = parser.parse_args()
    if unknown := set(given.tables) - set(TABLES):
        parser.error(f"unknown table {unknown.pop()}; use one of: {', '.join(TABLES)}")
    print("Cells hold pitch / yaw / depth.")
    for title in given.tables or TABLES:
        TABLES[title](range(given.first_seed, given.first_seed + given.seeds))
