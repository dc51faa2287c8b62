"""The shipped config, flown over MAVLink."""

import json
from contextlib import suppress

import numpy as np
import pytest

from controller.runtime.config.reader import load_config
from controller.runtime.daemon.client import Client
from controller.runtime.machine import Machine
from controller.runtime.rows import Rows
from controller.runtime.states import Fault
from controller.runtime.tick import tick
from support.errors import Failure

HOLD = {"axes.depth.reference": {"type": "constant", "value": 2.5}}
NOMINAL = {"params": {}}
PATIENT = (  # with a busy test machine
    "safety={stale_s: 5, max_stall_s: 5, min_sample_hz: 1}",
    "drivers.ardusub.max_failsafe_s=3",
    "drivers.ardusub.max_round_trip_s=5",
    "drivers.ardusub.min_depth_hz=1",
)


def fly(d, seconds, controller="anfis", overrides=HOLD):
    """Run the daemon's tick between the driver's read and write. Give the fault and the errors."""
    machine = Machine(load_config("rov", "ardusub", controller, overrides))
    rows = Rows.zeros(round(50 * seconds), 1)
    d.run(0.1)
    assert d.driver.refusal(closed_loop=True) is None
    machine.arm()
    for k, (frame, sample) in enumerate(zip(*rows, strict=True)):
        measured = d.driver.read(d.t)
        d.depth = measured[0] if measured else d.depth
        frame["t"], frame["tick"] = k / 50, k
        frame["fresh"], frame["alarm"] = bool(measured), d.driver.alarm
        sample["measured"], sample["true"] = d.depth, d.vehicle.plant.truth[0]
        tick(machine.tuning, machine.memory, frame, sample)
        d.driver.write(sample["u"].tolist(), armed=not machine.status.fault)
        d.wait(0.02)
    return Fault(machine.status.fault), np.abs(rows.samples["true"] - rows.samples["ref"])[:, 0]


@pytest.mark.parametrize(
    ("controller", "faults", "plant"),
    [
        ("pid", ["delay=0"], "rov"),
        ("pid", ["delay=0.1"], "rov"),
        ("anfis", ["delay=0.1", "corrupt=0.01"], "rov"),
        ("anfis", ["delay=0.1", "pilot_gain=1"], "rov-heavy"),
    ],
)
def test_depth_holds_within_5_cm(dive, controller, faults, plant):
    fault, errors = fly(dive(*faults, sim=NOMINAL | {"plant": plant}), 50, controller)
    settling, holding = errors[: 20 * 50].max(), errors[20 * 50 :].max()
    print(f"\n{controller} {plant} {faults}: settling {settling:.3f} m, holding {holding:.3f} m")
    assert fault is Fault.NONE
    assert holding < 0.05


@pytest.mark.parametrize("controller", ["pid", "anfis"])
def test_steps_are_followed_within_10_cm(dive, controller):
    fault, errors = fly(dive("delay=0.1", sim=NOMINAL), 90, controller, overrides={})
    later = errors[20 * 50 :]
    print(f"\n{controller} on steps: mean {later.mean():.3f} m, worst {later.max():.3f} m")
    assert fault is Fault.NONE
    assert later.max() < 0.1


def test_the_gains_of_the_serial_board_would_not(dive):
    _, errors = fly(
        dive("delay=0.1", sim=NOMINAL), 30, "pid", HOLD | {"drivers.ardusub.overrides": {}}
    )
    assert errors[20 * 50 :].max() > 0.1


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ("reversed@2", Fault.RUNAWAY),
        ("frozen@2", Fault.FROZEN_MEASUREMENT),
        ("unplug@2", Fault.STALE_MEASUREMENT),
    ],
)
def test_what_the_driver_cannot_see_the_loop_does(dive, broken, cause):
    d = dive(broken, sim=NOMINAL)
    assert fly(d, 12)[0] is cause
    assert not d.vehicle.armed


def test_the_commands_as_a_user_types_them(anfisd, start_anfisd, wait_until):
    patient = [word for setting in PATIENT for word in ("--set", setting)]
    emulator = start_anfisd("emulate", "rov", "--driver", "ardusub", *patient)
    address = emulator.stdout.readline().split()[2].rstrip(";")
    assert address.startswith("udpout:127.0.0.1:")
    rig = ("rov", "--driver", "ardusub", "--set", f"drivers.ardusub.address={address}", *patient)

    report = json.loads(anfisd("probe", *rig, "--watch", 0.5, "--json").stdout)
    assert report["emulated"]
    assert report["missing_steps"] == []
    assert report["round_trip_ms"]["median"] >= 99

    dive = "axes.depth.reference={type: constant, value: 8}"
    daemon = start_anfisd("run", *rig, "--set", dive, "--arm", "--socket", "control.sock")

    def has_dived():  # left alone, it floats up
        assert daemon.poll() is None, daemon.communicate()
        with suppress(Failure), Client("control.sock") as client:
            depth = client.rows(60)["depth"]
            return depth[-1] > np.fmin.reduce(depth) + 0.05

    wait_until(has_dived)
    daemon.terminate()
    assert daemon.wait(60) == 0
