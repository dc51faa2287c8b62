"""Reasons not to drive the vehicle. Each names the cause and the cure."""

from collections.abc import Iterator

from drivers.ardusub.settings import ArduSubSettings
from drivers.ardusub.telemetry import NEEDED_PARAMS, STATION_PARAMS, Telemetry

FAILSAFE_DISARMS = 2  # FS_PILOT_INPUT
STATION_MEMORY_S = 3.0  # stations send a heartbeat every second
FLOAT32_SLACK = 1e-6


def unreported(vehicle: Telemetry) -> list[str]:
    """What the checks need and the vehicle has yet to send."""
    missing = [names[0] for names in NEEDED_PARAMS if vehicle.param(names) is None]
    reports = {
        "PilotGain": vehicle.named.get("PilotGain"),
        "SYS_STATUS": vehicle.sensor_works,
        "TIMESYNC": vehicle.round_trip_s,
    }
    return missing + [name for name, value in reports.items() if value is None]


def hazards(vehicle: Telemetry, settings: ArduSubSettings, now: float) -> Iterator[str]:
    """What makes any thrust unsafe."""
    if missing := unreported(vehicle):
        yield f"the vehicle has not reported {', '.join(missing)}; check that it hears this station"
        return
    if not vehicle.obeys(settings.station_id):
        obeyed = vehicle.param(STATION_PARAMS)
        yield (
            f"the vehicle would drop commands from system {settings.station_id}, as it obeys"
            f" system {obeyed:g}; set `station_id` to that"
        )
    for system, heard_at in vehicle.stations.items():
        if now - heard_at < STATION_MEMORY_S and vehicle.obeys(system):
            yield (
                f"another station competes as system {system}; close QGroundControl or Cockpit,"
                " or give it another system id so that it only watches"
            )
    if (action := vehicle.params["FS_PILOT_INPUT"]) != FAILSAFE_DISARMS:
        yield (
            f"the pilot-input failsafe does not disarm (FS_PILOT_INPUT is {action:g}), so thrust"
            f" could outlive the daemon; set it to {FAILSAFE_DISARMS} on the vehicle"
        )
    timeout = vehicle.params["FS_PILOT_TIMEOUT"]
    if not timeout <= settings.max_failsafe_s + FLOAT32_SLACK:
        yield (
            f"the pilot-input failsafe is slow: thrust could outlive the daemon by {timeout:g} s;"
            f" set FS_PILOT_TIMEOUT to {settings.max_failsafe_s:g} on the vehicle"
        )
    if vehicle.named.get("InputHold"):
        yield "input hold is adding to every command; release it from the joystick"
    if not vehicle.sensor_works:
        yield "the vehicle has no working depth sensor; check its cable, then restart the vehicle"
    if not vehicle.heave_gain >= settings.min_pilot_gain - FLOAT32_SLACK:
        yield (
            f"the pilot gain allows {vehicle.heave_gain:.0%} of full thrust, and the controller"
            f" counts on {settings.min_pilot_gain:.0%}; raise it from the joystick, or raise"
            " JS_GAIN_DEFAULT and restart the vehicle"
        )


def delays(vehicle: Telemetry, settings: ArduSubSettings, now: float) -> Iterator[str]:
    """What would make a feedback loop oscillate."""
    if (rate := len(vehicle.last_second(now))) < settings.min_depth_hz:
        yield (
            f"depth arrives at {rate} Hz, and the gains need {settings.min_depth_hz:g} Hz; check"
            " the tether, and close other stations that set message rates"
        )
    if (trip := vehicle.round_trip_s or 0.0) > settings.max_round_trip_s:
        yield (
            f"a round trip to the vehicle takes {trip * 1e3:.0f} ms, and the gains allow"
            f" {settings.max_round_trip_s * 1e3:.0f} ms; check the tether, and lower the video rate"
        )
