import json
import os
import resource
import signal
from pathlib import Path

import numpy as np
import pytest

from controller import load_model, open_run
from controller.lab.replay import replay
from controller.runtime.states import State
from support.errors import Failure


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ramps_down_and_finishes_the_recording(daemon, number):
    flying = daemon()
    flying.let_pass(1)
    summary = flying.end(number)
    columns = flying.run.columns()
    ramp = columns["pitch_u"][columns["state"] == State.DISARMING]
    assert len(ramp) == 29
    assert (np.diff(np.abs(ramp)) < 0).all()
    assert (columns["state"][-1], columns["pitch_u"][-1]) == (State.DISARMED, 0)
    assert summary["ticks"] == len(columns["t"])
    assert {"started", "armed", "disarmed"} <= {
        json.loads(line)["event"] for line in flying.log.splitlines()
    }
    assert not Path("control.sock").exists()


def test_learning_survives_a_restart_and_both_runs_replay(anfisd):
    run = "run", "trms", "--set", "safety.max_stall_s=60", "--json"
    summary = json.loads(anfisd(*run, "--duration", 1.5, "--out", "first").stdout)
    assert summary["armed_s"] + summary["lost_ticks"] / 100 >= 1.5
    anfisd(*run, "--duration", 1, "--out", "second")
    learned = Path("first/learned.json").read_text()
    assert learned == Path("second/learned-at-start.json").read_text()
    assert replay(open_run("first"))["ok"]
    assert replay(open_run("second"))["ok"]
    assert load_model("second/anfis-pitch.json").outputs[0].name == "pitch_u"


def test_a_physical_rig_waits_to_be_armed_and_a_driver_error_is_a_fault(daemon):
    bench = daemon(bench=True)
    bench.let_pass(0.3)
    assert not bench.outputs().any()
    bench.client.arm()
    bench.let_pass(0.5)
    Path("break").touch()
    bench.reach("fault")
    assert "the cable fell out" in bench.client.status()["fault"]["message"]
    assert bench.outputs().any()
    assert not bench.outputs()[-1].any()
    Path("break").unlink()
    with pytest.raises(Failure, match="reset"):
        bench.client.arm()
    assert bench.client.reset()["state"] == "disarmed"
    assert bench.client.arm()["state"] == "armed"
    bench.client.stop()
    assert bench.end(signal.SIGTERM, status=1)["fault"]["cause"] == "stop"
    assert replay(bench.run)["ok"]


@pytest.mark.parametrize(
    "victims", [["loop"], ["supervisor"], ["loop", "supervisor"]], ids="+".join
)
def test_after_a_kill_the_outputs_are_safe_and_the_run_opens(daemon, victims):
    bench = daemon("--arm", bench=True)
    bench.let_pass(1.6)
    pids = {"loop": bench.loop_pid, "supervisor": bench.process.pid}
    killed_t = bench.client.status()["t"]
    if len(victims) == 2:  # or it might finish before its turn
        bench.process.send_signal(signal.SIGSTOP)
    for victim in victims:
        os.kill(pids[victim], signal.SIGKILL)
    bench.end(status=-signal.SIGKILL if "supervisor" in victims else 1)
    assert bench.outputs().any()
    assert len(victims) == 2 or not bench.outputs()[-1].any()
    assert bench.run.columns()["t"][-1] > killed_t - 1
    assert replay(bench.run)["ok"]


def test_a_supervisor_that_crashes_leaves_the_outputs_safe(daemon):
    with Path("bench.py").open("a") as bench_module:
        bench_module.write("from controller.runtime.daemon.supervisor import Supervisor\n")
        bench_module.write("Supervisor._end = lambda self, _: setattr(self, 'fault', {0: 0})\n")
    bench = daemon("--arm", bench=True)
    bench.let_pass(0.5)
    bench.process.send_signal(signal.SIGTERM)  # the next beat trips over that fault
    assert "KeyError" in bench.process.communicate(timeout=60)[1]
    assert bench.outputs().any()
    assert not bench.outputs()[-1].any()


def test_one_reading_is_not_taken_for_both_axes(anfisd, on_bench):
    Path("lone").touch()
    words = "its `read` must return [pitch, yaw] or None"
    assert words in anfisd("run", "trms", *on_bench, "--duration", 0.1).stderr
    assert words in anfisd("run", "trms", *on_bench, "--duration", 0.1, "--arm", status=1).stderr
    assert words in anfisd("probe", "trms", *on_bench, status=2).stderr
    assert not np.loadtxt("outputs.txt").any()


def test_a_drivers_own_exception_names_its_line(anfisd, on_bench):
    Path("break").touch()
    assert "the cable fell out (" in (said := anfisd("probe", "trms", *on_bench, status=1).stderr)
    assert "bench.py, line 14)" in said
    Path("outputs.txt").unlink()
    Path("outputs.txt").mkdir()
    said = anfisd("safe", "trms", *on_bench, status=1).stderr
    assert "not known to be safe: IsADirectoryError" in said


def test_a_driver_that_blocks_from_the_start_is_named(start_anfisd, on_bench):
    Path("block").touch()
    process = start_anfisd("run", "trms", *on_bench, "--duration", 0.1)
    try:
        assert any("`read` or `write` block" in line for line in process.stderr)
    finally:
        Path("block").unlink()
    assert process.wait(60) == 0


def test_a_signal_ends_a_pulse_with_the_outputs_safe(start_anfisd, on_bench, wait_until):
    still = ("--set", "axes.pitch.watch.still=9", "--set", "axes.yaw.watch.still=9")
    probe = start_anfisd("probe", "trms", *on_bench, *still, "--pulse", "--watch", 0.1)
    outputs = Path("outputs.txt")
    wait_until(lambda: outputs.exists() and outputs.read_text().endswith(" 1\n"))
    probe.terminate()
    assert "Traceback" not in probe.communicate(timeout=60)[1]
    assert outputs.read_text().endswith("0.0 0.0 0\n")


def test_a_setting_of_a_driver_that_is_not_in_use_is_pointed_out(anfisd):
    done = anfisd("run", "trms", "--no-arm", "--duration", 0.1, "--set", "drivers.serial.port=x")
    assert "'sim' is in use; for that one, give --driver serial" in done.stderr
    assert "start it with `anfisd ctl arm`" in done.stderr


def test_real_motors_stop_when_the_supervisor_is_stopped(daemon, wait_until):
    bench = daemon("--arm", bench=True)
    bench.let_pass(0.5)
    bench.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: not bench.outputs()[-1].any())
    bench.process.send_signal(signal.SIGCONT)
    assert bench.end(signal.SIGTERM, status=1)["fault"]["cause"] == "supervisor_lost"


def test_a_stalled_loop_faults(daemon, wait_until):
    flying = daemon("--set", "safety.max_stall_s=0.9")
    os.kill(flying.loop_pid, signal.SIGSTOP)
    wait_until(lambda: flying.client.status()["stalled"])
    os.kill(flying.loop_pid, signal.SIGCONT)
    flying.reach("fault")
    summary = flying.end(signal.SIGTERM, status=1)
    assert (summary["fault"]["cause"], summary["lost_ticks"] > 1) == ("missed_ticks", True)


def test_a_full_disk_stops_the_recording_and_nothing_else(daemon, wait_until):
    flying = daemon()
    resource.prlimit(flying.process.pid, resource.RLIMIT_FSIZE, (15_000, 15_000))
    wait_until(lambda: flying.client.status()["recording_stopped"])
    flying.let_pass(0.2)
    assert flying.client.status()["state"] == "armed"
    assert flying.end(signal.SIGTERM)["recording_stopped"]
    assert "recording stopped" in flying.log
    assert len(flying.run.columns()["t"])


def test_recording_stops_at_the_free_space_floor(anfisd):
    done = anfisd("sim", "rov", "--set", "storage.min_free_mb=1e12", "--out", "run")
    assert "the disk is full" in done.stderr
    assert not list(Path("run").glob("*.arrows"))


def test_an_idle_rig_records_one_row_a_second_and_can_be_zeroed(daemon):
    bench = daemon(
        "--set",
        "drivers.sim.channels.pitch.load_noise=0",
        "--set",
        "drivers.sim.channels.yaw.load_noise=0",
        bench=True,
    )
    bench.client.zero()
    bench.let_pass(7.2 - bench.client.status()["t"])
    bench.client.arm()
    bench.let_pass(1)
    with pytest.raises(Failure, match="disarm first"):
        bench.client.zero()
    bench.client.disarm()
    bench.reach("disarmed")
    with pytest.raises(Failure, match="pitch moved by"):
        bench.client.zero()
    bench.end(signal.SIGTERM)
    assert len(bench.run.columns(5, 7)["t"]) <= 2
    assert replay(bench.run)["ok"]
    [calibration] = Path("state").glob("**/driver.calibration.json")
    assert json.loads(calibration.read_text())["driver"] == {"zeros": 1}
