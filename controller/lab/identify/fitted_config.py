"""The config that a run was recorded with, and a new one with the fitted plant in it."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from controller.lab.config_writer import as_yaml, plain, write_config
from controller.lab.identify.identification import Identification
from controller.lab.identify.model import DELAY, NOISES
from controller.runtime.config.reader import load_config, revise
from controller.runtime.config.resolved import Config
from controller.runtime.storage import runs
from drivers.sim_settings import SimSettings
from support.errors import InputError
from support.plugins import installed
from support.settings import validated

EXPERIMENT = "excite"
EVERY_TICK = 0.95  # a sensor that keeps up this well has only met lost ticks


@dataclass(frozen=True)
class Origin:
    config: Config
    sim: SimSettings  # where the fit starts
    text: str | None = None  # what to copy, if not the config's file


def find_origin(run: runs.Run, config_name: str | None) -> Origin:
    """The user's own file, for its comments, if it is at hand and is what ran; else the run's."""
    if config_name:
        config = load_config(config_name)
        if list(config.axes) != run.axes:
            axes = ", ".join(run.axes)
            raise InputError(f"{config.path}: the run has other axes ({axes}); give its own config")
        return Origin(config, config.sim_settings)
    sys.path.append(str(Path.cwd()))  # for a plant of the user's own
    try:
        recorded = load_config(run.folder / runs.CONFIG)
        sim = recorded.sim_settings
    except InputError as error:
        raise InputError(*error.problems, "or name the rig's own file with --config") from None
    rig = run.about["rig"]
    for name in f"{rig}.yaml", f"{rig}.yml", rig:
        with suppress(InputError):
            config = load_config(name)
            as_run = load_config(name, recorded.driver, recorded.controller)
            if _essence(as_run) == _essence(recorded) and config.sim_driver:
                return Origin(config, sim)
    return Origin(recorded, sim, as_yaml(_for_reuse(recorded)))


def candidates(sim: SimSettings, plant: str | None, others: bool) -> Iterator[SimSettings]:
    """The plant asked for; or else the config's, and then the `others` that have its axes."""
    if plant and plant != sim.plant:
        yield _with_plant(sim, plant)
        return
    yield sim
    own = sim.plant_class
    for name in installed("anfisd.plants") if others and not plant else ():
        try:
            other = _with_plant(sim, name)
        except InputError:  # a third party's plant that does not load
            continue
        if (
            other.plant_class is not own
            and other.plant_class.channels.keys() == own.channels.keys()
        ):
            yield other


def _with_plant(sim: SimSettings, plant: str) -> SimSettings:
    """Parameters mean nothing to another plant, but the sensors stay what they are."""
    section = {"type": sim.type, "plant": plant, "channels": sim.channels}
    return validated(SimSettings, section, lambda _: "--plant")


def write_fitted(origin: Origin, result: Identification, run: runs.Run, path: Path) -> None:
    sim, values = result.sim, result.values
    fitted = {name: _rounded(values[name], 4) for name in result.findings}
    delay_s = fitted.pop(DELAY)
    channels = {axis: each.model_dump(exclude_unset=True) for axis, each in sim.channels.items()}
    for axis in run.axes:
        noise = {name: _rounded(values[f"{axis}.{name}"], 2) for name in NOISES}
        if noise["sensor_noise"] < sim.channel(axis).resolution / 10:
            noise["sensor_noise"] = 0.0  # it cannot be told from the rounding
        channels[axis] = channels.get(axis, {}) | noise
    section: dict[str, Any] = {"type": sim.type, "plant": sim.plant, DELAY: delay_s}
    if result.recording.sample_hz * result.recording.dt < EVERY_TICK:
        section["sample_hz"] = _rounded(result.recording.sample_hz, 3)
    section |= {"params": sim.params | fitted, "channels": channels}
    section |= {key: value for key in ("start", "overrides") if (value := getattr(sim, key))}
    fits = ", ".join(f"{axis} {score.fit:.0%}" for axis, score in result.scores.items())
    key = f"drivers.{origin.config.sim_driver}"
    heading = (
        f"`anfisd identify` fitted {key} to the run {run.folder.resolve().name}.\n"
        f"Fit on the data held out: {fits}."
    )
    write_config(origin.config, {key: section}, path, heading, origin.text)


def _essence(config: Config) -> dict[str, Any]:
    """What is left when the choices of one command line are taken away."""
    data = config.as_data()
    return {key: data[key] for key in data if key not in ("seed", "drivers")}


def _for_reuse(recorded: Config) -> dict[str, Any]:
    """The new file must not run the experiment, or drive hardware, unless it is asked to."""
    others = [name for name in recorded.controllers if name != EXPERIMENT]
    changes: dict[str, Any] = {"driver": recorded.sim_driver}
    if recorded.controller == EXPERIMENT and others:
        changes["controller"] = recorded.settings.fallback or others[0]
    config = revise(recorded, changes)
    data = plain(config.settings.model_copy(update=config.sections()))
    for section in data["drivers"].values():
        section.pop("gains_chosen", None)
    return dict(data)


def _rounded(value: float, figures: int) -> float:
    return float(f"{value:.{figures}g}")
