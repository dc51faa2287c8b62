"""The `ardusub` driver's section of the config."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, field_validator

from drivers.ardusub.link import Address
from drivers.base import Rig
from drivers.commissioning import CommissionedSettings
from drivers.surface import WaterSettings
from support.settings import Number, Positive
from support.yaml_text import Key

SystemId = Annotated[int, Field(strict=True, ge=1, le=255)]


class ArduSubSettings(CommissionedSettings, WaterSettings):
    address: str = "udpin:192.168.2.1:14550"  # where BlueOS sends; on the tether only
    vehicle_id: SystemId = 1
    station_id: SystemId = 255
    mode: Literal["manual", "stabilize"] = "manual"
    max_failsafe_s: Annotated[Number, Field(ge=0.1, le=3)] = 0.5
    # What the gains need of the vehicle and the link:
    min_pilot_gain: Annotated[Number, Field(gt=0, le=1)] = 0.5
    min_depth_hz: Annotated[Number, Field(gt=0, le=40)] = 20.0
    max_round_trip_s: Positive = 0.3

    @field_validator("address")
    @classmethod
    def _is_udp(cls, text: str) -> str:
        return str(Address.parse(text))

    def which_device(self) -> str:
        return self.address

    def problems(self, rig: Rig) -> Iterator[tuple[Key, str]]:
        if rig.axes != ("depth",):
            yield ("type",), f"ardusub drives one axis, `depth`, but `axes` has {list(rig.axes)}"
        elif rig.safe_outputs != (0.0,):
            yield ("type",), "a disarmed ArduSub gives no thrust; set the safe output to 0"
        if self.station_id == self.vehicle_id:
            yield ("station_id",), "is the vehicle's own id; use its SYSID_MYGCS, usually 255"
