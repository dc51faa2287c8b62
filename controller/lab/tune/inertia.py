"""An `anfis` law's `inertia` is measured, not searched for: most of its values act alike."""

import numpy as np

from controller.lab.scenarios import scenario
from controller.lab.simulation import Simulation
from controller.lab.tune.space import Gains, rounded
from controller.laws.anfis_settings import Anfis
from controller.runtime.config.reader import revise
from controller.runtime.config.resolved import Config

LEEWAY = 0.9  # so that the estimate's own wander does not ease the feedback on this plant
READINGS = 30


def axes_that_ease(config: Config) -> dict[str, Anfis]:
    laws = config.controllers[config.controller].items()
    return {a: law for a, law in laws if isinstance(law, Anfis) and law.inertia and law.learn}


def without_easing(config: Config) -> Config:
    keys = [f"controllers.{config.controller}.{axis}.inertia" for axis in axes_that_ease(config)]
    return revise(config, dict.fromkeys(keys)) if keys else config


def measure_inertias(config: Config, seed: int) -> Gains:
    """A little under what each law learns of the plant, or None if that is too unsteady to use."""
    test = scenario(without_easing(config), "steps", seed)
    simulation, laws = Simulation(test.stages[0].config), axes_that_ease(config)
    simulation.advance(test.seconds - test.scored_s)
    readings: dict[str, list[float]] = {axis: [] for axis in laws}
    for _ in range(READINGS):
        simulation.advance(test.scored_s / READINGS)
        for axis, law in laws.items():
            block = simulation.machine.block(config.controller, axis)
            readings[axis].append(law.learned_inertia(block, axis))
    return {axis: {"inertia": _steady(each)} for axis, each in readings.items()}


def _steady(readings: list[float]) -> float | None:
    low, middle = np.quantile(readings, [0.2, 0.5])
    return rounded(LEEWAY * middle) if low > abs(middle) / 2 else None
