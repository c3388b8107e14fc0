"""One measurement at a time on a device, across processes and hosts.

The lock is a flock held by a shell on the device, so it cannot go stale: it ends with that shell,
and the shell ends with the connection. On its way out, and for a crashed predecessor on its way
in, the shell undoes the changes that `tuning` has noted.
"""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from shlex import quote

from profkit.capture.device import COMMAND_TIMEOUT, Device, Process, explain, last_line
from profkit.errors import DeviceError
from profkit.progress import Progress

UNDO_SCRIPT = "undo.sh"
# Every user of this machine shares its cores, so the lock is on their folder, which all can read.
_LOCAL_LOCK = "/sys/devices/system/cpu"
_PATIENCE, _HEARTBEAT = 60, 5

_HOLDER = """
undo() {{ [ -e {undo} ] && sh {undo} >/dev/null 2>&1 </dev/null; rm -f {undo}; }}
trap : HUP PIPE
mkdir -p {home} && cd {home} && : >>lock && exec 9<{lock} || exit
flock -n 0 <&9 || {{ [ $? = 1 ] && echo "busy $(cat owner 2>/dev/null)"; exit; }}
echo {owner} >owner
undo
echo held
while read -r {patience} line && [ "$line" != release ]; do :; done
undo
"""


@contextmanager
def exclusive(device: Device, timeout: float, progress: Progress) -> Iterator[None]:
    holder = _acquire(device, timeout, progress)
    released = threading.Event()

    def keep_alive() -> None:
        while not released.wait(_HEARTBEAT):
            holder.write(b"\n")

    heartbeat = threading.Thread(target=keep_alive, daemon=True)
    heartbeat.start()
    try:
        yield
    finally:
        released.set()
        heartbeat.join()
        holder.write(b"release\n")
        with suppress(DeviceError):
            _answer(holder, until=None)
        holder.close()


def _acquire(device: Device, timeout: float, progress: Progress) -> Process:
    script = _HOLDER.format(
        home=quote(device.home),
        lock=_LOCAL_LOCK if device.is_local else "lock",
        undo=UNDO_SCRIPT,
        owner=quote(f"pid {os.getpid()} on {socket.gethostname()}"),
        patience="" if device.is_local else f"-t {_PATIENCE}",
    )
    deadline, announced = time.monotonic() + timeout, False
    while True:
        holder = device.start(script)
        answer = _answer(holder, until="held\n")
        if answer.endswith("held\n"):
            return holder
        holder.close()
        if not answer.startswith("busy"):
            raise DeviceError(f"cannot lock {device.serial}: {explain(last_line(answer), device)}")
        user = answer.removeprefix("busy").strip() or "another run"
        if time.monotonic() >= deadline:
            raise DeviceError(
                f"{device.serial} is in use by {user}. Try again later, or raise --lock-timeout."
            )
        if not announced:
            progress.step(f"Waiting for {device.serial}, which is in use by {user}")
            announced = True
        time.sleep(0.5)


def _answer(holder: Process, until: str | None) -> str:
    text, deadline = "", time.monotonic() + COMMAND_TIMEOUT
    while holder.status is None and (left := deadline - time.monotonic()) > 0:
        text += holder.read(left)[1].decode(errors="replace")
        if until and text.endswith(until):
            break
    return text
