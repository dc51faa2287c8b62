"""The `ardusub` driver: depth from the water pressure, and heave by manual control."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from drivers.ardusub.checks import delays, hazards, unreported
from drivers.ardusub.helm import MAX_RELEASE_S, Helm, Phase
from drivers.ardusub.link import new_codec
from drivers.ardusub.settings import ArduSubSettings
from drivers.ardusub.station import SILENCE_S, Station
from drivers.ardusub.telemetry import (
    ARDUPILOT,
    COMMISSIONED_FLAG,
    DIRECTION_PARAMS,
    LONG_AGO,
    MODES,
    SUBMARINE,
)
from drivers.base import Alarm, DriverError, Rig
from drivers.commissioning import CommissionedDriver
from drivers.emulation import Emulation, Emulator
from drivers.surface import Surface
from support.errors import InputError

FIND_S = 3.0  # the vehicle sends a heartbeat every second
LISTEN_S = 1.2  # and so does a rival station
SETTLE_S = 3.0
POLL_S = 0.002
LEAK_MEMORY_S = 25.0  # ArduSub repeats its warning every 20 s
LAG_GRACE_S = 1.5


class ArduSub(CommissionedDriver[ArduSubSettings]):
    Settings = ArduSubSettings

    def __init__(self, settings: ArduSubSettings, rig: Rig) -> None:
        super().__init__(settings, rig)
        self.clock: Callable[[], float] = time.monotonic
        self.sleep: Callable[[float], None] = time.sleep
        self._surface = Surface(settings)
        self._open = self._latched = False
        self._closed_loop = True
        self._samples = self._restarts = 0
        self._prompt_at = self._warning_at = LONG_AGO

    @classmethod
    def emulator(cls, settings: ArduSubSettings, emulation: Emulation) -> Emulator:
        try:
            new_codec(None, 0, 0)  # explains a missing pymavlink
            from drivers.ardusub.emulator import VehicleEmulator

            return VehicleEmulator(settings, emulation)
        except DriverError as error:
            raise InputError(str(error)) from None

    def check_device(self) -> None:
        Station(self.settings).close()

    def connect(self) -> None:
        self._find_vehicle()
        vehicle, heard_out_at = self._station.vehicle, self.clock() + LISTEN_S

        def settled() -> bool:
            self._station.ask(now := self.clock())
            fast = len(vehicle.last_second(now)) >= self.settings.min_depth_hz
            return fast and now >= heard_out_at and not unreported(vehicle)

        self._wait(settled, SETTLE_S)  # if it never is, `refusal` says why
        self.emulated = vehicle.simulated
        self.ready_made = self.emulated and vehicle.has_flag(COMMISSIONED_FLAG)

    def _find_vehicle(self) -> None:
        self._station = station = Station(self.settings)
        self._helm = Helm(station, MODES[self.settings.mode])
        self._open, self._samples, self._restarts = True, 0, 0
        self._wait(lambda: station.vehicle.heartbeat is not None, FIND_S)
        heartbeat, other = station.vehicle.heartbeat, station.vehicle.other_autopilot
        if heartbeat and (heartbeat.type, heartbeat.autopilot) == (SUBMARINE, ARDUPILOT):
            return
        if heartbeat:
            problem = f"the vehicle is not an ArduSub (type {heartbeat.type}); check `address`"
        elif other:
            problem = f"the vehicle there is system {other.get_srcSystem()}; set `vehicle_id` to it"
        elif station.bytes_heard:
            problem = (
                "data arrives, but no autopilot's heartbeat; check `address` and the autopilot"
            )
        else:
            problem = "no vehicle answers; check its power, the tether, the firewall and `address`"
        self.close()
        raise DriverError(f"{self.settings.address}: {problem}")

    def _wait(self, done: Callable[[], bool], limit_s: float) -> None:
        deadline = self.clock() + limit_s
        while (now := self.clock()) < deadline:
            self._station.listen(now)
            self._station.beat(now)
            if done():
                return
            self.sleep(POLL_S)

    def read(self, t: float) -> Sequence[float] | None:
        now, vehicle = self.clock(), self._station.vehicle
        self._station.listen(now)
        if vehicle.warning_at > self._warning_at:
            self._warning_at = vehicle.warning_at
            self.notes.append(f"the vehicle says {vehicle.warning!r}")
        if not self._latched:
            self.alarm, self.alarm_detail = self._find_alarm(now)
            self._latched = self.alarm is not Alarm.NONE and self._helm.engaged
        self._restarts = vehicle.restarts
        if vehicle.samples == self._samples or not vehicle.sensor_works:
            return None  # with no water sensor, the primary barometer is the hull's
        self._samples = vehicle.samples
        pressure_pa = 100 * vehicle.pressures[-1][1]
        return [self._surface.depth(pressure_pa, self.stored.get("zero"))]

    def _find_alarm(self, now: float) -> tuple[Alarm, str]:
        vehicle = self._station.vehicle
        if now - vehicle.leak_at < LEAK_MEMORY_S:
            return Alarm.LEAK, "the vehicle reports a leak; recover it now"
        if not self._station.hears_vehicle(now):
            return Alarm.LINK_LOST, "the vehicle fell silent; check the tether and its power"
        if not self._helm.engaged:
            self._prompt_at = now
            return Alarm.NONE, ""
        if vehicle.restarts > self._restarts or not vehicle.params:
            return Alarm.BOARD_RESET, "the autopilot restarted; check its power"
        problem = next(hazards(vehicle, self.settings, now), None) or self._helm.trouble(now)
        delay = next(delays(vehicle, self.settings, now), None) if self._closed_loop else None
        if not delay:
            self._prompt_at = now
        elif now - self._prompt_at > LAG_GRACE_S:
            problem = problem or delay
        return (Alarm.DRIVER_ERROR, problem) if problem else (Alarm.NONE, "")

    def write(self, outputs: Sequence[float], armed: bool) -> None:
        now = self.clock()
        if armed and self.alarm is Alarm.NONE:
            self._helm.steer(outputs[0], now)
        else:
            self._helm.rest(now)
        self._station.beat(now)
        self._station.ask(now)

    def refusal(self, closed_loop: bool) -> str | None:
        now, vehicle = self.clock(), self._station.vehicle
        if problem := self.alarm_detail or next(hazards(vehicle, self.settings, now), None):
            return problem
        if vehicle.simulated != self.emulated:
            return "another vehicle now answers at this address; restart anfisd"
        if vehicle.armed and self._helm.phase is Phase.WATCHING:
            return "something else has armed the vehicle; disarm it there, or with `anfisd safe`"
        delay = next(delays(vehicle, self.settings, now), None) if closed_loop else None
        if not (problem := super().refusal(closed_loop) or delay):
            self._closed_loop = closed_loop  # what is about to run; delays are faults only if so
        return problem

    def zero(self) -> None:
        vehicle = self._station.vehicle
        if not (vehicle.sensor_works and vehicle.last_second(self.clock())):
            raise DriverError("no depth arrives; check the tether and the depth sensor")
        self.stored["zero"] = self._surface.take(self.stored.get("zero"))

    def has_zero(self) -> bool:
        return self.ready_made or bool(self.stored.get("zero"))

    def wiring(self) -> Any:
        """The signs are the vehicle's own: to reverse a thruster there is to need a new check."""
        return [self._station.vehicle.params.get(name) for name in DIRECTION_PARAMS]

    def round_trip(self) -> float | None:
        """Seconds from a request to the autopilot's answer; None if it is lost."""
        vehicle = self._station.vehicle
        self._station.ping(sent_at := self.clock())
        self._wait(lambda: vehicle.answered_ping >= sent_at - 1e-6, SILENCE_S)
        return vehicle.round_trips[-1] if vehicle.answered_ping >= sent_at - 1e-6 else None

    def reset(self) -> None:
        super().reset()
        self._latched = False

    def close(self) -> None:
        if not self._open:
            return

        def released() -> bool:
            self._helm.rest(self.clock())
            return self._helm.phase is Phase.WATCHING

        try:
            self._wait(released, MAX_RELEASE_S + 0.1)
        finally:
            self._open = False
            self._station.close()

    def make_safe(self) -> None:
        self._find_vehicle()
        self._helm.release(self.clock())
        self.close()
        if self._station.vehicle.armed:
            raise DriverError(f"{self.settings.address}: the ROV will not disarm; cut its power")
