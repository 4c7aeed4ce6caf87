"""A local relay that makes the link between browser and server slow."""

from __future__ import annotations

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Iterator


class SlowLink:
    def __init__(self, server_port: int) -> None:
        self.round_trip_seconds = 0.0
        self.bytes_a_second = float("inf")  # towards the browser
        self._server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        for each in self._sockets:
            with contextlib.suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                browser, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._server_port))
                self._sockets += [browser, server]
                for source, sink in ((browser, server), (server, browser)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    line: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
                    reading = (source, line, source is server)
                    threading.Thread(target=self._read, args=reading, daemon=True).start()
                    threading.Thread(target=self._write, args=(sink, line), daemon=True).start()

    def _read(
        self, source: socket.socket, line: queue.SimpleQueue[tuple[float, bytes]], narrow: bool
    ) -> None:
        free_at = 0.0
        for data in _chunks(source):
            free_at = max(free_at, time.monotonic()) + narrow * len(data) / self.bytes_a_second
            line.put((free_at + self.round_trip_seconds / 2, data))
        line.put((0, b""))

    def _write(self, sink: socket.socket, line: queue.SimpleQueue[tuple[float, bytes]]) -> None:
        with contextlib.suppress(OSError):
            for due, data in iter(line.get, (0, b"")):
                time.sleep(max(0, due - time.monotonic()))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


def _chunks(source: socket.socket) -> Iterator[bytes]:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            yield data
