"""The installed commands in real time. Both rigs run side by side, since they mostly wait."""

import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from controller.runtime.config.reader import load_config
from controller.runtime.daemon.client import Client
from controller.runtime.states import State
from controller.runtime.storage.runs import open_run
from drivers.emulator.terminal import Terminal
from drivers.wire.protocol import Kind
from support.errors import Failure
from tests.boards.chip import Chip
from tests.boards.lockstep import make_bench

# A busy machine can hold up the far end for longer than any real link would.
TIMEOUT_MS = 1000
PATIENT = {
    "drivers.serial.timeout_s": TIMEOUT_MS / 1000,
    "drivers.serial.max_delay_s": 1,
    "safety": {"stale_s": 1, "max_stall_s": 1, "min_sample_hz": 2},
}
QUICK_ESCS = {"trms": {}, "rov": {"drivers.serial.esc_wait_s": 0.2}}


def for_both_rigs(scenario):
    with ThreadPoolExecutor() as pool:
        list(pool.map(scenario, ["trms", "rov"]))


def on_board(rig):
    changes = (
        PATIENT | QUICK_ESCS[rig] | {"drivers.serial.port": str(Path(f"{rig}.tty").absolute())}
    )
    return [rig, "--driver", "serial", *(f"--set={k}={json.dumps(v)}" for k, v in changes.items())]


def wait_for(condition, process):
    deadline = time.monotonic() + 200
    while not (result := condition()):
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def ask(socket, verb):
    with suppress(Failure), Client(socket, timeout_s=120) as client:
        return client.request(verb)


def armed_rows(socket, seconds):
    """The latest rows, once that many seconds of them are armed."""
    with suppress(Failure), Client(socket, timeout_s=120) as client:
        rows = client.rows(seconds + 0.1)
        if np.ptp(rows["t"]) >= seconds and (rows["state"] == State.ARMED).all():
            return rows
    return None


def test_the_daemon_flies_the_emulator_only_when_armed(anfisd, start_anfisd):
    def scenario(rig):
        link = Path(f"{rig}.tty")
        emulator = start_anfisd("emulate", rig, "--link", link, "--fault", "corrupt=0.01")
        wait_for(link.exists, emulator)
        idle = json.loads(anfisd("run", *on_board(rig), "--duration", 0.3, "--json").stdout)
        assert idle["armed_s"] == 0
        columns = open_run(idle["run"]).columns()
        assert all(np.ptp(columns[f"{axis}_true"]) == 0 for axis in idle["axes"])
        socket = Path(os.environ["XDG_RUNTIME_DIR"]) / rig
        daemon = start_anfisd("run", *on_board(rig), "--arm", "--json", "--socket", socket)
        wait_for(lambda: armed_rows(socket, 2.5), daemon)
        daemon.terminate()
        flown = json.loads(daemon.communicate()[0])
        assert (daemon.returncode, flown["armed_s"] > 2) == (0, True)
        for axis in flown["axes"].values():
            assert axis["peak"] < 0.2
            assert axis["effort"] > 0.02
        emulator.terminate()
        assert emulator.wait() == 0
        assert not link.is_symlink()

    for_both_rigs(scenario)


class WatchedChip(Chip):
    """Notes for how long its motors have run since a byte last reached it."""

    silent_ms = longest_unattended_ms = 0

    def step(self, received, pins):
        self.silent_ms = 0 if received else self.silent_ms + 1
        sent = super().step(received, pins)
        self.driving = self.armed
        if self.driving:
            self.longest_unattended_ms = max(self.longest_unattended_ms, self.silent_ms)
        return sent


@contextmanager
def firmware_on_a_terminal(rig, folder):
    chip = WatchedChip(Kind[rig.upper()], folder)
    afloat = {"drivers.sim.start": {"depth": 0}} if rig == "rov" else {}
    bench = make_bench(load_config(rig, overrides=afloat), board=chip)
    done = threading.Event()

    def serve():
        with suppress(PermissionError):
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
        start = time.monotonic()
        while not done.wait(0.001):
            terminal.advance(time.monotonic() - start)

    with closing(Terminal(bench, Path(f"{rig}.tty").absolute())) as terminal:
        (thread := threading.Thread(target=serve)).start()
        try:
            yield bench
        finally:
            done.set()
            thread.join()


def follows(rows, axes):
    """Whether each axis is near its reference, and the first has been asked to move."""
    near = rows and all(np.abs(rows[axis] - rows[f"{axis}_ref"]).mean() < 0.1 for axis in axes)
    return near and abs(rows[f"{axes[0]}_ref"][-1]) > 0.1


def test_the_firmware_is_commissioned_flown_and_outlives_its_daemon(anfisd, start_anfisd, firmware):
    def scenario(rig):
        socket = Path(os.environ["XDG_RUNTIME_DIR"]) / rig
        with firmware_on_a_terminal(rig, firmware) as bench:
            chip = bench.board
            report = json.loads(
                anfisd("probe", *on_board(rig), "--zero", "--pulse", "--json").stdout
            )
            assert not report["emulated"]
            assert "gains_chosen" in report["refusal"]

            chosen = "--set", "drivers.serial.gains_chosen=true", "--arm", "--socket", socket
            daemon = start_anfisd("run", *on_board(rig), *chosen, process_group=0)
            try:
                wait_for(lambda: armed_rows(socket, 3), daemon)
                wait_for(lambda: follows(armed_rows(socket, 1), list(report["axes"])), daemon)

                os.killpg(daemon.pid, signal.SIGSTOP)
                wait_for(lambda: chip.silent_ms > 1.1 * TIMEOUT_MS, daemon)
                os.killpg(daemon.pid, signal.SIGCONT)
                wait_for(lambda: ask(socket, "status")["state"] == "fault", daemon)
                assert not chip.driving
                wait_for(lambda: ask(socket, "reset") and ask(socket, "arm"), daemon)
                wait_for(lambda: chip.driving, daemon)
            finally:
                os.killpg(daemon.pid, signal.SIGKILL)
            daemon.communicate()
            while chip.silent_ms < 1.1 * TIMEOUT_MS:
                time.sleep(0.02)
            assert TIMEOUT_MS / 2 < chip.longest_unattended_ms <= TIMEOUT_MS
            assert "outputs are safe" in anfisd("safe", *on_board(rig)).stdout

    for_both_rigs(scenario)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("emulate trms", 2, "add --link"),
        ("emulate rov --driver sim --link x", 2, "use --driver serial or ardusub"),
        ("probe trms --set drivers.serial.port=absent", 2, "no such port"),
        ("safe trms --driver serial --set drivers.serial.port=absent", 1, "not known to be safe"),
        ("safe trms --set drivers.serial.port=absent", 0, "nothing was stopped"),
    ],
)
def test_with_no_rig(anfisd, arguments, status, words):
    done = anfisd(*arguments.split(), status=status)
    assert words in done.stdout + done.stderr


def test_a_missing_port_is_reported_before_anything_is_compiled(anfisd, tmp_path):
    run = "run", "trms", "--driver", "serial", "--set", "drivers.serial.port=absent"
    assert "no such port" in anfisd(*run, status=2, NUMBA_CACHE_DIR=str(tmp_path)).stderr
    assert not list(tmp_path.glob("**/*.nbc"))
