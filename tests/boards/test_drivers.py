"""Calibration, commissioning and settings."""

import math
import time

import pytest

from controller.runtime.config.reader import load_config
from drivers.base import Alarm, DriverError
from drivers.emulation import Fault
from drivers.emulator.board import SoftBoard
from drivers.surface import Surface, WaterSettings
from drivers.wire.protocol import COMMISSIONED, Kind, Sample
from support.errors import InputError
from tests.boards.lockstep import Flight, make_bench


def serial(**keys):
    return {f"drivers.serial.{key}": value for key, value in keys.items()}


def driver_of(rig, **keys):
    return load_config(rig, "serial", overrides=serial(**keys)).make_driver()


def sample(first, second=0):
    return Sample(0, 0, 0, 0, 0, 0, 0, first, second)


def real_board(kind, traits=0):
    return SoftBoard(kind, traits)


def test_counts_become_angles_across_the_counters_wrap():
    driver = driver_of("trms", pitch={"counts_per_turn": 4096, "encoder_sign": -1, "rest": -0.49})
    driver.stored["zero"] = {"boot_id": 0, "counts": [2**31 - 24, -(2**31)]}
    angles = driver.measure(sample(-(2**31) + 1000, 2**31 - 512))
    assert angles == pytest.approx([-0.49 - math.pi / 2, -math.pi / 2])


def test_commands_become_levels():
    assert driver_of("trms", yaw={"motor_sign": -1}).drive([1.25, 2.5]) == [0.5, -1.0]
    curve = [[-1, 1200], [0, 1500], [0.1, 1540], [1, 1900]]
    driver = driver_of("rov", mix=[1, -0.5, 0], curve=curve)
    assert driver.drive([0.55]) == pytest.approx([220 / 400, -82.5 / 400, 0, 0])
    assert driver.drive([-3.0]) == pytest.approx([-0.75, 1, 0, 0])


def test_ten_metres_of_sea_water():
    assert driver_of("rov", water_density=1029).measure(sample(202_235)) == pytest.approx(
        [10], 1e-4
    )


def test_the_emulator_is_wired_as_the_config_says():
    odd = serial(pitch={"encoder_sign": -1, "counts_per_turn": 4096}, yaw={"motor_sign": -1})
    flight = Flight("trms", overrides=odd).arm()
    rows = flight.run(5)
    assert flight.fault is None
    assert rows.samples["measured"] == pytest.approx(rows.samples["true"], abs=0.005)


def test_only_an_emulator_tells_the_truth_and_no_delay_holds_it_up():
    flight = Flight("trms", ["delay=0.016"]).arm()
    flight.run(1.5)
    assert flight.driver.truth == pytest.approx(flight.bench.plant.truth, abs=0.001)
    assert abs(flight.driver.truth[0]) > 0.05
    assert Flight("trms", board=real_board(Kind.TRMS)).driver.truth is None


def test_a_real_board_closes_the_loop_only_once_commissioned():
    flight = Flight("trms", board=real_board(Kind.TRMS, COMMISSIONED))  # a claim for emulators only
    driver = flight.driver
    assert not driver.emulated
    assert driver.refusal(closed_loop=False) is None
    assert len(driver.missing_steps()) == 3
    driver.zero()
    driver.confirm_signs(True)
    assert "gains_chosen" in driver.refusal(closed_loop=True)

    def refusal_with(**keys):
        flight.config = load_config("trms", "serial", overrides=serial(gains_chosen=True, **keys))
        flight.restart_driver(driver.stored)
        return flight.driver.refusal(closed_loop=True)

    assert refusal_with() is None
    assert "signs" in refusal_with(yaw={"motor_sign": -1})
    flight.bench.board.reset(flight.bench.pins)
    assert "zero" in refusal_with()


def test_a_restart_keeps_the_zero_while_the_beam_swings():
    flight = Flight("trms")
    flight.driver.zero()
    flight.arm().run(4)
    flight.restart_driver(flight.driver.stored)
    flight.machine.stop()
    rows = flight.run(2)
    assert rows.samples["true"].max() > 0.1
    assert rows.samples["measured"] == pytest.approx(rows.samples["true"], abs=0.01)


@pytest.mark.parametrize(
    ("board", "words"), [(real_board(Kind.TRMS), "changed places"), (SoftBoard(Kind.ROV), "ROV")]
)
def test_a_reconnect_refuses_a_different_board(board, words):
    flight = Flight("trms")
    flight.bench.board = board
    flight.run(1)
    assert flight.driver.emulated
    assert flight.driver.alarm == Alarm.LINK_LOST
    assert words in flight.driver.refusal(closed_loop=False)


def test_a_backlog_gives_its_newest_sample_and_does_not_arm():
    flight = Flight("trms").arm()
    flight.run(1)
    flight.cable.sleep(1)
    flight.machine.stop()
    flight.driver.write([0, 0], armed=False)
    assert flight.driver.read(0) == pytest.approx(flight.bench.plant.truth, abs=0.004)
    assert flight.driver.read(0) is None
    assert flight.driver.refusal(closed_loop=False)


def test_a_slow_sensor_is_fresh_only_when_it_has_measured():
    assert Flight("rov", overrides={"rate_hz": 200}).run(2).frames["fresh"].sum() in range(180, 184)


def test_an_alarm_outlasts_a_reset_only_while_its_cause_does():
    flight = Flight("rov", ["leak@0-1"]).arm()
    for expected in (Alarm.LEAK, Alarm.NONE):
        flight.run(0.7)
        assert flight.driver.alarm == Alarm.LEAK
        flight.driver.reset()
        assert flight.driver.alarm == expected


def test_the_surface_is_not_taken_at_depth():
    flight = Flight("rov")
    flight.run(1)
    with pytest.raises(DriverError, match="under water"):
        flight.driver.zero()
    assert flight.driver.stored == {}


@pytest.mark.parametrize(
    ("seen", "stored_hours_ago", "max_mbar", "accepted"),
    [
        ([], None, None, True),
        ([100_000], None, None, False),
        ([], 0.1, None, False),
        ([], 24, None, True),
        ([100_000], 0.1, 1040, True),
    ],
)
def test_thirty_millibar_more_is_water_unless_the_weather_had_time(
    seen, stored_hours_ago, max_mbar, accepted
):
    surface, earlier = Surface(WaterSettings(max_surface_mbar=max_mbar)), None
    if stored_hours_ago:
        earlier = {"pressure_pa": 100_000, "taken_at": time.time() - 3600 * stored_hours_ago}
    for pressure in [*seen, *[103_000] * 20]:
        surface.depth(pressure, earlier)
    if accepted:
        assert surface.take(earlier)["pressure_pa"] == 103_000
    else:
        with pytest.raises(DriverError, match="under water"):
            surface.take(earlier)


@pytest.mark.parametrize(
    ("rig", "overrides", "words"),
    [
        ("trms", {"drivers.serial": {"type": "rov-board"}}, "no axis 'pitch'"),
        ("trms", serial(baud=9600), "samples a second"),
        ("trms", serial(timeout_s=5), "timeout_s"),
        ("trms", serial(pitch={"motor_sign": 0}), "motor_sign"),
        ("trms", {"axes.pitch.output.safe": 0.5}, "stops its motors"),
        ("rov", serial(timeout_s=0.05), "this rate needs"),
        ("rov", serial(mix=[1] * 5), "1 to 4 shares"),
        ("rov", serial(water_density=1.029), "water_density"),
        ("rov", serial(curve=[[-1, 1100], [1, 1900]]), "0 stops"),
        ("rov", serial(curve=[[-1, 1900], [0, 1500], [1, 1100]]), "must rise"),
    ],
)
def test_unsafe_settings_are_refused(rig, overrides, words):
    with pytest.raises(InputError, match=words):
        load_config(rig, "serial", overrides=overrides)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("corupt=0.1", "did you mean 'corrupt'"),
        ("corrupt", "from 0 to 1"),
        ("drop=nan", "from 0 to 1"),
        ("frozen=roll", "no axis"),
        ("estop=5", "@SECONDS"),
        ("reset", "say when"),
        ("leak", "no such fault"),
        ("drop=0.1@5-2", "ends before"),
        ("drop@@", "NAME"),
    ],
)
def test_a_mistyped_fault_is_explained(fault, words):
    with pytest.raises(InputError, match=words):
        make_bench(load_config("trms"), [fault])


def test_a_fault_with_no_time_precedes_arming():
    assert Fault.parse("delay=.1").active(-1.0)
    assert [Fault.parse("estop@0-2").active(t) for t in (-1.0, 0.0, 2.0)] == [False, True, False]
