"""The loop process, as the supervisor sees it."""

import asyncio
import itertools
import os
import signal
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from controller.runtime.daemon.link import Link
from controller.runtime.machine import Event
from support.errors import Failure


class LoopHandle:
    def __init__(self, link: Link, pid: int, on_event: Callable[[Event], None]) -> None:
        self._link, self.pid, self._on_event = link, pid, on_event
        self._asyncio = asyncio.get_running_loop()
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        # What the loop says once: compiled, connected, and finished, refused or crashed.
        self.said: dict[str, asyncio.Future[Any]] = defaultdict(self._asyncio.create_future)
        self.gone: asyncio.Future[None] = self._asyncio.create_future()
        self._asyncio.add_reader(link.socket, self._receive)

    def send(self, *message: Any) -> None:
        self._link.send(*message)
        self._flush()

    def ask(self, verb: str, **arguments: Any) -> asyncio.Future[Any]:
        """Send a command now. The answer comes once a tick has run with it in force."""
        answer = self._asyncio.create_future()
        if self.gone.done():
            raise Failure("the daemon is shutting down")
        self._waiting[number := next(self._numbers)] = answer
        self.send(number, verb, arguments)
        return answer

    def heard(self, word: str) -> Any:
        """What came with that word, or None if the loop has not said it."""
        return self.said[word].result() if self.said[word].done() else None

    def kill(self) -> None:
        if not self.gone.done():
            os.kill(self.pid, signal.SIGKILL)

    def _flush(self) -> None:
        if self._link.flush():
            self._asyncio.remove_writer(self._link.socket)
        else:
            self._asyncio.add_writer(self._link.socket, self._flush)

    def _receive(self) -> None:
        for word, *content in self._link.receive():
            if word == "event":
                self._on_event(*content)
            elif word == "reply":
                self._answer(*content)
            else:
                self.said[word].set_result(content)
        if self._link.closed:
            self._asyncio.remove_reader(self._link.socket)
            for number in list(self._waiting):
                self._answer(number, None, "the daemon is shutting down")
            self.gone.set_result(None)

    def _answer(self, number: int, result: Any, refusal: str | None) -> None:
        if (answer := self._waiting.pop(number, None)) and not answer.done():
            if refusal:
                answer.set_exception(Failure(refusal))
            else:
                answer.set_result(result)
