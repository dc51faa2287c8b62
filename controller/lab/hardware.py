"""Choosing among a config's drivers, for the commands that make sense only on hardware."""

from collections.abc import Sequence

from controller.runtime.config.reader import load_config
from controller.runtime.config.resolved import Config


def load_for_hardware(
    name: str, driver: str | None, controller: str | None, overrides: Sequence[str] | None
) -> Config:
    """Unless a driver is named, the first physical one takes the place of a simulation."""
    config = load_config(name, driver, controller, overrides)
    if driver or config.physical:
        return config
    physical = [name for name in config.drivers if config.class_of(name).physical]
    others = physical or config.unloaded_drivers  # choosing one of those says why it does not load
    return load_config(name, others[0], controller, overrides) if others else config
