"""A phone, reached through adbutils.

adbutils opens the connections and receives files. Its shell returns output only at the end and
its push hides the reason for a refusal, so those two small protocols are spoken here.
"""

import select
import socket
import stat
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import adbutils

from profkit.capture.adbserver import READY, AdbServer, Attached
from profkit.capture.device import (
    STDERR,
    STDOUT,
    ConnectionLostError,
    Device,
    OnBytes,
    Process,
    explain,
)
from profkit.errors import DeviceError
from profkit.tools.files import draft_of

SILENCE_TIMEOUT = 30.0
_OLDEST_SDK = 26  # The first with sha256sum.
_PACKET = struct.Struct("<BI")  # Of the shell protocol, version 2.
_STDIN, _EXIT = 0, 3
_SYNC_BLOCK = 64 << 10
_STDIN_BLOCK = 4000  # Old adbd drops a packet larger than its buffer.


class _Client(adbutils.AdbClient):
    def __init__(self, server: AdbServer) -> None:
        super().__init__(server.host, server.port, socket_timeout=SILENCE_TIMEOUT)
        self._server = server

    def make_connection(self, timeout: float | None = None) -> adbutils.AdbConnection:
        self._server.connect(SILENCE_TIMEOUT).close()
        return super().make_connection(SILENCE_TIMEOUT)


class AdbDevice(Device):
    is_local = False
    home = "/data/local/tmp/profkit"

    def __init__(self, server: AdbServer, serial: str) -> None:
        self.serial = serial
        self._server = server
        self._adb = _Client(server).device(serial)
        with _connected(serial):
            features = self._adb.get_features().split(",")
        if "shell_v2" not in features or 0 < self.info.sdk < _OLDEST_SDK:
            raise DeviceError(f"{serial} is too old: profkit needs Android 8 or later.")

    def start(self, command: str) -> Process:
        return _Shell(self.serial, self._open(f"shell,v2,raw:{command}"))

    def push(self, source: BinaryIO, target: str, on_bytes: OnBytes = lambda size: None) -> None:
        header = f"{target},{stat.S_IFREG | 0o755}".encode(errors="surrogateescape")
        with self._open("sync:") as connection:

            def send(kind: bytes, number: int, data: bytes = b"") -> None:
                with _connected(self.serial):
                    connection.sendall(kind + struct.pack("<I", number) + data)

            send(b"SEND", len(header), header)
            # adbd may refuse at any point, as when the disk fills up.
            while not _readable(connection, 0) and (block := source.read(_SYNC_BLOCK)):
                send(b"DATA", len(block), block)
                on_bytes(len(block))
            with suppress(ConnectionLostError):  # Its answer may say more.
                send(b"DONE", int(time.time()))
            with _connected(self.serial):
                answer, size = struct.unpack("<4sI", _receive(connection, 8))
                if answer != b"OKAY":
                    reason = _receive(connection, size).decode(errors="replace")
                    raise DeviceError(f"cannot push to {self.serial}: {explain(reason, self)}")

    def pull(self, source: str, target: Path, on_bytes: OnBytes) -> None:
        # Its own name may have no room to grow.
        with draft_of(target.with_name("pulling")) as draft:
            with draft.open("wb") as file:
                for block in self._contents(source):
                    file.write(block)
                    on_bytes(len(block))
            draft.replace(target)

    def comes_back(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(0.5)
            with suppress(DeviceError):
                if Attached(self.serial, READY) in self._server.attached():
                    return True
        return False

    def _contents(self, path: str) -> Iterator[bytes]:
        with _connected(self.serial):
            try:
                yield from self._adb.sync.iter_content(path)
            except adbutils.AdbError as error:
                if error.args[1:] != (path,):
                    raise
                reason = explain(error.args[0], self)
                raise DeviceError(f"cannot pull {path}: {reason}") from error

    def _open(self, service: str) -> socket.socket:
        with _connected(self.serial):
            connection = self._adb.open_transport()
            connection.send_command(service)
            connection.check_okay()  # type: ignore[no-untyped-call]
            # Each request is a few small writes, which Nagle's algorithm would hold up for 40 ms.
            connection.conn.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return connection.conn


class _Shell(Process):
    def __init__(self, serial: str, connection: socket.socket) -> None:
        self._serial, self._connection = serial, connection

    def write(self, data: bytes) -> None:
        # If the connection is gone, reading will tell whether the command had ended first.
        with suppress(OSError):
            for start in range(0, len(data), _STDIN_BLOCK):
                block = data[start : start + _STDIN_BLOCK]
                self._connection.sendall(_PACKET.pack(_STDIN, len(block)) + block)

    def read(self, timeout: float) -> tuple[int, bytes]:
        if not _readable(self._connection, timeout):
            return STDOUT, b""
        with _connected(self._serial):
            kind, size = _PACKET.unpack(_receive(self._connection, _PACKET.size))
            data = _receive(self._connection, size)
        if kind == _EXIT:
            self.status = data[0]
        return (kind, data) if kind in (STDOUT, STDERR) else (STDOUT, b"")

    def close(self) -> None:
        self._connection.close()


def _readable(connection: socket.socket, timeout: float) -> bool:
    return bool(select.select([connection], [], [], timeout)[0])


def _receive(connection: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (piece := connection.recv(size - len(data))):
            raise EOFError("it was closed")
        data += piece
    return bytes(data)


@contextmanager
def _connected(serial: str) -> Iterator[None]:
    try:
        yield
    except (adbutils.AdbError, EOFError, OSError, struct.error) as error:
        raise ConnectionLostError(
            f"the connection to {serial} was lost ({error}). Check the cable and `profkit "
            "devices`, then run again."
        ) from error
