"""Phone states that the virtual phone cannot be put in, from a stand-in for the adb server."""

import socketserver
import threading

import pytest

from profkit import DeviceError, InputError
from profkit.capture.adbserver import AdbServer
from tests.support.cli import profkit


@pytest.fixture
def serve(monkeypatch):
    listing = bytearray()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            if self.request.recv(100):
                self.request.sendall(b"OKAY%04x%s" % (len(listing), listing))

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("ADB_SERVER_SOCKET", f"tcp:127.0.0.1:{server.server_address[1]}")
        yield listing.extend
        server.shutdown()


@pytest.mark.parametrize(
    ("listing", "serial", "advice"),
    [
        (b"", None, "no phone is attached"),
        (b"A\tunauthorized\n", None, "accept the USB debugging prompt"),
        (b"A\toffline\n", None, "adb reconnect"),
        (b"A\tno permissions (missing udev rules?); see [link]\n", None, "udev rule"),
        (b"A\tdevice\nB\tdevice\n", None, r"A \(device\), B \(device\). Pick one"),
        (b"A\tdevice\n", "B", "B is not attached. Attached: A"),
    ],
)
def test_a_phone_that_cannot_be_chosen_gets_its_fix(serve, listing, serial, advice):
    serve(listing)

    with pytest.raises(DeviceError, match=advice):
        AdbServer.from_environment().choose(serial)


def test_the_flag_wins_over_the_variable_and_that_over_the_only_ready_phone(serve, monkeypatch):
    serve(b"A\toffline\nB\tdevice\n")
    server = AdbServer.from_environment()
    assert server.choose(None) == "B"

    serve(b"C\tdevice\n")
    monkeypatch.setenv("ANDROID_SERIAL", "C")

    assert (server.choose(None), server.choose("B")) == ("C", "B")


def test_devices_lists_an_unready_phone_with_its_fix(serve):
    serve(b"A\tunauthorized\n")

    assert "A       unauthorized  Unlock it" in profkit("devices").stdout


def test_a_chosen_server_that_is_down_is_not_replaced_by_a_new_one(tmp_path):
    assert "no adb server answers" in profkit("record", "true", status=3, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("variable", ["ANDROID_ADB_SERVER_PORT", "ADB_SERVER_SOCKET"])
def test_a_malformed_variable_is_named(monkeypatch, variable):
    monkeypatch.setenv(variable, "five")

    with pytest.raises(InputError, match=variable):
        AdbServer.from_environment()
