"""Reaching the adb server, and choosing among the phones that it knows."""

import os
import re
import socket
import subprocess
from dataclasses import dataclass
from typing import NamedTuple

from profkit.errors import DeviceError, InputError

READY = "device"
_LOOPBACK, _DEFAULT_PORT = "127.0.0.1", 5037
_ADVICE = {
    "unauthorized": "Unlock it and accept the USB debugging prompt.",
    "authorizing": "Wait a moment, or unlock it and accept the USB debugging prompt.",
    "connecting": "Wait a moment, or connect it again.",
    "offline": "Plug it in again, or run `adb reconnect offline`.",
    "no permissions": "Add a udev rule for it or join the plugdev group, then plug it in again.",
}


class Attached(NamedTuple):
    serial: str
    state: str

    @property
    def advice(self) -> str:
        return _ADVICE.get(self.state, "Boot it into Android.")


@dataclass(frozen=True)
class AdbServer:
    host: str
    port: int
    chosen: bool  # By the user, in which case it is not profkit's to start.

    @staticmethod
    def from_environment() -> "AdbServer":
        """Honours both adb's variables and adbutils'."""
        env = {name: value for name, value in os.environ.items() if value}
        host = env.get("ANDROID_ADB_SERVER_ADDRESS") or env.get("ANDROID_ADB_SERVER_HOST")
        port = os.environ.get("ANDROID_ADB_SERVER_PORT")
        if port is not None and not _is_port(port):  # adbutils would not even import.
            raise InputError(f"ANDROID_ADB_SERVER_PORT is {port!r}. Set it to a port, or unset it.")
        if spec := env.get("ADB_SERVER_SOCKET"):
            found = re.fullmatch(r"tcp:(?:\[?(.+?)\]?:)?(\d+)", spec)
            if not found or not _is_port(found[2]):
                raise InputError(f"ADB_SERVER_SOCKET is {spec!r}. Set it to tcp:HOST:PORT.")
            host, port = found.groups()
        return AdbServer(host or _LOOPBACK, int(port or _DEFAULT_PORT), bool(host or port))

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def connect(self, timeout: float) -> socket.socket:
        """adbutils' own connect would start a local server whenever this one is down."""
        try:
            return socket.create_connection((self.host, self.port), timeout)
        except OSError as error:
            raise DeviceError(
                f"no adb server answers at {self} ({error.strerror or error}). Start it with "
                "`adb start-server`, or correct ADB_SERVER_SOCKET and ANDROID_ADB_SERVER_PORT."
            ) from error

    def attached(self) -> list[Attached]:
        """In every state. adbutils' list cuts `no permissions` to `no`."""
        self._ensure_running()
        try:
            with self.connect(timeout=10) as connection, connection.makefile("rb") as replies:
                connection.sendall(b"000chost:devices")
                if replies.read(4) != b"OKAY":
                    raise ValueError("it refused to list devices")
                listing = replies.read(int(replies.read(4), 16)).decode(errors="replace")
        except (OSError, ValueError) as error:
            raise DeviceError(
                f"{self} does not answer as an adb server ({error}). Run `adb kill-server`."
            ) from error
        rows = re.findall(r"^(.+)\t(no permissions|\S+)", listing, re.MULTILINE)
        return [Attached(*row) for row in rows]

    def choose(self, serial: str | None) -> str:
        attached = self.attached()
        serial = serial or os.environ.get("ANDROID_SERIAL")
        listed = ", ".join(f"{each.serial} ({each.state})" for each in attached)
        if serial:
            candidates = [each for each in attached if each.serial == serial]
            if not candidates:
                raise DeviceError(
                    f"{serial} is not attached. Attached: {listed or 'nothing'}. Plug it in, or "
                    "`adb connect` it."
                )
        else:
            candidates = [each for each in attached if each.state == READY] or attached
            if not candidates:
                raise DeviceError(
                    "no phone is attached. Plug one in with USB debugging on, or profile this "
                    "machine with `-d local`."
                )
            if len(candidates) > 1:
                raise DeviceError(
                    f"several devices are attached: {listed}. Pick one with -d or ANDROID_SERIAL."
                )
        (phone,) = candidates
        if phone.state != READY:
            raise DeviceError(f"adb lists {phone.serial} as {phone.state}. {phone.advice}")
        return phone.serial

    def _ensure_running(self) -> None:
        try:
            self.connect(timeout=10).close()
        except DeviceError:
            if self.chosen:
                raise
            import adbutils

            try:
                command = [adbutils.adb_path(), "start-server"]
                subprocess.run(command, capture_output=True, timeout=30, check=True)
            except (OSError, adbutils.AdbError, RuntimeError, subprocess.SubprocessError) as error:
                raise DeviceError(
                    f"cannot start the adb server ({error}). Install Android's platform-tools and "
                    "put adb on PATH."
                ) from error


def _is_port(text: str) -> bool:
    return text.isdecimal() and 0 < int(text) < 2**16
