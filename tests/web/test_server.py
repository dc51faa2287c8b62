import asyncio
import json
import socket
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

from controller.cli.commands.web import command
from support.errors import InputError

aiohttp = pytest.importorskip("aiohttp", reason="needs the extra: pip install '.[web]'")
Relay = pytest.importorskip("controller.web.relay").Relay


def fetch(link, method, path, **headers):
    url = urlsplit(link)
    connection = HTTPConnection(url.netloc, timeout=60)
    try:
        headers = {name: value.format(port=url.port) for name, value in headers.items()}
        connection.request(method, path.format(token=url.path.strip("/")), headers=headers)
        return connection.getresponse()
    finally:
        connection.close()


def ask(link, *requests):
    async def talk():
        origin = f"http://{urlsplit(link).netloc}"
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(link + "live", origin=origin) as live,
        ):
            for request in requests:
                await live.send_str(request if isinstance(request, str) else json.dumps(request))
                reply = await live.receive()
            return reply.json() if reply.type == aiohttp.WSMsgType.TEXT else reply

    return asyncio.run(talk())


@pytest.mark.parametrize(
    ("method", "path", "headers"),
    [
        ("GET", "/", {}),
        ("GET", "/static/main.js", {}),
        ("GET", "/{token}x/", {}),
        ("GET", "/%C3%A9/", {}),
        ("GET", "/{token}/", {"Host": "rebound.invalid:{port}"}),
        ("GET", "/{token}/", {"Host": "localhost.rebound.invalid"}),
        ("GET", "/{token}/live", {}),
        ("GET", "/{token}/live", {"Origin": "http://127.0.0.1:1"}),
        ("POST", "/stop", {"Origin": "http://127.0.0.1:{port}"}),
        ("POST", "/{token}/stop", {}),
        ("POST", "/{token}/stop", {"Origin": "null"}),
    ],
)
def test_strangers_are_refused(link, rig, method, path, headers):
    assert fetch(link, method, path, **headers).status == 403
    assert rig.status()["state"] == "disarmed"


def test_only_the_pages_files_are_served(link):
    page = fetch(link, "GET", "/{token}/", Host="localhost:9000")  # as through a tunnel
    assert page.status == 200
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert fetch(link, "GET", "/{token}").status == 302
    assert fetch(link, "GET", "/{token}/static/../server.py").status in (403, 404)


def test_it_listens_on_one_loopback_address(link):
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    port = f":{urlsplit(link).port:04X}"
    assert [row[1] for row in rows if row[1].endswith(port) and row[3] == "0A"] == [
        "0100007F" + port
    ]


@pytest.mark.parametrize(
    ("request_text", "reason"),
    [
        ('{"verb": "arm"', "not a request"),
        ("[" * 10_000, "not a request"),
        ("[]", "should be keys with values"),
        ('{"verb": "stream"}', "unknown verb"),
        ('{"verb": "frame", "since": NaN}', "finite"),
        ('{"verb": "arm"}', "out of date"),
        ('{"verb": "arm", "seen": -100.0}', "out of date"),
        ('{"verb": "arm", "seen": NOW, "expires": 1e99}', "unknown key"),
        ('{"verb": "setpoint", "seen": NOW, "axis": "pitch", "value": NaN}', "finite"),
        ('{"verb": "set", "seen": NOW, "changes": {"controllers.pid.yaw.kq": 1}}', "unknown key"),
    ],
    ids=lambda text: text[:40],
)
def test_bad_requests_are_explained(link, rig, request_text, reason):
    reply = ask(link, request_text.replace("NOW", str(time.monotonic())))
    assert reason in reply["error"]
    assert rig.status()["state"] == "disarmed"


def test_a_command_from_a_page_that_is_seconds_behind_is_not_sent():
    request = json.dumps({"verb": "arm", "seen": time.monotonic() - 3})
    assert "out of date" in Relay(Path("none.sock")).answer(request)


def test_an_oversized_message_ends_only_its_own_connection(link, rig):
    assert ask(link, " " * 40_000).data == aiohttp.WSCloseCode.MESSAGE_TOO_BIG
    assert ask(link, {"verb": "disarm"})["ok"]


def test_frames_join_up(link, rig, wait_until):
    first = ask(link, {"verb": "frame"})
    since = first["traces"]["t"][-1]
    wait_until(lambda: rig.status()["t"] > since)
    second = ask(link, {"verb": "frame", "run": first["run"], "since": since})
    times = rig.rows(60)["t"]
    assert (first["continued"], second["continued"]) == (False, True)
    assert since < second["traces"]["t"][0] <= times[np.searchsorted(times, since) + 1]
    assert not ask(link, {"verb": "frame", "run": "an earlier one", "since": since})["continued"]


def test_a_port_in_use_is_explained(anfisd, tmp_path):
    pytest.importorskip("bokeh")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = anfisd("web", "--socket", tmp_path / "none.sock", "--port", port, status=2)
    assert f"port {port}: address already in use" in done.stderr


def test_the_missing_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "bokeh", None)
    with pytest.raises(InputError, match=r"needs bokeh.*\[web\]"):
        command(tmp_path / "none.sock")
