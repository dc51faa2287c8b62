import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from serial.tools import list_ports

from controller.cli.commands import install
from controller.lab.config_writer import with_changes
from controller.runtime.config.reader import load_config
from tests.boards.test_commands import PATIENT

ANFISD = str(Path(sys.executable).with_name("anfisd"))
UNIT = "anfisd@rig"

pytestmark = pytest.mark.skipif(
    not shutil.which("systemd-analyze"), reason="needs systemd: apt-get install systemd"
)


def test_the_unit_verifies_and_is_hardened(anfisd):
    anfisd("install", "trms", "--root", "stage")
    unit = Path("stage/etc/systemd/system/anfisd@.service").absolute()
    verify = ["systemd-analyze", "verify", "--recursive-errors=no", unit]
    verified = subprocess.run(verify, capture_output=True, text=True)
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
    report = subprocess.check_output(["systemd-analyze", "security", "--offline=true", unit])
    assert float(re.search(rb"exposure level .*: ([\d.]+)", report)[1]) <= 2.5


def test_install_takes_the_files_beside_a_config_and_keeps_an_edited_one(anfisd):
    anfisd("init", "rov", "pool.yaml")
    Path("dive.csv").write_text("t,depth\n0,2\n")
    config = re.sub(
        r"reference: .*",
        "reference: {type: file, path: dive.csv, column: depth}",
        Path("pool.yaml").read_text(),
        count=1,
    )
    Path("pool.yaml").write_text(config)
    anfisd("install", "pool.yaml", "--root", "stage")
    anfisd("sim", "stage/etc/anfisd/pool.yaml", "--duration", 1)

    installed = Path("stage/etc/anfisd/pool.yaml")
    installed.write_text(config + "# edited\n")
    assert "differs" in anfisd("install", "pool.yaml", "--root", "stage", status=2).stderr
    assert installed.read_text().endswith("# edited\n")


def test_install_takes_every_module_that_a_plant_imports(anfisd):
    Path("lab").mkdir()
    Path("lab/sub.py").write_text("from hull import Hull as Sub\n")
    Path("hull.py").write_text("from plants.rov import Rov as Hull\n")
    Path("unrelated.py").touch()
    anfisd("init", "rov", "pool.yaml")
    pool = Path("pool.yaml")
    pool.write_text(with_changes(pool.read_text(), {"drivers.sim.plant": "lab.sub:Sub"}))
    assert "a simulation" in anfisd("install", pool, "--root", "stage").stdout
    assert not Path("stage/etc/anfisd/unrelated.py").exists()
    anfisd("sim", "stage/etc/anfisd/pool.yaml", "--duration", 1)


def test_with_a_port_the_service_drives_that_board_by_its_new_name(anfisd, monkeypatch):
    port = Path("usb").absolute()
    adapter = SimpleNamespace(device=str(port), vid=0x0403, serial_number="A1")
    monkeypatch.setattr(list_ports, "comports", lambda: [adapter])
    anfisd("init", "trms", "lab.yaml")
    install.command("lab.yaml", port=port, root=Path("stage"))
    config = load_config("stage/etc/anfisd/lab.yaml")
    assert config.drivers[config.driver].port == Path("/dev/anfisd-lab")
    assert 'SYMLINK+="anfisd-lab"' in Path("stage/etc/udev/rules.d/99-anfisd-lab.rules").read_text()


class Manager:
    """A real systemd, in namespaces of its own."""

    def __init__(self, unshare):
        self._unshare = unshare

    def prefix(self):
        children = Path(f"/proc/{self._unshare.pid}/task/{self._unshare.pid}/children")
        target = children.read_text().strip() or "0"
        return ["nsenter", "--target", target, "-p", "-m", "-n", "env", "XDG_RUNTIME_DIR=/run"]

    def run(self, *command, check=True):
        done = subprocess.run([*self.prefix(), *command], capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr + self.journal_text()
        return done.stdout

    def show(self, key):
        return self.run("systemctl", "--user", "show", "-P", key, UNIT, check=False).strip()

    def ctl(self, *words):
        return json.loads(self.run(ANFISD, "ctl", "--json", *words))

    def arm(self):
        """It is refused until the board has acknowledged a recent command."""
        return json.loads(self.run(ANFISD, "ctl", "--json", "arm", check=False))["ok"]

    def journal(self, *matches):
        lines = self.run("journalctl", "-o", "json", *matches, check=False).splitlines()
        return [json.loads(line) for line in lines]

    def journal_text(self):
        return self.run("journalctl", "-o", "cat", check=False)


@pytest.fixture
def manager(anfisd, monkeypatch, wait_until):
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    cgroups = [Path(mount[1]) for mount in mounts if mount[2] == "cgroup2"]
    allowed = subprocess.run(["unshare", "-pfmCn", "true"], capture_output=True).returncode == 0
    if not (allowed and cgroups and os.access(cgroups[0], os.W_OK)):
        pytest.skip("needs root, with namespaces and cgroup2")
    anfisd("init", "trms", "rig.yaml")
    changes = {"driver": "serial", "drivers.serial.port": "/run/board", "storage.checkpoint_s": 0.5}
    Path("rig.yaml").write_text(with_changes(Path("rig.yaml").read_text(), changes | PATIENT))
    monkeypatch.delenv("ANFISD_SERVICE_FOLDER")  # the manager has a /run of its own

    cgroup = cgroups[0] / f"anfisd-test-{os.getpid()}"
    cgroup.mkdir()
    script = Path(__file__).with_name("private_systemd.sh")
    unshare = subprocess.Popen(
        ["unshare", "-pfmCn", "--mount-proc", "--kill-child", "sh", script, ANFISD, "rig.yaml"],
        preexec_fn=lambda: (cgroup / "cgroup.procs").write_text("0"),
    )
    try:
        manager = Manager(unshare)
        wait_until(lambda: manager.show("LoadState") == "loaded")
        yield manager
    finally:
        unshare.kill()
        unshare.wait()
        wait_until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for folder, _, _ in os.walk(cgroup, topdown=False):
            Path(folder).rmdir()


def test_the_service_starts_stops_and_recovers_from_a_hung_loop(manager, wait_until):
    emulate = [ANFISD, "emulate", "/etc/anfisd/rig.yaml", "--link", "/run/board"]
    board = subprocess.Popen([*manager.prefix(), *emulate], stdout=subprocess.PIPE)
    board.stdout.readline()
    manager.run("sh", "-c", "chgrp dialout /run/board && chmod 660 /run/board")
    manager.run("chmod", "666", "/run/systemd/notify")  # as the system's own manager has it

    manager.run("systemctl", "--user", "start", UNIT)
    status = manager.ctl("status")
    assert (manager.show("ActiveState"), status["state"]) == ("active", "disarmed")
    loop = str(status["loop_pid"])
    assert manager.run("stat", "-c", "%U", f"/proc/{loop}").strip() == "anfisd"
    if subprocess.run(["prlimit", "--rtprio=90", "true"]).returncode == 0:  # not in a container
        assert "SCHED_FIFO" in manager.run("chrt", "-p", loop)

    wait_until(manager.arm)
    armed_t = manager.ctl("status")["t"]
    wait_until(lambda: manager.ctl("status")["t"] > armed_t + 1)
    manager.ctl("learn", "off")
    saved = manager.ctl("save")["saved"]
    learned = json.loads(manager.run("cat", saved[0]))

    manager.run("sh", "-c", f"kill -STOP {loop}")
    wait_until(lambda: "ended by watchdog" in manager.journal_text())
    wait_until(lambda: (manager.show("NRestarts"), manager.show("ActiveState")) == ("1", "active"))
    status = manager.ctl("status")
    assert status["state"] == "disarmed"
    assert json.loads(manager.run("cat", f"{status['run']}/learned-at-start.json")) == learned
    wait_until(lambda: "the outputs are safe" in manager.journal_text())

    wait_until(manager.arm)
    manager.run("systemctl", "--user", "stop", UNIT)
    assert (manager.show("ActiveState"), manager.show("Result")) == ("inactive", "success")
    assert json.loads(manager.run("cat", f"{status['run']}/summary.json"))["ok"]
    disarming = wait_until(lambda: manager.journal("ANFISD_EVENT=disarming"))
    assert disarming[0]["ANFISD_CONTROLLER"] == "anfis"
    board.stdout.close()
