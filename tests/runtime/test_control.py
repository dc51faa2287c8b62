import json
import os
import signal
import socket
import stat
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from controller.lab.replay import replay
from controller.runtime.daemon.client import Client
from controller.runtime.daemon.sockets import live_sockets
from controller.runtime.states import State
from support.errors import InputError


def connect():
    link = socket.socket(socket.AF_UNIX)
    link.connect("control.sock")
    return link


def raw_answer(data):
    with connect() as link, link.makefile() as answers:
        link.sendall(data)
        link.shutdown(socket.SHUT_WR)
        return json.loads(answers.readline())


def test_every_command_takes_effect_and_replays_exactly(daemon, anfisd):
    flying = daemon("--set", "safety.ramp_down_s=30")  # so that `arm` finds it still disarming

    def ctl(*words):
        return json.loads(anfisd("ctl", "--socket", "control.sock", *words, "--json").stdout)

    assert ctl("setpoint", "yaw", "-0.25")["axes"]["yaw"]["setpoint"] == -0.25
    assert ctl("learn", "off")["learning"] is False
    assert all(Path(path).exists() for path in ctl("save")["saved"])
    assert ctl("use", "pid")["controller"] == "pid"
    ctl("set", "controllers.pid.yaw.kp=2e1", "controllers.pid.yaw.ki=30")
    assert flying.client.request("config")["config"]["controllers"]["pid"]["yaw"]["kp"] == 20

    Path("yaw.csv").write_text("t,yaw\n0,0.125\n1000,0\n")
    reference = {"type": "file", "path": "yaw.csv", "column": "yaw"}
    assert flying.client.set({"axes.yaw.reference": reference})["axes"]["yaw"]["setpoint"] == 0.125
    Path("yaw.csv").unlink()
    flying.client.setpoint("yaw", 0.9)
    idle_reference = {"controllers.excite.yaw.reference.offset": 0.1, "controllers.pid.yaw.kd": 11}
    assert flying.client.set(idle_reference)["axes"]["yaw"]["setpoint"] == 0.9
    with pytest.raises(InputError, match="the held setpoint"):
        flying.client.set({"axes.yaw.limits": [-0.8, 0.8]})

    assert ctl("disarm")["state"] == "disarming"
    assert ctl("arm")["state"] == "armed"
    assert ctl("stop")["axes"]["pitch"]["u"] == 0
    assert "stopped on command" in anfisd("ctl", "--socket", "control.sock", "status").stdout
    assert (ctl("reset")["state"], ctl("status")["fault"]) == ("disarmed", None)
    flying.end(signal.SIGTERM)
    assert "match, bit for bit" in anfisd("replay", "run").stdout


def test_rows_and_streams_are_the_recorded_rows(daemon):
    flying = daemon()
    stream = flying.client.stream()
    streamed = list(islice((rows for rows in stream if len(rows["t"])), 5))
    stream.close()
    fetched = flying.client.rows(0.2)
    flying.end(signal.SIGTERM)
    recorded = flying.run.columns()
    joined = {name: np.concatenate([block[name] for block in streamed]) for name in fetched}
    for rows in fetched, joined:
        first = np.searchsorted(recorded["tick"], rows["tick"][0])
        for name, values in recorded.items():
            assert (rows[name] == values[first:][: len(rows[name])]).all()


def test_bad_requests_are_refused_and_change_nothing(daemon):
    flying = daemon()
    client, before = flying.client, flying.client.request("config")
    for request, message in [
        (lambda: client.setpoint("pitch", float("nan")), "finite"),
        (lambda: client.setpoint("pitch", 2), "from -0.5 to 1.1"),
        (lambda: client.setpoint("roll", 0), "unknown axis"),
        (lambda: client.use("pdi"), "did you mean 'pid'"),
        (lambda: client.request("explode"), "unknown verb"),
        (lambda: client.request("arm", twice=True), "unknown key"),
        (lambda: client.set({"controllers.pid.yaw.kq": 1}), "unknown key"),
        (lambda: client.set({"controllers.pid.yaw.kp": 1, "axes.yaw.limits": [1, 0]}), "order"),
        (lambda: client.set({"rate_hz": 50}), "restart"),
        (lambda: client.set({"controllers.anfis.yaw.inputs.yaw_rate.sets": 7}), "restart"),
    ]:
        with pytest.raises(InputError, match=message):
            request()
    for data, message in [
        (b"hello\n", "not a request"),
        (b"[" * 50_000 + b"\n", "not a request"),
        (b'{"verb": "stop"', "cut short"),
        (b'{"verb": "stop", "x": "' + b"x" * 70_000, "at most 65,536 bytes"),
        (b'{"verb": "use", "name": "pid", "expires": 0.0}\n', "waited too long"),
    ]:
        assert message in raw_answer(data)["error"]
    assert client.request("config") == before
    assert (client.status()["state"], client.status()["controller"]) == ("armed", "anfis")


def test_stop_gets_past_a_stalled_disk_and_a_client_that_never_reads(daemon, wait_until):
    flying = daemon()
    events = flying.folder / "events.jsonl"
    wait_until(lambda: events.exists() and '"armed"' in events.read_text())
    events.rename("events-so-far")
    os.mkfifo(events)  # opening it blocks, as a dead disk would
    flying.client.learn(False)
    flying.let_pass(0.7)
    with connect() as deaf, connect() as slow:
        deaf.sendall(b'{"verb": "stream"}\n' + b'{"verb": "rows"}\n' * 2000)
        slow.sendall(b'{"verb": ')
        status = flying.client.stop()
    assert (status["state"], status["axes"]["pitch"]["u"]) == ("fault", 0)


def test_one_daemon_has_the_socket_and_a_stale_one_is_no_obstacle(daemon, anfisd):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind("control.sock")
    flying = daemon()
    assert stat.S_IMODE(Path("control.sock").stat().st_mode) == 0o660
    second = anfisd("run", "trms", "--socket", "control.sock", status=2)
    assert "another daemon" in second.stderr
    flying.end(signal.SIGTERM)
    assert replay(flying.run)["ok"]
    assert "no daemon" in anfisd("ctl", "--socket", "control.sock", "stop", status=1).stderr


def test_stop_with_no_socket_stops_every_daemon(start_anfisd, anfisd, wait_until):
    start_anfisd("run", "trms", "--set", "safety.max_stall_s=10")
    start_anfisd("run", "rov", "--set", "safety.max_stall_s=10", "--socket", "elsewhere.sock")
    wait_until(lambda: len(live_sockets()) == 2)
    for path in live_sockets():
        with Client(path, timeout_s=120) as client:
            assert client.status()["state"] == "armed"
    assert "several daemons" in anfisd("ctl", "arm", status=2).stderr
    stopped = json.loads(anfisd("ctl", "stop", "--json").stdout)["daemons"]
    assert {each["rig"]: each["state"] for each in stopped} == {"rov": "fault", "trms": "fault"}


def test_stop_overtakes_a_long_reference_on_its_way_to_the_loop(daemon, wait_until):
    flying = daemon()
    Path("long.csv").write_text("t,yaw\n" + "".join(f"{k},0.1\n" for k in range(400_000)))
    reference = {"type": "file", "path": "long.csv", "column": "yaw"}
    os.kill(flying.loop_pid, signal.SIGSTOP)  # so that both commands are sure to be queued
    with connect() as setter, connect() as stopper:
        request = {"verb": "set", "changes": {"axes.yaw.reference": reference}}
        setter.sendall(json.dumps(request).encode() + b"\n")
        wait_until(lambda: flying.client.status()["stalled"])
        stopper.sendall(b'{"verb": "stop"}\n')
        resumed_t = [flying.client.status()["t"] for _ in range(3)][-1]
        os.kill(flying.loop_pid, signal.SIGCONT)
        assert b'"ok": true' in setter.recv(100)
    flying.end(signal.SIGTERM, status=1)
    assert (flying.run.columns(resumed_t + 1e-3)["state"][1:] == State.FAULT).all()


def test_no_second_daemon_or_probe_can_have_the_same_hardware(daemon, anfisd, on_bench):
    daemon(bench=True)
    for command in ("run", "--duration", 1), ("probe",):
        assert "in use by another daemon" in anfisd(*command, "trms", *on_bench, status=2).stderr


def test_services_are_found_only_in_their_folder(monkeypatch):
    Path("services/rig").mkdir(parents=True)
    with socket.socket(socket.AF_UNIX) as service:
        service.bind("services/rig/control.sock")
        service.listen()
        assert live_sockets() == []
        monkeypatch.setenv("ANFISD_SERVICE_FOLDER", "services")
        assert live_sockets() == [Path("services/rig/control.sock")]
