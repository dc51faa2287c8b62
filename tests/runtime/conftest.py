import json
import os
from pathlib import Path

import numpy as np
import pytest

from controller.runtime.daemon.client import Client
from controller.runtime.storage.runs import open_run
from support.errors import Failure

# A driver for real motors that notes every output, and fails on cue.
BENCH = """
import os
import time
from drivers.sim import SimDriver

class Bench(SimDriver):
    physical = True

    def connect(self):
        self.log = os.open("outputs.txt", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def read(self, t):
        if os.path.exists("break"):
            raise OSError("the cable fell out")
        if os.path.exists("lone"):
            return super().read(t)[:1]
        while os.path.exists("block"):
            time.sleep(0.02)
        return super().read(t)

    def write(self, outputs, armed):
        os.write(self.log, f"{outputs[0]} {outputs[1]} {int(armed)}\\n".encode())
        super().write(outputs, armed)

    def zero(self):
        self.stored["zeros"] = self.stored.get("zeros", 0) + 1
"""


class Daemon:
    def __init__(self, process, folder, wait_until):
        self.process, self.folder, self._wait_until = process, Path(folder), wait_until
        self.client = wait_until(self._connect)
        self.loop_pid = self.client.status()["loop_pid"]

    def _connect(self):
        assert self.process.poll() is None, self.process.communicate()
        try:
            return Client("control.sock", timeout_s=120)
        except Failure:
            return None

    def let_pass(self, seconds):
        until = self.client.status()["t"] + seconds
        self._wait_until(lambda: self.client.status()["t"] >= until)

    def reach(self, state):
        self._wait_until(lambda: self.client.status()["state"] == state)

    def end(self, signal_number=None, status=0):
        """Wait for both processes to go, and return the summary."""
        if signal_number:
            self.process.send_signal(signal_number)
        output, self.log = self.process.communicate(timeout=60)
        assert "Traceback" not in self.log, self.log
        assert self.process.returncode == status, self.log
        return json.loads(output or "{}")

    @property
    def run(self):
        return open_run(self.folder)

    @staticmethod
    def outputs():
        whole_lines = Path("outputs.txt").read_text().split("\n")[:-1]
        return np.loadtxt(whole_lines, ndmin=2)


@pytest.fixture
def on_bench(monkeypatch):
    """The arguments that put the twin rotor on the bench driver."""
    Path("bench.py").write_text(BENCH)
    monkeypatch.setenv("PYTHONPATH", ".", prepend=os.pathsep)
    return "--set", "drivers.sim.type=bench:Bench"


@pytest.fixture
def daemon(start_anfisd, wait_until, on_bench):
    """Start the twin rotor's daemon. It puts up with the stalls of a busy machine."""
    started = []

    def start(*arguments, out="run", bench=False):
        arguments += on_bench * bench
        process = start_anfisd(
            *("run", "trms", "--socket", "control.sock", "--out", out, "--json"),
            *("--set", "safety.max_stall_s=60", "--set", "safety.ramp_down_s=0.3", *arguments),
        )
        started.append(Daemon(process, out, wait_until))
        return started[-1]

    yield start
    for each in started:
        each.client.close()
