"""First contact with a rig: readings, the round trip, the zero, and the sign of each actuator."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from controller.runtime.config.resolved import Config
from controller.runtime.config.settings import UNLIMITED
from controller.runtime.daemon.loop import ARMING_PATIENCE_S
from controller.runtime.daemon.verbs import STILL_S
from controller.runtime.storage.store import Store
from controller.runtime.watch import link_watch
from drivers.base import DriverError
from drivers.commissioning import CommissionedDriver
from drivers.wire.link import Clock
from drivers.wire.port import usb_ports
from drivers.wire.settings import BoardSettings
from support.errors import Failure, InputError
from support.records import Vector

PATIENCE_S = 60.0  # for the rig to come to rest
RAMP_S, PULSE_S = 1.5, 3.5
SETTLE_S = 0.5  # after the last pulse, for the rig to confirm that it is disarmed
ROUND_TRIPS, ROUND_TRIPS_S = 100, 1.0  # whichever comes first

RIGHT, REVERSED, UNMOVED = "right", "reversed", "did not move"
CURES = {
    REVERSED: "{} moves against its output. If its reading is right when you move it by hand, "
    "reverse the motor (`motor_sign`, `mix`), or else the sensor (`encoder_sign`)",
    UNMOVED: "{} did not move; check the motor's power and which outputs it is wired to, "
    "or raise --strength",
}


class Probe:
    """Drives only during `check_signs`. `show` is given what is going on, and the readings."""

    def __init__(
        self,
        config: Config,
        show: Callable[[str, Sequence[float]], None] = lambda *_: None,
        clock: Clock = time,
    ) -> None:
        self.config, self.driver = config, config.make_driver()
        self._show, self._clock = show, clock
        self._position = [math.nan] * len(config.axes)
        self._stale_s = link_watch(config.settings.safety, 1 / config.rate_hz).stale_s
        self._safe = list(config.rig.safe_outputs)

    def __enter__(self) -> "Probe":
        self.driver.connect()
        self._store = Store(self.config, self.driver.emulated)
        self.driver.stored = self._store.load_calibration()
        self._origin = self._sampled_at = self._clock.monotonic()
        return self

    def __exit__(self, *_: object) -> None:
        with closing(self.driver):
            self.driver.write(self._safe, armed=False)

    def examine(self, watch_s: float, zero: bool, strength: float | None) -> dict[str, Any]:
        """The whole report. Pulses come last, as they leave the rig moving."""
        driver = self.driver
        if zero:
            self.take_zero()
        round_trips = self.round_trips()
        seen = self.watch(watch_s)
        refusal = driver.refusal(closed_loop=True)
        problems = [driver.alarm_detail] if driver.alarm else []
        signs = self.check_signs(strength) if strength and not problems else {}
        problems += [CURES[sign].format(axis) for axis, sign in signs.items() if sign != RIGHT]
        for axis, figures in seen["axes"].items():
            figures["sign"] = signs.get(axis)
        if signs:
            self.watch(SETTLE_S)
            refusal = driver.refusal(closed_loop=True)
        missing_steps = driver.missing_steps() if isinstance(driver, CommissionedDriver) else []
        return {
            "ok": not problems,
            "driver": self.config.driver,
            "port": getattr(driver.settings, "port", None),
            "emulated": driver.emulated,
            **seen,
            "round_trip_ms": round_trips,
            "zeroed": zero,
            "problems": problems,
            "missing_steps": missing_steps,
            "refusal": refusal,
        }

    def watch(self, seconds: float) -> dict[str, Any]:
        """The sample rate, and each axis's last reading and its spread."""
        readings = []
        for elapsed, fresh in self._ticks("reading", strict=False):
            readings += [self._position] * fresh
            if elapsed >= seconds:
                break
        if not readings:
            raise Failure(self.driver.alarm_detail or "no measurement arrives; check the sensors")
        columns = zip(self.config.axes, np.transpose(readings), strict=True)
        return {
            "sample_hz": len(readings) / elapsed,
            "axes": {axis: {"reading": each[-1], "spread": np.ptp(each)} for axis, each in columns},
        }

    def round_trips(self) -> dict[str, float] | None:
        """In milliseconds, for a driver that can time one."""
        if not (round_trip := getattr(self.driver, "round_trip", None)):
            return None
        deadline, trips = self._clock.monotonic() + ROUND_TRIPS_S, [round_trip()]
        while len(trips) < ROUND_TRIPS and self._clock.monotonic() < deadline:
            self._clock.sleep(len(trips) % 7 / 7 / self.config.rate_hz)  # out of step with samples
            trips.append(round_trip())
        answered = [1000 * trip for trip in trips if trip is not None] or [math.nan]
        lost = trips.count(None) / len(trips)
        return {"median": float(np.median(answered)), "max": max(answered), "lost": lost}

    def take_zero(self) -> None:
        self._await_rest()
        self.driver.zero()
        self._store.save_calibration(self.driver.stored)

    def check_signs(self, strength: float) -> dict[str, str]:
        """Push each axis until it moves. The last goes first: a pitching beam swings for long."""
        verdicts = {}
        for index, (name, axis) in reversed(list(enumerate(self.config.axes.items()))):
            if not axis.output.limits:
                raise InputError(f"{self.config.path}: axes.{name}.output: a pulse needs `limits`")
            verdicts[name] = UNMOVED
            for limit in reversed(axis.output.limits):  # the other way, if it rests on a stop
                push = strength * (limit - axis.output.safe)
                if push and (moved := self._pulse(index, push)):
                    verdicts[name] = RIGHT if moved * push > 0 else REVERSED
                    break
        if isinstance(self.driver, CommissionedDriver):
            self.driver.confirm_signs(set(verdicts.values()) == {RIGHT})
            self._store.save_calibration(self.driver.stored)
        return verdicts

    def _pulse(self, index: int, push: float) -> float:
        """How far the axis moved, or 0 if that was too little to tell."""
        name, axis = list(self.config.axes.items())[index]
        telling = axis.watch.still + 2 * self._await_rest()[index]
        self._await_permission()
        start, outputs = np.array(self._position), self._safe.copy()
        leeway = np.ptp([each.limits or UNLIMITED for each in self.config.axes.values()], 1) / 4
        for elapsed, _ in self._ticks(f"pushing {name}", outputs):
            moved = self._position - start
            if abs(moved[index]) > telling:
                self.driver.write(self._safe, armed=False)
                return float(moved[index])
            if elapsed > PULSE_S or any(abs(moved) > leeway):
                break
            outputs[index] = axis.output.safe + push * min(1.0, elapsed / RAMP_S)
        self.driver.write(self._safe, armed=False)
        return 0.0

    def _await_rest(self) -> Vector:
        """How much each axis still wanders."""
        recent: deque[Sequence[float]] = deque(maxlen=math.ceil(STILL_S * self.config.rate_hz))
        allowed = [axis.watch.still for axis in self.config.axes.values()]
        for elapsed, _ in self._ticks("waiting for the rig to be still"):
            recent.append(self._position)
            if elapsed < STILL_S:
                continue
            wander: Vector = np.ptp(recent, axis=0)
            if (wander <= allowed).all():
                return wander
            if elapsed > PATIENCE_S:
                break
        name = list(self.config.axes)[np.argmin(wander <= allowed)]
        raise Failure(f"{name} keeps moving; steady it, or raise axes.{name}.watch.still")

    def _await_permission(self) -> None:
        for elapsed, _ in self._ticks("waiting to arm"):
            if not (reason := self.driver.refusal(closed_loop=False)):
                return
            if elapsed > ARMING_PATIENCE_S:
                raise Failure(f"cannot arm: {reason}")

    def _ticks(
        self, doing: str, outputs: list[float] | None = None, strict: bool = True
    ) -> Iterator[tuple[float, bool]]:
        """Read, yield the time taken and whether there was a sample, then write `outputs`."""
        clock, driver, period = self._clock, self.driver, 1 / self.config.rate_hz
        start = due = clock.monotonic()
        while True:
            due = max(due + period, now := clock.monotonic())
            clock.sleep(due - now)
            now = clock.monotonic()
            if (reading := driver.read(now - self._origin)) is not None:
                driver.rig.check_reading(reading)
                self._position, self._sampled_at = list(reading), now
            if strict and driver.alarm:
                raise Failure(driver.alarm_detail)
            if outputs and now - self._sampled_at > self._stale_s:
                raise Failure("the measurements stopped; check the sensors")
            if outputs and not np.isfinite(self._position).all():
                raise Failure("a measurement is not a finite number; check the sensors")
            self._show(doing, self._position)
            yield now - start, reading is not None
            driver.write(outputs or self._safe, armed=outputs is not None)


def scan(config: Config) -> Config:
    """The config, with the USB port at which its board answers."""
    settings = config.drivers[config.driver]
    if not isinstance(settings, BoardSettings):
        raise InputError(f"--scan: the driver '{config.driver}' has no serial port to look for")
    for port in (ports := usb_ports()):
        moved = {config.driver: settings.model_copy(update={"port": port})}
        candidate = replace(config, drivers={**config.drivers, **moved})
        with suppress(DriverError):
            candidate.make_driver().make_safe()
            return candidate
    tried = ", ".join(map(str, ports)) or "none is plugged in"
    raise Failure(f"no USB serial port has this rig's board ({tried}); check cable and firmware")
