"""A checked config: one rig, with its driver and controller chosen."""

import hashlib
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import configs
from controller.laws.base import Law, Place
from controller.laws.profile import Profile
from controller.laws.references import Reference
from controller.runtime.config.settings import UNLIMITED, AxisSettings, RigSettings
from drivers.base import Driver, DriverSettings, Rig
from drivers.sim_settings import SimSettings
from support.errors import InputError
from support.plugins import load_class
from support.settings import as_data


def driver_class(name: str) -> type[Driver[Any]]:
    found = load_class("anfisd.drivers", name, Driver)  # type: ignore[type-abstract]
    if not issubclass(found.Settings, DriverSettings):
        raise ValueError(f"the Settings of '{name}' must subclass drivers.base.DriverSettings")
    return found


@dataclass(frozen=True)
class Config:
    path: Path
    settings: RigSettings
    axes: Mapping[str, AxisSettings]
    drivers: Mapping[str, DriverSettings]
    controllers: Mapping[str, Mapping[str, Law]]  # each in the order of `axes`
    driver: str
    controller: str

    @property
    def name(self) -> str:
        """The file's name, made safe for a path."""
        return re.sub(r"[^\w.-]", "_", self.path.stem)[:32]

    @property
    def identity(self) -> str:
        """Tells this rig from another whose file has the same name."""
        if self.path.parent == configs.FOLDER:
            return self.name
        return f"{self.name}-{hashlib.sha256(bytes(self.path.resolve())).hexdigest()[:8]}"

    @property
    def rate_hz(self) -> float:
        return self.settings.rate_hz

    @property
    def rig(self) -> Rig:
        safe = tuple(axis.output.safe for axis in self.axes.values())
        return Rig(tuple(self.axes), self.rate_hz, safe, self.settings.seed)

    def class_of(self, driver: str) -> type[Driver[Any]]:
        return driver_class(self.drivers[driver].type)

    @property
    def physical(self) -> bool:
        """Whether the chosen driver moves real motors."""
        return self.class_of(self.driver).physical

    @property
    def unloaded_drivers(self) -> list[str]:
        """Those whose classes do not load here. That is an error only once one is chosen."""
        return [name for name in self.settings.drivers if name not in self.drivers]

    def make_driver(self) -> Driver[Any]:
        return self.class_of(self.driver)(self.drivers[self.driver], self.rig)

    @property
    def sim_driver(self) -> str | None:
        """The chosen driver if it is a simulation, and otherwise the first one that is."""
        names = (self.driver, *self.drivers)
        return next((n for n in names if isinstance(self.drivers.get(n), SimSettings)), None)

    @property
    def sim_settings(self) -> SimSettings:
        if isinstance(settings := self.drivers.get(self.sim_driver or ""), SimSettings):
            return settings
        cure = "add one, as in `sim: {type: sim, plant: trms}`"
        raise InputError(f"{self.path}: drivers: there is no simulation among them; {cure}")

    def place(self, axis: str) -> Place:
        unshaped = {name for name, each in self.axes.items() if not each.shaping_rad_s}
        shaped = frozenset(self.settings.axes) - unshaped  # a faulty axis has its own report
        limits = self.axes[axis].output.limits or UNLIMITED
        return Place(axis, tuple(self.settings.axes), shaped, self.rate_hz, limits)

    def profile(self, axis: str, reference: Reference) -> Profile:
        return reference.profile(np.random.default_rng([self.settings.seed, *axis.encode()]))

    def reference(self, axis: str) -> Reference:
        """The one that the chosen controller follows."""
        return self.controllers[self.controller][axis].reference or self.axes[axis].reference

    def reach(self, axis: str) -> tuple[float, float]:
        """The lowest and highest values that the chosen controller is asked for."""
        open_loop = self.controllers[self.controller][axis].open_loop
        shaping_rad_s = None if open_loop else self.axes[axis].shaping_rad_s
        return self.profile(axis, self.reference(axis)).shaped_extent(shaping_rad_s or math.inf)

    def files(self) -> list[Path]:
        """The references and models that it reads from other files."""

        def paths(value: Any) -> list[Path]:
            if isinstance(value, dict):
                return [path for item in value.values() for path in paths(item)]
            return [value] if isinstance(value, Path) else []

        return paths(self.as_data() | {"drivers": {}})

    def sections(self) -> dict[str, Any]:
        return dict(self.settings) | {
            "driver": self.driver,
            "controller": self.controller,
            "axes": self.axes,
            "drivers": self.drivers,
            "controllers": self.controllers,
        }

    def as_data(self) -> dict[str, Any]:
        """Everything that decides a run, with defaults spelt out and overrides applied."""
        data: dict[str, Any] = as_data(self.sections())
        for section in data["drivers"].values():
            del section["overrides"]
        return data
