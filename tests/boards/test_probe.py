"""`anfisd probe`, on a simulated clock."""

import numpy as np
import pytest

from controller.lab.probe import Probe
from controller.runtime.config.reader import load_config
from drivers.emulator.board import SoftBoard
from drivers.trms_serial import TrmsSerial
from drivers.wire.protocol import EMULATED, Kind
from support.errors import Failure
from tests.boards.lockstep import Cable, make_bench

CHOSEN = {"drivers.serial.gains_chosen": True}
AFLOAT = {"drivers.sim.start": {"depth": 0}}


def examine(rig, faults=(), wired=None, zero=True, strength=0.4):
    """The report on a new rig, and the farthest that each axis went."""
    board = SoftBoard(Kind[rig.upper()], EMULATED)
    cable = Cable(make_bench(load_config(rig, overrides=wired), faults, board))
    seen = []
    probe = Probe(load_config(rig, "serial", overrides=CHOSEN), lambda _, y: seen.append(y), cable)
    cable.attach(probe.driver)
    try:
        with probe:
            return probe.examine(1.0, zero, strength), np.nanmax(np.abs(seen), axis=0)
    finally:
        assert not board.armed


def signs(report):
    return [axis["sign"] for axis in report["axes"].values()]


@pytest.mark.parametrize(("rig", "wired", "reach"), [("trms", {}, 0.25), ("rov", AFLOAT, 0.4)])
def test_commissions_a_sound_rig_gently_and_remembers_it(rig, wired, reach):
    report, farthest = examine(rig, wired=wired)
    assert (report["ok"], set(signs(report)), report["refusal"]) == (True, {"right"}, None)
    assert (farthest < reach).all()
    later, farthest = examine(rig, wired=wired, zero=False, strength=None)
    assert (farthest < 0.03).all()
    assert not any("signs" in step for step in later["missing_steps"])


@pytest.mark.parametrize(
    ("rig", "faults", "wired", "expected"),
    [
        ("trms", ["reversed=yaw"], {}, ["right", "reversed"]),
        ("trms", [], {"drivers.serial.pitch": {"encoder_sign": -1}}, ["reversed", "right"]),
        ("trms", ["frozen=pitch"], {}, ["did not move", "right"]),
        ("rov", ["reversed"], AFLOAT, ["reversed"]),
    ],
)
def test_finds_a_miswired_axis_and_withholds_commissioning(rig, faults, wired, expected):
    report, _ = examine(rig, faults, wired)
    assert (report["ok"], signs(report), len(report["problems"])) == (False, expected, 1)
    assert "check the signs" in report["refusal"]


def test_measures_the_round_trip():
    report, _ = examine("trms", ["delay=0.016"], zero=False, strength=None)
    assert 17 <= report["round_trip_ms"]["median"] <= 19
    assert report["sample_hz"] == pytest.approx(100, abs=2)


def test_the_stop_button_ends_a_pulse():
    with pytest.raises(Failure, match="stop loop"):
        examine("trms", ["estop@0.3"])


def test_a_reading_that_is_no_number_ends_a_pulse(monkeypatch):
    measure = TrmsSerial.measure
    monkeypatch.setattr(
        TrmsSerial, "measure", lambda d, sample: [np.nan] * 2 if d._armed else measure(d, sample)
    )
    with pytest.raises(Failure, match="not a finite number"):
        examine("trms")


def test_no_zero_is_taken_of_a_swinging_beam(monkeypatch):
    monkeypatch.setattr("controller.lab.probe.PATIENCE_S", 6)
    undamped = {"B1_pitch": 0, "B2_pitch": 0}
    with pytest.raises(Failure, match="pitch keeps moving"):
        examine("trms", wired={"drivers.sim.start": {"pitch": 0.3}, "drivers.sim.params": undamped})
