"""ArduSub 4.1 as a ground station sees it, with a simulated plant behind its thrusters."""

from collections import deque
from statistics import fmean

from pymavlink.dialects.v20 import common as mav

from drivers.ardusub.link import Message, new_codec
from drivers.ardusub.telemetry import LONG_AGO
from drivers.base import Alarm
from drivers.sim import SimDriver
from drivers.surface import GRAVITY

FACTORY_PARAMS = {
    "SYSID_THISMAV": 1.0,
    "SYSID_MYGCS": 255.0,
    "FS_PILOT_INPUT": 2.0,
    "FS_PILOT_TIMEOUT": 3.0,
    "JS_GAIN_DEFAULT": 0.5,
    "JS_THR_GAIN": 1.0,
    "BARO_PRIMARY": 1.0,
} | {f"MOT_{n}_DIRECTION": 1.0 for n in range(1, 9)}
FACTORY_RATES_HZ = {
    "HEARTBEAT": 1.0,
    "SYS_STATUS": 2.0,
    "RC_CHANNELS": 2.0,
    "NAMED_VALUE_FLOAT": 2.0,
    "SCALED_PRESSURE": 2.0,
    "SCALED_PRESSURE2": 2.0,
    "SCALED_PRESSURE3": 2.0,
}
MAX_RATE_HZ = 160.0
BAROMETER_S = 0.1  # however often it is sent, the pressure is the mean of such a period
SURFACE_HPA, HULL_HPA = 1013.25, 1008.0
MANUAL = 19
CENTRED = (1500, 1500, 1500, 1500)  # heave, yaw, forward, lateral; µs


class Vehicle:
    """Give it what it receives, and `step` it; it writes its datagrams to `outbox`."""

    def __init__(
        self, plant: SimDriver, params: dict[str, float], water_density: float, commissioned: bool
    ) -> None:
        self.plant = plant
        self.params = dict(params)
        self.system_id = int(params["SYSID_THISMAV"])
        self.flaws: dict[str, float] = {}  # the faults that apply now, with their values
        self.outbox: deque[bytes] = deque()
        self._flags = mav.MAV_MODE_FLAG_HIL_ENABLED | mav.MAV_MODE_FLAG_TEST_ENABLED * commissioned
        self._hpa_per_metre = water_density * GRAVITY / 100
        self._codec = new_codec(self, self.system_id, mav.MAV_COMP_ID_AUTOPILOT1)
        self._computer = new_codec(self, self.system_id, mav.MAV_COMP_ID_ONBOARD_COMPUTER4)
        self._depths: list[float] = []
        self._water_hpa = 0.0
        self.boot(0.0)

    def boot(self, now: float) -> None:
        self.armed, self.mode, self.input_hold = False, MANUAL, False
        self.sticks: tuple[int, ...] = CENTRED
        self.rates_hz = dict(FACTORY_RATES_HZ)
        self._now = self._booted_at = now
        self._piloted_at, self._pilot_lost = LONG_AGO, True
        self._slots: dict[str, float] = {}

    def write(self, datagram: bytes) -> None:
        self.outbox.append(datagram)

    @property
    def thrust(self) -> float:
        """The thrusters' command, from -1 to 1, positive down."""
        return (1500 - self.sticks[0]) / 400 if self.armed else 0.0

    @property
    def gain(self) -> float:
        return self.flaws.get("pilot_gain", self.params["JS_GAIN_DEFAULT"])

    @property
    def leaking(self) -> bool:
        return "leak" in self.flaws or self.plant.alarm is Alarm.LEAK

    def step(self, now: float) -> None:
        self._now = now
        self._check_failsafes()
        self._depths += self.plant.read(now) or ()
        self.plant.write([-self.thrust if "reversed" in self.flaws else self.thrust], self.armed)
        if self._depths and self.due("barometer", BAROMETER_S):
            if not (self._water_hpa and self.flaws.keys() & {"frozen", "no_sensor"}):
                self._water_hpa = round(SURFACE_HPA + self._hpa_per_metre * fmean(self._depths), 1)
            self._depths.clear()
        for name, asked in self.rates_hz.items():
            capped = name.startswith("SCALED_PRESSURE")
            rate = min(asked, self.flaws.get("depth_hz", asked)) if capped else asked
            if rate and self.due(name, 1 / rate):
                self._stream(name)
        if self.due("computer", 1.0):  # the onboard computer always claims to be armed
            kind, armed = mav.MAV_TYPE_ONBOARD_CONTROLLER, mav.MAV_MODE_FLAG_SAFETY_ARMED
            self._computer.heartbeat_send(kind, mav.MAV_AUTOPILOT_INVALID, armed, 0, 3)

    def due(self, chore: str, every_s: float) -> bool:
        slot = self._slots.get(chore, LONG_AGO) + every_s
        if due := self._now >= slot - 1e-9:
            self._slots[chore] = slot if self._now - slot < every_s else self._now
        return due

    def _check_failsafes(self) -> None:
        action, timeout = self.params["FS_PILOT_INPUT"], self.params["FS_PILOT_TIMEOUT"]
        lost = bool(action) and self._now - self._piloted_at >= timeout
        if lost and not self._pilot_lost:
            self._say("Lost manual control")
            self.sticks, self.armed = CENTRED, self.armed and action != 2
        self._pilot_lost = lost
        if self.leaking and self.due("leak", 20.0):
            self._say("Leak Detected")

    def _stream(self, name: str) -> None:
        codec, ms = self._codec, round((self._now - self._booted_at) * 1000)
        if name == "HEARTBEAT":
            state = mav.MAV_STATE_ACTIVE if self.armed else mav.MAV_STATE_STANDBY
            codec.heartbeat_send(
                mav.MAV_TYPE_SUBMARINE,
                mav.MAV_AUTOPILOT_ARDUPILOTMEGA,
                81 | self._flags | mav.MAV_MODE_FLAG_SAFETY_ARMED * self.armed,
                self.mode,
                mav.MAV_STATE_CRITICAL if self._pilot_lost or self.leaking else state,
            )
        elif name == "SYS_STATUS":
            sensor = mav.MAV_SYS_STATUS_SENSOR_ABSOLUTE_PRESSURE
            healthy = 0 if "no_sensor" in self.flaws else sensor
            codec.sys_status_send(sensor, sensor, healthy, 0, 16000, *[0] * 8)
        elif name == "RC_CHANNELS":
            codec.rc_channels_send(ms, 0, 1500, 1500, *self.sticks, *[0] * 12, 255)
        elif name == "NAMED_VALUE_FLOAT":
            codec.named_value_float_send(ms, b"PilotGain", self.gain)
            codec.named_value_float_send(ms, b"InputHold", self.input_hold)
        else:
            barometer, primary = int(name[15:] or 1) - 1, self.params["BARO_PRIMARY"]
            if barometer <= primary:
                hpa = self._water_hpa if barometer == primary else HULL_HPA
                getattr(codec, f"{name.lower()}_send")(ms, hpa, 0.0, 1500)

    def receive(self, message: Message, now: float) -> None:
        self._now, kind, own_id = now, message.get_type(), self.system_id
        if kind == "MANUAL_CONTROL":
            if message.get_srcSystem() == self.params["SYSID_MYGCS"] and message.target == own_id:
                self._move_sticks(message)
        elif kind == "TIMESYNC" and not message.tc1:
            self._codec.timesync_send(1 + round(self._now * 1e9), message.ts1)
        elif getattr(message, "target_system", None) not in (0, own_id):
            return
        elif kind == "COMMAND_LONG":
            result = self._command(message.command, message.param1, message.param2)
            self._codec.command_ack_send(message.command, result)
        elif kind == "REQUEST_DATA_STREAM":
            self.rates_hz = dict(FACTORY_RATES_HZ)
        elif kind in ("PARAM_REQUEST_READ", "PARAM_SET") and message.param_id in self.params:
            name = message.param_id
            self.params[name] = getattr(message, "param_value", self.params[name])
            real, count = mav.MAV_PARAM_TYPE_REAL32, len(self.params)
            self._codec.param_value_send(name.encode(), self.params[name], real, count, 65535)

    def _move_sticks(self, message: Message) -> None:
        scale = 0.8 * self.gain * self.params["JS_THR_GAIN"]
        heave = message.z * scale + int(1500 - 500 * scale)
        others = (1500 + 0.4 * self.gain * value for value in (message.r, message.x, message.y))
        self.sticks = tuple(int(max(1100, min(1900, pulse))) for pulse in (heave, *others))
        self._piloted_at = self._now

    def _command(self, command: int, first: float, second: float) -> int:
        if command == mav.MAV_CMD_COMPONENT_ARM_DISARM and first == 1 and "prearm" in self.flaws:
            self._say("PreArm: Battery below minimum arming voltage")
            return int(mav.MAV_RESULT_FAILED)
        if command == mav.MAV_CMD_COMPONENT_ARM_DISARM:
            self.armed = first == 1
        elif command == mav.MAV_CMD_DO_SET_MODE and first == 1 and second in range(32):
            self.mode = int(second)
        elif command == mav.MAV_CMD_SET_MESSAGE_INTERVAL and first in mav.mavlink_map:
            if (name := mav.mavlink_map[first].msgname) in FACTORY_RATES_HZ:
                asked = max(0.0, min(MAX_RATE_HZ, 1e6 / second)) if second else None
                self.rates_hz[name] = FACTORY_RATES_HZ[name] if asked is None else asked
        else:
            return int(mav.MAV_RESULT_UNSUPPORTED)
        return int(mav.MAV_RESULT_ACCEPTED)

    def _say(self, text: str) -> None:
        self._codec.statustext_send(mav.MAV_SEVERITY_CRITICAL, text.encode())
