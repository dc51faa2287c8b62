"""Answering the page's requests, each over a connection of its own to the daemon.

The page asks for a frame when it has drawn the last one. So a slow page never falls behind, a
hidden one costs nothing, and there is no state here for a restart of the daemon to spoil.
"""

import json
import time
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field
from pydantic_core import from_json, to_json

from controller.fuzzy.json_format import parse_json
from controller.runtime.daemon.client import Client
from controller.web.surfaces import describe_surface
from controller.web.traces import thinned
from support.errors import Failure, InputError, suggest
from support.settings import Number, Settings, validated

PATIENCE_S = 4.0
MAX_VIEW_AGE_S = 3.0
HISTORY_S = 60.0
MAX_ROWS = 20_000  # in one frame
OVERLAP_S = 0.1  # for the rows that come between two questions to the daemon
COMMANDS = ("arm", "reset", "setpoint", "set", "use", "learn")
VERBS = ("frame", "config", "surfaces", "stop", "disarm", *COMMANDS)


class Request(Settings):
    model_config = ConfigDict(extra="allow")  # a command's arguments, which the daemon checks

    id: int = 0
    verb: str
    seen: Number | None = None  # the `clock` of the latest live frame on the page
    run: str = ""  # with `since`, the last row that the page has
    since: Number = 0.0
    across: dict[str, tuple[str, str]] = Field(default_factory=dict)  # each surface's inputs


class Relay:
    def __init__(self, daemon: Path) -> None:
        self._daemon = daemon

    def answer(self, text: str) -> str:
        """JSON in, and JSON out, in which what is not finite is null. It may block."""
        reply: dict[str, Any] = {}
        try:
            request = _parse(text)
            reply["id"] = request.id
            reply |= {"ok": True} | self._carry_out(request)
        except (InputError, Failure) as error:
            reply |= {"ok": False, "error": str(error)}
        return to_json(reply, inf_nan_mode="null", fallback=lambda array: array.tolist()).decode()

    def _carry_out(self, request: Request) -> dict[str, Any]:
        if request.verb not in VERBS:
            raise InputError(f"unknown verb '{request.verb:.40}'; {suggest(request.verb, VERBS)}")
        current = request.seen is not None and 0 <= time.monotonic() - request.seen < MAX_VIEW_AGE_S
        if request.verb in COMMANDS and not current:  # it may have been held up on its way, too
            raise Failure("not sent, as the page was out of date; try again once it is live")
        with Client(self._daemon, PATIENCE_S) as client:
            if request.verb == "frame":
                return _frame(client, request)
            if request.verb == "surfaces":
                return _surfaces(client, request)
            arguments = request.model_extra or {}
            if reserved := arguments.keys() & {"self", "expires"}:
                raise InputError(f"{reserved.pop()}: unknown key; remove it")
            return client.request(request.verb, **arguments)


def _parse(text: str) -> Request:
    try:
        data = from_json(text)
    except ValueError as error:
        raise InputError(f"not a request ({error}); send one JSON object") from None
    return validated(Request, data, lambda key: key[0] if key else "the request")


def _frame(client: Client, request: Request) -> dict[str, Any]:
    """The status, and the rows that the page lacks. Unless they are `continued`, it starts anew."""
    clock, status = time.monotonic(), client.status()
    run = f"{status['loop_pid']} {status['run']}"
    history_s, missed_s = min(HISTORY_S, MAX_ROWS / status["rate_hz"]), status["t"] - request.since
    continued = run == request.run and missed_s < history_s
    overlap_s = OVERLAP_S + 2 / status["rate_hz"]
    rows = client.rows(max(missed_s, 0.0) + overlap_s if continued else history_s)
    if continued:
        new = rows["t"] > request.since
        rows = {name: values[new] for name, values in rows.items()}
    return {
        "clock": clock,
        "status": status,
        "run": run,
        "continued": continued,
        "traces": thinned(rows, status["axes"]),
        "sampled_t": max(rows["t"][rows["fresh"]], default=None),
    }


def _surfaces(client: Client, request: Request) -> dict[str, Any]:
    surfaces = {
        axis: describe_surface(parse_json(json.dumps(model), axis), request.across.get(axis, ()))
        for axis, model in client.request("models")["models"].items()
    }
    return {"surfaces": surfaces}
