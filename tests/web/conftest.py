import json
import os
import re
import shutil
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from controller.runtime.daemon.client import Client
from support.errors import Failure

# On a busy machine, the browser can fall behind by more than a real page is allowed to.
PATIENT_WEB = """
from controller.cli.main import main
from controller.web import relay
relay.MAX_VIEW_AGE_S = relay.PATIENCE_S = 60.0
main()
"""


@contextmanager
def anfisd_running(folder, *arguments, **options):
    program = [Path(sys.executable).with_name("anfisd")]
    if arguments[0] == "web":
        program = [sys.executable, "-c", PATIENT_WEB]
    command = [*program, *map(str, arguments)]
    environment = os.environ | {"XDG_STATE_HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=environment, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Switchboard(socketserver.ThreadingUnixStreamServer):
    """Stands between the dashboard and a daemon, so that a test can hold requests back."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, path):
        super().__init__(str(path), None)
        self.daemon, self.heard = None, []
        self.passing = threading.Event()  # while it is clear, only a stop gets through

    def finish_request(self, caller, _):
        with suppress(OSError), socket.socket(socket.AF_UNIX) as daemon:
            daemon.connect(str(self.daemon))
            with caller.makefile("rb") as requests, daemon.makefile("rb") as replies:
                for line in requests:
                    self.heard.append(verb := json.loads(line)["verb"])
                    if verb != "stop":
                        self.passing.wait()
                    daemon.sendall(line)
                    if not (reply := replies.readline()):
                        break
                    caller.sendall(reply)


@pytest.fixture(scope="session")
def folder():
    with tempfile.TemporaryDirectory() as short:
        yield Path(short)


@pytest.fixture(scope="session")
def daemon_running(folder, wait_until):
    @contextmanager
    def run(config, name, *arguments):
        path = folder / f"{name}.sock"
        patient = "--set", "safety.max_stall_s=60", "--set", "loop.priority=0"
        with anfisd_running(
            folder, "run", config, "--socket", path, *patient, *arguments
        ) as process:

            def connect():
                assert process.poll() is None
                with suppress(Failure):
                    return Client(path, timeout_s=240)

            with wait_until(connect) as client:
                client.process = process
                yield client

    return run


@pytest.fixture(scope="session")
def twin_rotor(daemon_running):
    with daemon_running("trms", "trms", "--no-arm") as client:
        yield client


@pytest.fixture(scope="session")
def served(folder):
    pytest.importorskip("bokeh", reason="needs the extra: pip install '.[web]'")
    with ExitStack() as stack:
        switchboard = stack.enter_context(Switchboard(folder / "switchboard.sock"))
        threading.Thread(target=switchboard.serve_forever, args=(0.05,)).start()
        stack.callback(switchboard.shutdown)
        serve = "web", "--socket", switchboard.server_address, "--port", 0
        web = stack.enter_context(anfisd_running(folder, *serve, stdout=subprocess.PIPE))
        lines = (re.search(r"http://\S+", line) for line in web.stdout)
        yield switchboard, next(filter(None, lines))[0]


@pytest.fixture
def link(served):
    return served[1]


@pytest.fixture
def switchboard(served):
    served[0].heard.clear()
    served[0].passing.set()
    yield served[0]
    served[0].passing.set()


@pytest.fixture
def rig(switchboard, twin_rotor):
    """The twin rotor behind the dashboard: disarmed, with its ANFIS in charge."""
    switchboard.daemon = twin_rotor.path
    twin_rotor.stop()
    twin_rotor.reset()
    twin_rotor.use("anfis")
    twin_rotor.learn(True)
    return twin_rotor


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium: sudo apt install chromium")
    playwright = pytest.importorskip("playwright.sync_api", reason="needs: pip install playwright")
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic"]
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser, link):
    """A laptop's window. The test fails if a script does, or if anything comes from elsewhere."""
    page, errors, fetched = browser.new_page(viewport={"width": 1366, "height": 768}), [], []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("request", lambda request: fetched.append(request.url))
    yield page
    page.context.close()
    assert not errors, errors[0]
    assert all(url.startswith(link) for url in fetched)
