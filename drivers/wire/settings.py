"""The keys that every serial board's section of the config has."""

import math
from collections.abc import Iterator
from typing import Annotated, ClassVar

from pydantic import Field

from drivers.base import Rig
from drivers.commissioning import CommissionedSettings
from drivers.wire.protocol import BAUD, SAMPLE_BITS, STOP_MARGIN_MS, TIMEOUT_RANGE_MS, Kind
from support.errors import suggest
from support.settings import ConfigPath, Number, Positive
from support.yaml_text import Key

SAMPLES_PER_TICK = 4  # so that the newest is at most a quarter of a tick old
MIN_TIMEOUT_TICKS = 3


class BoardSettings(CommissionedSettings):
    kind: ClassVar[Kind]
    axes: ClassVar[tuple[str, ...]]

    port: ConfigPath
    baud: Annotated[int, Field(strict=True, ge=9600, le=2_000_000)] = BAUD
    timeout_s: Annotated[
        Number, Field(ge=TIMEOUT_RANGE_MS[0] / 1000, le=TIMEOUT_RANGE_MS[1] / 1000)
    ] = 0.2
    max_delay_s: Positive = 0.025  # a round trip that stays longer is a fault

    @property
    def wait_ms(self) -> int:
        """How long the outputs must have been powered and safe before arming."""
        return 0

    def which_device(self) -> str:
        return str(self.port.resolve())

    def period_ms(self, rig: Rig) -> int:
        """The time between samples, which may fill two thirds of the line."""
        return max(int(1000 / rig.rate_hz / SAMPLES_PER_TICK), self._shortest_period_ms())

    def _shortest_period_ms(self) -> int:
        return math.ceil(1500 * SAMPLE_BITS / self.baud)

    def problems(self, rig: Rig) -> Iterator[tuple[Key, str]]:
        for axis, safe in zip(rig.axes, rig.safe_outputs, strict=True):
            if axis not in self.axes:
                yield ("type",), f"this board has no axis '{axis}'; {suggest(axis, self.axes)}"
            if safe != 0.0:
                yield ("type",), f"this board stops its motors when safe; make {axis}'s output 0"
        if (fastest := 1000 / self._shortest_period_ms()) < rig.rate_hz:
            yield ("baud",), f"carries {fastest:.0f} samples a second; raise it or lower rate_hz"
        if (needed := MIN_TIMEOUT_TICKS / rig.rate_hz + STOP_MARGIN_MS / 1000) > self.timeout_s:
            yield ("timeout_s",), f"this rate needs {needed:.3g} s; raise it or raise rate_hz"
