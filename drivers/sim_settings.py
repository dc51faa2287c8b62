"""The `sim` driver's section of the config: a plant, and what happens to it."""

import builtins
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Literal

from pydantic import Field, field_validator

from drivers.base import DriverSettings, Rig
from plants.base import Channel, Plant
from support.errors import suggest
from support.plugins import load_class
from support.settings import NonNegative, Number, Positive, Settings, check
from support.yaml_text import Key

ByName = Annotated[dict[str, Number], Field(default_factory=dict)]
AxisFault = Literal[
    "reversed_sensor", "frozen_sensor", "nan_sensor", "reversed_actuator", "dead_actuator"
]
RigFault = Literal["silent_sensors", "driver_error", "emergency_stop", "leak"]


class Change(Settings):
    """From `at_s` on, parameters are set or scaled, and axes carry a steady load."""

    at_s: NonNegative
    params: ByName
    scale: ByName
    load: ByName


class Gusts(Settings):
    """Raised-cosine pushes of random sign; `size` is each axis's peak force or torque."""

    size: dict[str, Number]
    from_s: NonNegative = 0.0
    every_s: Positive = 15.0
    length_s: Positive = 3.0


class Breakage(Settings):
    """Something that fails at `at_s`, on one axis or else on all."""

    type: Literal[AxisFault, RigFault]
    at_s: NonNegative = 0.0
    axis: str | None = None


class SimSettings(DriverSettings):
    plant: str
    params: ByName
    start: ByName
    channels: dict[str, Channel] = Field(default_factory=dict)
    spread: Annotated[Number, Field(ge=0, lt=1)] = 0.0  # each parameter, uniformly, by the seed
    delay_s: Annotated[Number, Field(ge=0, le=10)] | None = None  # one tick unless given
    sample_hz: Positive | None = None  # every tick unless given
    changes: tuple[Change, ...] = ()
    gusts: Gusts | None = None
    faults: tuple[Breakage, ...] = ()

    @field_validator("plant")
    @classmethod
    def _loadable(cls, name: str) -> str:
        plant = load_class("anfisd.plants", name, Plant)  # type: ignore[type-abstract]
        states, channels = getattr(plant, "states", ()), getattr(plant, "channels", {})
        if not channels or not set(channels) <= set(states):
            found = f"its `channels` are {list(channels)} and its `states` are {list(states)}"
            raise ValueError(f"'{name}' needs channels that are named after states, but {found}")
        return name

    @property
    def plant_class(self) -> builtins.type[Plant]:
        return load_class("anfisd.plants", self.plant, Plant)  # type: ignore[type-abstract]

    def channel(self, axis: str) -> Channel:
        """The plant's own figures for this axis, with those that the config gives instead."""
        given = self.channels.get(axis, Channel()).model_dump(exclude_unset=True)
        return self.plant_class.channels[axis].model_copy(update=given)

    def problems(self, rig: Rig) -> Iterator[tuple[Key, str]]:
        plant = self.plant_class
        found: list[tuple[Key, str]] = []

        def check_names(key: Key, names: Iterable[str], known: Iterable[str]) -> None:
            found.extend(
                ((*key, name), f"the plant '{self.plant}' has no '{name}'; {suggest(name, known)}")
                for name in names
                if name not in known
            )

        def check_values(key: Key, values: Mapping[str, float]) -> None:
            check(plant, values, lambda place, text: found.append(((*key, *place), text)))

        check_values(("params",), self.params)
        check_names(("plant",), rig.axes, plant.channels)
        check_names(("start",), self.start, plant.states)
        check_names(("channels",), self.channels, plant.channels)
        check_names(("gusts", "size"), self.gusts.size if self.gusts else (), plant.channels)
        for i, change in enumerate(self.changes):
            check_values(("changes", i, "params"), self.params | change.params)
            check_names(("changes", i, "scale"), change.scale, plant.model_fields)
            check_names(("changes", i, "load"), change.load, plant.channels)
        for i, fault in enumerate(self.faults):
            check_names(("faults", i), [fault.axis] if fault.axis else (), plant.channels)
        yield from found
