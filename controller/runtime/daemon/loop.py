"""The loop process: one thread that owns the driver, and never touches a disk or a log."""

import math
import os
import signal
from contextlib import suppress
from typing import Any

from controller.runtime.daemon import clock
from controller.runtime.daemon.link import Link
from controller.runtime.daemon.ring import Ring
from controller.runtime.machine import Machine, event
from controller.runtime.states import MOVING, Fault, State
from controller.runtime.tick import tick
from drivers.base import Alarm, Driver, DriverError, in_words
from support.errors import Failure
from support.jit import entry_point

UNDER_NOHUP = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
ENDING_SIGNALS = [signal.SIGINT, signal.SIGTERM, *([] if UNDER_NOHUP else [signal.SIGHUP])]
ARMING_PATIENCE_S = 8.0  # ESCs need a few seconds of neutral
SUPERVISOR_CHECK_S = 0.05


class Loop:
    def __init__(self, machine: Machine, driver: Driver[Any], ring: Ring, link: Link) -> None:
        self._machine, self._driver, self._ring, self._link = machine, driver, ring, link
        frames, samples = ring.row
        self._frames, self._row = frames, (frames[0], samples[0])
        self._measured, self._true, self._u = (samples[0][f] for f in ("measured", "true", "u"))
        self._tick = entry_point(tick, machine.tuning, machine.memory, *self._row)
        self._dt = 1.0 / machine.config.rate_hz
        self._now, self._sampled_t = 0, -math.inf
        self._moving = self._ending = self._arming = self._changed = False
        self.never_armed: str | None = None  # why, if it was asked to arm at the start
        self._replies: list[tuple[Any, ...]] = []
        self._supervisor_stat = os.open(f"/proc/{os.getppid()}/stat", os.O_RDONLY)

    def run(self, duration_s: float, arm: bool) -> None:
        """Connect, and tick until the time is up or somebody asks for the end."""
        for number in ENDING_SIGNALS:
            signal.signal(number, lambda *_: setattr(self, "_ending", True))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING_SIGNALS)
        driver, self._arming = self._driver, arm
        self._link.send("compiled")
        driver.connect()
        try:
            self._link.send("connected", driver.emulated, driver.truth is not None)
            if start := self._link.wait_for_message():
                driver.stored, self._machine.memory.heap[:] = start
                self._keep_time(duration_s)
        finally:
            with suppress(Exception):
                driver.write(driver.rig.safe_outputs, armed=False)
            driver.close()

    def _keep_time(self, duration_s: float) -> None:
        config, driver = self._machine.config, self._driver
        if refused := clock.go_real_time(config.settings.loop):
            message = f"running without {' and '.join(refused)}; see `anfisd latency`"
            self._link.send("event", event("not real-time", 0.0, "warning", message=message))
        next_check, stops = 0.0, 0
        for self._now, late_us, lost in clock.ticks(config.rate_hz, config.settings.loop.spin_us):
            t = self._now / config.rate_hz
            if stops != (stops := self._ring.stops[0]):  # a stop must not queue on the link
                self._carry_out("stop", {}, t, self._now)
            self._step(t, late_us, lost)
            if self._changed or driver.notes:
                self._report(t)
            if self._link.waiting():
                self._take_commands(t)
            if t >= next_check:
                next_check = t + SUPERVISOR_CHECK_S
                self._check_supervisor()
            if self._ending or t + 1.5 * self._dt > duration_s:
                if not (self._moving or self._changed):
                    return
                self._arming = False
                if self._machine.status.state == State.ARMED:
                    self._obey("disarm", {}, self._now + 1)

    def _step(self, t: float, late_us: float, lost: int) -> None:
        """Read, tick, write."""
        machine, driver = self._machine, self._driver
        try:
            reading = driver.read(t)
            if fresh := reading is not None:
                driver.rig.check_reading(reading)
                self._measured[:], self._sampled_t = reading, t
            if driver.truth is not None:
                self._true[:] = driver.truth
        except Exception as error:
            fresh = False
            self._raise_alarm(error)
        if self._arming:
            self._arm_at_start(t)
        self._frames[0] = (t, self._now, late_us, lost, fresh, driver.alarm, 0, 0, 0, False)
        if self._tick(machine.tuning, machine.memory, *self._row) or self._changed:
            self._moving, self._changed = machine.status.state in MOVING, True
        try:
            driver.write(self._u.tolist(), self._moving)
        except Exception as error:
            self._raise_alarm(error)
        self._ring.push()

    def _raise_alarm(self, error: Exception) -> None:
        if not self._driver.alarm:
            self._driver.alarm, self._driver.alarm_detail = Alarm.DRIVER_ERROR, in_words(error)
            if not self._moving:  # else a fault tells it
                self._driver.notes.append(self._driver.alarm_detail)

    def _report(self, t: float) -> None:
        """Replies wait for the tick after their command, so that they describe what is so."""
        for news in self._machine.news(t, self._driver.alarm_detail):
            self._link.send("event", news)
        while self._driver.notes:
            self._link.send("event", event("driver", t, message=self._driver.notes.popleft()))
        for reply in self._replies:
            self._link.send("reply", *reply)
        self._replies, self._changed = [], False

    def _take_commands(self, t: float) -> None:
        for number, verb, arguments in self._link.receive():
            try:
                result = self._carry_out(verb, arguments, t, self._now + 1)
                self._replies.append((number, result, None))
            except (Failure, DriverError) as refusal:
                self._replies.append((number, None, str(refusal)))
            self._changed = True
        if self._link.closed:
            self._machine.stop(Fault.SUPERVISOR_LOST)
            self._changed, self._ending = self._moving, True

    def _carry_out(self, verb: str, arguments: dict[str, Any], t: float, first_tick: int) -> Any:
        machine, driver = self._machine, self._driver
        armed = machine.status.state == State.ARMED
        if verb == "heap":
            return machine.memory.heap.copy()
        if verb == "finish":
            self._ending = True
            return None
        if verb == "zero":
            if machine.status.state in MOVING:
                raise Failure("cannot take a zero while armed; disarm first")
            driver.zero()
            return driver.stored
        if verb == "arm" and not armed and (reason := self._why_not_arm(t)):
            cure = " (if this outlasts its cause, use `anfisd ctl reset`)" if driver.alarm else ""
            raise Failure(f"cannot arm: {reason}{cure}")
        if verb == "use" and armed and (reason := self._driver_refusal(arguments["name"])):
            raise Failure(f"cannot use '{arguments['name']}': {reason}")
        if verb == "reset" and not armed:
            driver.reset()
        if verb in ("stop", "disarm"):
            self._arming, self.never_armed = False, None
        if not (verb == "stop" and machine.status.state == State.FAULT):
            self._obey(verb, arguments, first_tick)
        return None

    def _obey(self, verb: str, arguments: dict[str, Any], first_tick: int) -> None:
        self._machine.obey(verb, arguments)
        self._changed = True
        recorded = {key: value for key, value in arguments.items() if key != "tuning"}
        news = event("command", first_tick * self._dt, tick=first_tick, verb=verb, **recorded)
        self._link.send("event", news)

    def _arm_at_start(self, t: float) -> None:
        self.never_armed = self._why_not_arm(t)
        if not self.never_armed:
            self._arming = False
            self._obey("arm", {}, self._now)
        elif t > ARMING_PATIENCE_S:
            self._arming, self._ending = False, True

    def _why_not_arm(self, t: float) -> str | None:
        machine, driver = self._machine, self._driver
        if self._ending:
            return "the daemon is shutting down"
        if machine.status.state == State.FAULT:
            return "a fault is latched; clear it with `anfisd ctl reset`"
        if driver.alarm:
            return f"{driver.alarm.name.lower().replace('_', ' ')}: {driver.alarm_detail}"
        if reason := self._driver_refusal(machine.controller):
            return reason
        if t - self._sampled_t > machine.tuning.rig[0].link.stale_s:
            return "no measurement is arriving"
        for index, axis in enumerate(machine.config.axes):
            value, limits = self._measured[index], machine.tuning.axes[index].watch
            if not limits.low <= value <= limits.high:
                return f"{axis} reads {value:g}, outside [{limits.low:g}, {limits.high:g}]"
        return None

    def _driver_refusal(self, controller: str) -> str | None:
        laws = self._machine.config.controllers[controller].values()
        return self._driver.refusal(closed_loop=not all(law.open_loop for law in laws))

    def _check_supervisor(self) -> None:
        """A slow supervisor is harmless, but real motors must not run on under a stopped one."""
        if self._moving and self._driver.physical:
            with suppress(OSError):  # its death shows on the link
                if os.pread(self._supervisor_stat, 128, 0).rpartition(b") ")[2][:1] in b"Tt":
                    self._obey("stop", {"fault": Fault.SUPERVISOR_LOST.value}, self._now + 1)
