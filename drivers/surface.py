"""Depth from pressure, against a surface pressure that is never retaken under water."""

import time
from collections import deque
from statistics import fmean
from typing import Annotated, Any

from pydantic import Field

from drivers.base import DriverError
from support.settings import Number, Positive, Settings

GRAVITY = 9.80665
STANDARD_AIR_PA = 101_325.0
HIGHEST_AIR_PA = 110_000.0  # a strong anticyclone, and the sensor's own error
SLACK_PA = 1_000.0  # a floating vehicle's sensor may be 10 cm under
WEATHER_PA_PER_S = 300.0 / 3600.0  # a barometer seldom rises faster


class WaterSettings(Settings):
    water_density: Annotated[Number, Field(ge=900, le=1300)] = 997.0  # kg/m³; the sea is 1029
    max_surface_mbar: Positive | None = None  # overrules the estimates of what air can be


class Surface:
    """Follows the pressure, to know whether a zero could be in air."""

    def __init__(self, settings: WaterSettings) -> None:
        self._settings = settings
        self._recent: deque[float] = deque(maxlen=12)
        self._ceiling_pa, self._seen_at = HIGHEST_AIR_PA, time.monotonic()

    def depth(self, pressure_pa: float, zero: dict[str, Any] | None) -> float:
        """Give it every pressure that is measured."""
        self._see(pressure_pa)
        surface_pa: float = zero["pressure_pa"] if zero else STANDARD_AIR_PA
        return (pressure_pa - surface_pa) / (self._settings.water_density * GRAVITY)

    def _see(self, pressure_pa: float) -> None:
        """Air is never at more than the lowest pressure seen, but for the weather since."""
        now = time.monotonic()
        risen = self._ceiling_pa + WEATHER_PA_PER_S * (now - self._seen_at)
        self._ceiling_pa, self._seen_at = min(risen, pressure_pa + SLACK_PA, HIGHEST_AIR_PA), now
        self._recent.append(pressure_pa)

    def take(self, earlier: dict[str, Any] | None) -> dict[str, Any]:
        """The zero to store in place of the `earlier` one."""
        if not self._recent:
            raise DriverError("no pressure has been measured yet; try again in a moment")
        pressure, ceiling = fmean(self._recent), self._ceiling_pa
        if earlier:
            weather = WEATHER_PA_PER_S * max(0.0, time.time() - earlier["taken_at"])
            ceiling = min(ceiling, earlier["pressure_pa"] + SLACK_PA + weather)
        if max_mbar := self._settings.max_surface_mbar:
            ceiling = 100.0 * max_mbar
        if pressure > ceiling:
            raise DriverError(
                f"{pressure / 100:.0f} mbar is more than the {ceiling / 100:.0f} that the air "
                "could be, so the sensor is under water; surface first. If it is in air, set "
                "the driver's `max_surface_mbar` above that"
            )
        return {"pressure_pa": pressure, "taken_at": time.time()}
