import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

ANFISD = str(Path(sys.executable).with_name("anfisd"))


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """Keep runs, checkpoints and sockets out of the user's home and away from other tests."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with tempfile.TemporaryDirectory() as short:  # a socket's path has at most 107 bytes
        monkeypatch.setenv("XDG_RUNTIME_DIR", short)
        monkeypatch.setenv("ANFISD_SERVICE_FOLDER", short)  # never command a lab PC's real rigs
        yield


@pytest.fixture
def anfisd():
    """Run the installed command as a user would, and check its exit status."""

    def run(*arguments, status=0, timeout=240, **environment):
        done = subprocess.run(
            [ANFISD, *map(str, arguments)],
            capture_output=True,
            text=True,
            timeout=timeout,
            env=os.environ | environment,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def start_anfisd():
    """Start the command in the background; whatever still runs after the test is killed."""
    started = []

    def start(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        started.append(subprocess.Popen([ANFISD, *map(str, arguments)], **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def reference_data():
    """Third-party files, which are not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the third-party reference files in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def wait_until():
    """Poll until the condition gives something true, and return that."""

    def wait(condition, timeout=120):
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.02)
        return result

    return wait
