"""From `tune`'s command line to a search, and from its result to a new config."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from controller.lab.config_writer import write_config
from controller.lab.tune.cost import Limits
from controller.lab.tune.inertia import axes_that_ease
from controller.lab.tune.space import dotted
from controller.lab.tune.tuning import Tuned
from controller.laws.pid import Feedback
from controller.runtime.config.resolved import Config
from support.errors import InputError, suggest


def controllers_to_tune(config: Config, only_chosen: bool) -> list[str]:
    """The fallback too, unless asked otherwise: with another rig's gains it is no safety net."""
    fallback = config.settings.fallback
    if only_chosen or not fallback or not _laws(config, [fallback]):
        return [config.controller]
    return list(dict.fromkeys([config.controller, fallback]))


def check_kept(config: Config, controllers: Sequence[str], keep: Iterable[str]) -> None:
    known = dict.fromkeys(path for law in _laws(config, controllers) for path in law.tunable)
    if any(axes_that_ease(replace(config, controller=name)) for name in controllers):
        known["inertia"] = None
    for name in keep:
        if name not in known:
            raise InputError(f"--keep {name}: not a gain that is tuned; {suggest(name, known)}")


def _laws(config: Config, controllers: Iterable[str]) -> list[Feedback]:
    laws = (law for name in controllers for law in config.controllers[name].values())
    return [law for law in laws if isinstance(law, Feedback)]


def read_limits(
    config: Config, figures: Iterable[str], controller: str | None, gain_margin: float
) -> Limits:
    """Each of the `figures` is a number for all axes, or AXIS=NUMBER."""
    if controller and controller not in config.controllers:
        cure = suggest(controller, config.controllers)
        raise InputError(f"--activity-of {controller}: there is no such controller; {cure}")
    by_axis: dict[str, float] = {}
    for text in figures:
        axis, _, number = text.rpartition("=")
        if axis and axis not in config.axes:
            raise InputError(f"--activity {text}: not an axis; {suggest(axis, config.axes)}")
        try:
            limit = float(number)
        except ValueError:
            limit = math.nan
        if not limit > 0:
            raise InputError(f"--activity {text}: give a number above zero, or AXIS=NUMBER")
        by_axis |= dict.fromkeys([axis] if axis else config.axes, limit)
    if not 1 <= gain_margin <= 10:
        raise InputError(f"--gain-margin {gain_margin:g}: give a factor from 1 to 10")
    return Limits(by_axis, controller, gain_margin)


def check_link_is_modelled(config: Config) -> None:
    """A driver has gains of its own because its link differs, so the simulation must differ too."""
    overrides, sim = config.drivers[config.driver].overrides, f"drivers.{config.sim_driver}"
    own_gains = any(key.startswith("controllers") for key in overrides)
    modelled = config.sim_settings.delay_s is not None or config.driver == config.sim_driver
    if own_gains and not modelled:
        raise InputError(
            f"{config.path}: the driver '{config.driver}' has gains of its own, but {sim} does not "
            f"model its link; run `anfisd identify` on a recording, or add --set {sim}.delay_s=S"
        )


def write_tuned(
    config: Config, changes: Mapping[str, Any], results: Mapping[str, Tuned], path: Path
) -> None:
    """`changes` are those of `--set`. A driver that has overrides gets the new gains among them."""
    gains: dict[str, Any] = {}
    for name, tuned in results.items():
        gains |= dotted(name, tuned.gains) if tuned.better else {}
    if overrides := config.drivers[config.driver].overrides:
        later = {key: value for key, value in changes.items() if not key.startswith("drivers.")}
        later |= gains
        kept = {key: value for key, value in overrides.items() if key not in later}
        changes = {key: value for key, value in changes.items() if key not in later}
        gains = {f"drivers.{config.driver}.overrides": kept | later}
    names = " and ".join(name for name, tuned in results.items() if tuned.better)
    heading = f"`anfisd tune` fitted the gains of {names} to drivers.{config.sim_driver}."
    earlier = {key: value for key, value in changes.items() if key not in gains}
    write_config(config, earlier | gains, path, heading)
