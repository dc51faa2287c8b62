"""Each page's `sh` and `python` blocks run in order, in an empty folder.

A block whose first line is a comment with a file's name is saved as that file.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from controller.cli.main import build_app

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# As docs/emulator.md advises for an overloaded machine, `run` puts up with long stalls.
PATIENT_ANFISD = f"""#!/bin/sh
case "$*" in run*"--driver serial"*)
  set -- "$@" --set drivers.serial.timeout_s=1 --set drivers.serial.max_delay_s=1;;
esac
case "$1" in run) set -- "$@" --set safety.stale_s=10 --set safety.max_stall_s=10;; esac
exec "{Path(sys.executable).with_name("anfisd")}" "$@"
"""


def script_of(page):
    steps = []
    for language, code in BLOCK.findall(page.read_text()):
        if named := re.match(r"# ([\w-]+\.(yaml|py))\n", code):
            steps.append(f"cat > {named[1]} <<'END'\n{code}END")
        elif language == "python":
            steps.append(f"python - <<'END'\n{code}END")
        elif language == "sh":
            steps.append(code)
    return "\n".join(steps)


@pytest.mark.parametrize("page", sorted(filter(script_of, PAGES)), ids=lambda page: page.name)
def test_the_commands_on_a_page_work(page, tmp_path_factory):
    wrapper = tmp_path_factory.mktemp("bin") / "anfisd"
    wrapper.write_text(PATIENT_ANFISD)
    wrapper.chmod(0o755)
    path = f"{wrapper.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-exc", f"trap 'kill $(jobs -p) || true' EXIT\n{script_of(page)}"],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-3000:]


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in slugs, f"{page.name}: {target}#{anchor}"


def test_every_command_and_option_that_a_page_shows_exists():
    from typer.main import get_command

    commands = get_command(build_app()).commands
    reference = (ROOT / "docs/commands.md").read_text()
    assert [name for name in commands if f"anfisd {name}" not in reference] == []
    for page in PAGES:
        shown = re.findall(r"(?:^|`|\$ |sudo )anfisd ([a-z]+)([^`\n]*)", page.read_text(), re.M)
        for name, rest in shown:
            if name in commands:
                known = {o for p in commands[name].params for o in (*p.opts, *p.secondary_opts)}
                assert set(re.findall(r"--[a-z-]+", rest)) <= known | {"--help"}, (page.name, rest)
