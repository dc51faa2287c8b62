"""Taking control of the vehicle, steering it, and giving it back."""

from collections import deque
from enum import Enum, auto

from drivers.ardusub.station import RETRY_S, Station
from drivers.ardusub.telemetry import LONG_AGO

NEUTRAL = 500  # the heave stick runs from 0, full down, to 1000
CENTRE_US, FULL_US = 1500, 400
ECHO_SLACK_US = 3
ECHO_WITHIN_S = 1.0
STRAY_ECHOES = 3  # of the last 20
ARMING_S = 3.0
MIN_RELEASE_S = 0.5  # an arm command may be on its way
MAX_RELEASE_S = 2.0


class Phase(Enum):
    WATCHING = auto()  # no manual control is sent, so a pilot may fly
    ARMING = auto()
    DRIVING = auto()
    RELEASING = auto()


class Helm:
    def __init__(self, station: Station, mode: int) -> None:
        self.phase = Phase.WATCHING
        self._station, self._vehicle, self._mode = station, station.vehicle, mode
        self._since = self._taken_at = self._echo_at = LONG_AGO
        self._sent: deque[tuple[float, float]] = deque()  # time, the pulse to expect in µs
        self._strays: deque[bool] = deque(maxlen=20)

    @property
    def engaged(self) -> bool:
        return self.phase in (Phase.ARMING, Phase.DRIVING)

    def steer(self, thrust: float, now: float) -> None:
        """Apply a share of full thrust, positive down, once the vehicle is armed and sound."""
        vehicle = self._vehicle
        if self.phase is Phase.RELEASING:  # until that ends, a heartbeat's `armed` may be stale
            self.rest(now)
            return
        if self.phase is Phase.WATCHING:
            self._enter(Phase.ARMING, now)
            self._taken_at = now
            self._strays.clear()
        in_mode = vehicle.mode == self._mode
        if self.phase is Phase.ARMING and in_mode and vehicle.armed and not vehicle.in_failsafe:
            self._enter(Phase.DRIVING, now)
        if self.phase is Phase.DRIVING:
            self._send(max(-1.0, min(1.0, thrust / vehicle.heave_gain)), now)
            return
        self._send(0.0, now)
        if not in_mode and self._station.due("mode", RETRY_S, now):
            self._station.set_mode(self._mode)  # first: other modes thrust as soon as they arm
        elif in_mode and not vehicle.armed and self._station.due("arm", RETRY_S, now):
            self._station.set_armed(True)

    def release(self, now: float) -> None:
        """Start to disarm the vehicle; `rest` carries on until it confirms."""
        self._enter(Phase.RELEASING, now)

    def rest(self, now: float) -> None:
        if self.engaged:
            self.release(now)
        if self.phase is not Phase.RELEASING:
            return
        self._send(0.0, now)
        if now == self._since or self._station.due("disarm", 0.1, now):
            self._station.set_armed(False)
        if now - self._since > (MAX_RELEASE_S if self._vehicle.armed else MIN_RELEASE_S):
            self._enter(Phase.WATCHING, now)

    def trouble(self, now: float) -> str | None:
        """How the vehicle has failed to follow, if it has."""
        vehicle = self._vehicle
        said = f" (it said {vehicle.warning!r})" if vehicle.warning_at >= self._taken_at else ""
        see = "a ground station shows its messages"
        if self.phase is Phase.ARMING and now - self._since > ARMING_S:
            failed = "stays in a failsafe" if vehicle.armed else "would not arm"
            return f"the vehicle {failed}{said}; {see}"
        if self.phase is not Phase.DRIVING:
            return None
        if not vehicle.armed:
            return f"the vehicle was disarmed by a failsafe or another station{said}; {see}"
        if vehicle.in_failsafe:
            return f"the vehicle entered a failsafe{said}; {see}"
        if vehicle.mode != self._mode:
            return f"another station switched the vehicle to mode {vehicle.mode}; close it"
        if self._count_stray_echoes() >= STRAY_ECHOES:
            return (
                "another station competes: the vehicle reports stick input that anfisd did not"
                " send; close other stations and scripts"
            )
        return None

    def _count_stray_echoes(self) -> int:
        """A router may hide a rival's messages, but the vehicle reports the input it acts on."""
        vehicle = self._vehicle
        if vehicle.sticks_at > max(self._echo_at, self._since):
            self._echo_at = vehicle.sticks_at
            heave, *others = vehicle.sticks
            pulses = [pulse for _, pulse in self._sent]
            offsets = [abs(other - CENTRE_US) for other in others]
            beyond = max(min(pulses) - heave, heave - max(pulses), *offsets)
            self._strays.append(beyond > ECHO_SLACK_US)
        return sum(self._strays)

    def _send(self, down: float, now: float) -> None:
        self._station.heave(round(NEUTRAL * (1.0 - down)))
        self._sent.append((now, CENTRE_US - FULL_US * self._vehicle.heave_gain * down))
        while self._sent[0][0] < now - ECHO_WITHIN_S:
            self._sent.popleft()

    def _enter(self, phase: Phase, now: float) -> None:
        self.phase, self._since = phase, now
