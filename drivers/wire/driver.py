"""What the drivers of both boards share: alarms, arming, and stopping."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TypeVar

from drivers.base import Alarm, DriverError, Rig
from drivers.commissioning import CommissionedDriver
from drivers.wire import protocol as wire
from drivers.wire.link import POLL_S, Link
from drivers.wire.protocol import Sample
from drivers.wire.settings import BoardSettings

SETTLE_S = 0.5  # for a board to confirm a stop, or its sensor to start
SLOW_FOR_S = 0.25  # a long round trip is a fault once it has lasted this long
DAMAGE_NOTE_EVERY_S = 10.0
LATCHING = (Alarm.BOARD_RESET, Alarm.LEAK)  # the others end with their cause

STATUS_ALARMS = (
    (wire.LEAK, Alarm.LEAK, "the leak input is high; recover the vehicle"),
    (wire.EMERGENCY_STOP, Alarm.EMERGENCY_STOP, "the stop loop is open; release the button"),
    (wire.SENSOR_FAILED, Alarm.DRIVER_ERROR, "the sensor does not answer; check its wiring"),
)

AnyBoard = TypeVar("AnyBoard", bound=BoardSettings)


class BoardDriver(CommissionedDriver[AnyBoard]):
    after_reset = "check its supply"  # the cure

    def __init__(self, settings: AnyBoard, rig: Rig) -> None:
        super().__init__(settings, rig)
        self.link = Link(settings, rig)
        self.boot_id = 0
        self.traits = 0
        self._armed = False
        self._readings = -1
        self._max_age_s = settings.max_delay_s + 1 / rig.rate_hz
        self._slow_ticks = 0
        self._damage_noted, self._next_damage_note = 0, 0.0

    @abstractmethod
    def measure(self, sample: Sample) -> list[float]:
        """Each axis's measurement, in its own unit."""

    @abstractmethod
    def drive(self, outputs: Sequence[float]) -> list[float]:
        """Each of the board's outputs, as a fraction of full scale."""

    def check_device(self) -> None:
        self.link.open_when_there()
        self.link.close()

    def connect(self) -> None:
        self.link.connect()
        self._adopt_board()
        self.emulated = bool(self.traits & wire.EMULATED)
        self.ready_made = self.emulated and bool(self.traits & wire.COMMISSIONED)
        self._disarm_until_clear(wire.ARMED | wire.LOCKED | wire.SENSOR_FAILED)
        self._damage_noted = self.link.deframer.damaged
        if self.emulated and self.link.truth:
            self._take_truth()

    def read(self, t: float) -> Sequence[float] | None:
        sample = self.link.poll()
        if sample:
            self._slow_ticks = self._slow_ticks + 1 if self.link.age_s > self._max_age_s else 0
        self._update_alarm()
        if self.truth:
            self._take_truth()
        if self.link.deframer.damaged > self._damage_noted and t >= self._next_damage_note:
            self._note_damage(t)
        if not sample or sample.readings == self._readings or sample.status & wire.SENSOR_FAILED:
            return None
        self._readings = sample.readings
        return self.measure(sample)

    def write(self, outputs: Sequence[float], armed: bool) -> None:
        self._armed = armed
        if armed and not self.alarm:
            levels = [max(-1.0, min(level, 1.0)) for level in self.drive(outputs)]
            self.link.command([round(wire.FULL_SCALE * level) for level in levels])
        else:
            self.link.command(None)

    def close(self) -> None:
        self._disarm_until_clear(wire.ARMED)
        self.link.close()

    def make_safe(self) -> None:
        """The handshake disarms the board, and a sample confirms it."""
        self.link.connect()
        stopped = self._disarm_until_clear(wire.ARMED)
        self.link.close()
        if not stopped:
            raise DriverError(f"{self.settings.port}: no stop was confirmed; cut the motors' power")

    def refusal(self, closed_loop: bool) -> str | None:
        if not self.link.sample:
            return f"{self.settings.port}: {self.link.trouble}"
        if reason := self.alarm_detail or super().refusal(closed_loop):
            return reason
        if self.link.sample.status & wire.WAITING:
            return f"the ESCs need {self.settings.wait_ms / 1000:g} s of neutral after power-up"
        if self.link.sample.status & wire.LOCKED or self._slow_ticks:
            return "the board has yet to acknowledge a recent command"
        return None

    def reset(self) -> None:
        super().reset()
        self._update_alarm()

    def newest_sample(self) -> Sample:
        """For `zero`."""
        if not self.link.sample or self.link.sample.status & wire.SENSOR_FAILED:
            raise DriverError(self.alarm_detail or f"{self.settings.port}: {self.link.trouble}")
        return self.link.sample

    def round_trip(self) -> float | None:
        """Seconds from a disarming command to the sample that acknowledges it; None if lost."""
        clock = self.link.clock
        start = clock.monotonic()
        self.link.command(None)
        while (elapsed := clock.monotonic() - start) < self.settings.timeout_s:
            sample = self.link.poll()
            if sample and sample.acknowledged == self.link.sequence:
                return elapsed
            clock.sleep(POLL_S / 20)
        return None

    def _disarm_until_clear(self, bits: int) -> bool:
        clock, first = self.link.clock, self.link.sequence + 1
        deadline = clock.monotonic() + SETTLE_S
        while self.link.sample and clock.monotonic() < deadline:
            self.link.command(None)
            clock.sleep(1 / self.rig.rate_hz)
            sample = self.link.poll()
            heard = sample and wire.signed(sample.acknowledged - first, 16) >= 0
            if sample and heard and not sample.status & bits:
                return True
        return False

    def _adopt_board(self) -> None:
        assert self.link.info
        self.boot_id, self.traits = self.link.info.boot_id, self.link.info.traits

    def _take_truth(self) -> None:
        positions = wire.TRUTH_LAYOUT.unpack(self.link.truth)[2:]
        self.truth = [positions[self.settings.axes.index(axis)] for axis in self.rig.axes]

    def _update_alarm(self) -> None:
        alarm, detail = self._find_alarm()
        if alarm == self.alarm:
            return
        latched = self.alarm in LATCHING and alarm not in LATCHING
        ended_in_flight = self._armed and not alarm  # the loop must not miss it
        if latched or ended_in_flight:
            return
        if not self._armed and (alarm or self.alarm == Alarm.LINK_LOST):  # else a fault tells it
            news = detail or "the link is back, and the rig stays disarmed"
            self.notes.append(f"{self.settings.port}: {news}")
        self.alarm, self.alarm_detail = alarm, detail and f"{self.settings.port}: {detail}"

    def _find_alarm(self) -> tuple[Alarm, str]:
        info, sample = self.link.info, self.link.sample
        if info and info.boot_id != self.boot_id:
            self._adopt_board()
            return (
                Alarm.BOARD_RESET,
                f"it has restarted; {self.after_reset}, then `anfisd ctl reset`",
            )
        if not sample:
            return Alarm.LINK_LOST, self.link.trouble
        if sample.status & ~wire.ARMED:
            for bit, alarm, detail in STATUS_ALARMS:
                if sample.status & bit:
                    return alarm, detail
            if self._armed:
                late = f"no fresh command reached it for {self.settings.timeout_s:g} s"
                return Alarm.LINK_LOST, f"the board stopped the motors, as {late}"
        if self._slow_ticks > SLOW_FOR_S * self.rig.rate_hz:
            slow = f"the link's delay is over max_delay_s ({self.settings.max_delay_s:g} s)"
            return Alarm.LINK_LOST, f"{slow}; check the adapter, and measure with `anfisd probe`"
        return Alarm.NONE, ""

    def _note_damage(self, t: float) -> None:
        count = self.link.deframer.damaged - self._damage_noted
        self.notes.append(f"{self.settings.port}: damaged frames ignored: {count}")
        self._damage_noted += count
        self._next_damage_note = t + DAMAGE_NOTE_EVERY_S
