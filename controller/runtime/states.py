"""The states of a rig and the faults that end a flight. Runs store these numbers: only append."""

from enum import IntEnum


class State(IntEnum):
    DISARMED = 0
    ARMED = 1
    DISARMING = 2  # ramping down
    FAULT = 3


MOVING = (State.ARMED, State.DISARMING)  # the outputs may be other than the safe ones


class Fault(IntEnum):
    NONE = 0
    DRIVER_ERROR = 1  # these five are a driver's alarms, by the same numbers
    LINK_LOST = 2
    BOARD_RESET = 3
    EMERGENCY_STOP = 4
    LEAK = 5
    STOP = 6
    MISSED_TICKS = 7
    STALE_MEASUREMENT = 8
    SLOW_MEASUREMENTS = 9
    BAD_MEASUREMENT = 10
    SUPERVISOR_LOST = 11
    POSITION_LIMIT = 12
    SPEED_LIMIT = 13
    FROZEN_MEASUREMENT = 14
    RUNAWAY = 15
    DEAD_ACTUATOR = 16
    SURFACE_THRUST = 17
    BAD_OUTPUT = 18


EXPLANATIONS = {
    Fault.DRIVER_ERROR: "the driver failed",
    Fault.LINK_LOST: "the link to the rig was lost",
    Fault.BOARD_RESET: "the board was reset",
    Fault.EMERGENCY_STOP: "the emergency stop is pressed",
    Fault.LEAK: "the leak sensor is wet",
    Fault.STOP: "stopped on command",
    Fault.MISSED_TICKS: "the loop stalled for longer than safety.max_stall_s; try `anfisd latency`",
    Fault.STALE_MEASUREMENT: "no measurement came within safety.stale_s; check the sensors' link",
    Fault.SLOW_MEASUREMENTS: "measurements come more slowly than safety.min_sample_hz",
    Fault.BAD_MEASUREMENT: "{axis} does not read as a finite number; check its sensor",
    Fault.SUPERVISOR_LOST: "the supervisor was stopped, so no command could have got through",
    Fault.POSITION_LIMIT: "{axis} passed its limits, or was about to",
    Fault.SPEED_LIMIT: "{axis} passed watch.max_speed, or was about to",
    Fault.FROZEN_MEASUREMENT: "{axis} does not change with its output; check its sensor and motor",
    Fault.RUNAWAY: "{axis} moves against its output; check the signs and power of sensor and motor",
    Fault.DEAD_ACTUATOR: "{axis} stays at rest under full output; check its motor's power",
    Fault.SURFACE_THRUST: "{axis} has thrust at the surface, where thrusters run dry",
    Fault.BAD_OUTPUT: "the law of {axis} gave no usable output, and no fallback took over",
}
