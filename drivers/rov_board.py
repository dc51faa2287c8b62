"""The `rov-board` driver: vertical thrusters and a Bar30 behind the ROV board."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from drivers.base import Rig
from drivers.emulation import Emulation, Emulator
from drivers.surface import Surface, WaterSettings
from drivers.wire.driver import BoardDriver
from drivers.wire.protocol import OUTPUTS, ZEROED, Kind, Sample
from drivers.wire.settings import BoardSettings
from support.settings import ConfigPath, Number

NEUTRAL_US, SPAN_US = 1500.0, 400.0

Share = Annotated[Number, Field(ge=-1, le=1)]
Pulse = Annotated[Number, Field(ge=NEUTRAL_US - SPAN_US, le=NEUTRAL_US + SPAN_US)]
Curve = tuple[tuple[Number, Pulse], ...]


class RovSettings(BoardSettings, WaterSettings):
    kind = Kind.ROV
    axes = ("depth",)

    port: ConfigPath = Path("/dev/anfisd-rov")
    mix: tuple[Share, ...] = (1.0, 1.0)  # each thruster's share of the command
    curve: Curve = ((-1.0, 1100.0), (0.0, 1500.0), (1.0, 1900.0))  # its share, and the pulse in µs
    esc_wait_s: Annotated[Number, Field(ge=0, le=60)] = 3.0

    @field_validator("mix")
    @classmethod
    def _fits_board(cls, mix: tuple[float, ...]) -> tuple[float, ...]:
        if not any(mix) or len(mix) > OUTPUTS[Kind.ROV]:
            raise ValueError(f"give 1 to {OUTPUTS[Kind.ROV]} shares, not all 0, as in [1, -1]")
        return mix

    @field_validator("curve")
    @classmethod
    def _rises_through_neutral(cls, curve: Curve) -> Curve:
        if any(a[0] >= b[0] or a[1] > b[1] for a, b in pairwise(curve)):
            raise ValueError("both numbers must rise from point to point; reverse with `mix`")
        if (0.0, NEUTRAL_US) not in curve[1:-1]:
            raise ValueError("needs [0, 1500], so that 0 stops, and a point on each side of it")
        return curve

    @property
    def wait_ms(self) -> int:
        return round(1000 * self.esc_wait_s)

    def pulse_us(self, share: float) -> float:
        curve = self.curve
        share = max(curve[0][0], min(share, curve[-1][0]))
        above = bisect_left(curve, (share,), lo=1)
        (x0, y0), (x1, y1) = curve[above - 1], curve[above]
        return y0 + (y1 - y0) * (share - x0) / (x1 - x0)


class RovBoard(BoardDriver[RovSettings]):
    Settings = RovSettings

    def __init__(self, settings: RovSettings, rig: Rig) -> None:
        super().__init__(settings, rig)
        self._surface = Surface(settings)
        self._unused = [0.0] * (OUTPUTS[Kind.ROV] - len(settings.mix))

    @classmethod
    def emulator(cls, settings: RovSettings, emulation: Emulation) -> Emulator:
        from drivers.emulator.terminal import emulate_board
        from drivers.emulator.wiring import RovWiring

        return emulate_board(RovWiring(settings), emulation)

    def measure(self, sample: Sample) -> list[float]:
        return [self._surface.depth(sample.first, self.stored.get("zero"))]

    def drive(self, outputs: Sequence[float]) -> list[float]:
        pulses = (self.settings.pulse_us(share * outputs[0]) for share in self.settings.mix)
        return [(pulse - NEUTRAL_US) / SPAN_US for pulse in pulses] + self._unused

    def zero(self) -> None:
        self.newest_sample()
        self.stored["zero"] = self._surface.take(self.stored.get("zero"))

    def has_zero(self) -> bool:
        return bool(self.stored.get("zero") or self.traits & ZEROED)

    def wiring(self) -> Any:
        return list(self.settings.mix)
