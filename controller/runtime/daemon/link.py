"""Messages between the two processes. While the loop ticks, neither waits for the other."""

import pickle
import select
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

HEADER = struct.Struct("Q")
CHUNK = 1 << 17  # the most that one call moves, so that a large message cannot delay a tick much


class Link:
    """One end of a private socket pair: only our own two processes can reach the pickles."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self.socket, self.closed = end, False
        self._incoming, self._outgoing = bytearray(), bytearray()
        self._poll = select.poll()
        self._poll.register(end, select.POLLIN)

    def send(self, *message: Any) -> None:
        data = pickle.dumps(message)
        self._outgoing += HEADER.pack(len(data)) + data
        self.flush()

    def flush(self) -> bool:
        """Send what fits, and say whether that was all."""
        if self._outgoing:
            try:
                del self._outgoing[: self.socket.send(self._outgoing[:CHUNK])]
            except BlockingIOError:
                pass
            except ConnectionError:
                self._outgoing.clear()
        return not self._outgoing

    def waiting(self, timeout_ms: int = 0) -> bool:
        """Whether `receive` has anything to do."""
        self.flush()
        return bool(self._poll.poll(timeout_ms))

    def wait_for_message(self) -> tuple[Any, ...] | None:
        """Block, as only starting up may. None means that the other end has gone."""
        while not self.closed:
            if self.waiting(10) and (message := next(self.receive(), None)):
                return message
        return None

    def drain(self) -> None:
        """Block until all is sent, as only ending may."""
        while not self.flush():
            select.select([], [self.socket], [])

    def hang_up(self, patience_s: float) -> None:
        """Tell the other end that we have gone, and block until it has gone too."""
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_WR)
            self.socket.settimeout(patience_s)
            while self.socket.recv(CHUNK):
                pass

    def receive(self) -> Iterator[tuple[Any, ...]]:
        with suppress(BlockingIOError):
            try:
                data = self.socket.recv(CHUNK)
            except ConnectionError:
                data = b""
            self._incoming += data
            self.closed = not data
        while len(self._incoming) >= HEADER.size:
            end = HEADER.size + HEADER.unpack_from(self._incoming)[0]
            if len(self._incoming) < end:
                return
            message = pickle.loads(self._incoming[HEADER.size : end])
            del self._incoming[:end]
            yield message
