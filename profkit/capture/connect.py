"""From a user's choice of device to the device."""

from profkit.capture.adbserver import AdbServer
from profkit.capture.device import Device
from profkit.capture.local import LocalDevice
from profkit.capture.options import LOCAL


def connect(serial: str | None) -> Device:
    """`serial` is as in RecordOptions.device."""
    if serial == LOCAL:
        return LocalDevice()
    server = AdbServer.from_environment()
    chosen = server.choose(serial)
    from profkit.capture.adb import AdbDevice  # adbutils takes 0.4 s to import.

    return AdbDevice(server, chosen)
