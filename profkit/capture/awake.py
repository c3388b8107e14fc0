"""Keeping a phone awake. With its screen off it may cap its clocks, and off USB it suspends."""

from shlex import join

from profkit.capture.device import Device
from profkit.capture.lock import note_undo

_SETTINGS = (("global", "stay_on_while_plugged_in"), ("system", "screen_off_timeout"))
# For a phone on its battery. It is finite because a reboot keeps it until the next recording.
_SCREEN_TIMEOUT_MS = 30 * 60 * 1000
# Only the newest releases have it. It holds where the screen cannot: locked, and on the battery.
_WAKE_LOCK = "cmd power set-wakelock {} PARTIAL_WAKE_LOCK"


def keep_awake(device: Device, for_app: bool) -> None:
    """Until the lock ends. What the phone refuses is left; a launch's conditions show the rest."""
    if device.is_local:
        return
    asking = (join(["settings", "get", *setting]) for setting in _SETTINGS)
    values = device.shell("; ".join(asking)).stdout.split()
    if len(values) != len(_SETTINGS):
        return  # It is not Android.
    undo = [
        join(["settings", *(["delete", *setting] if old == "null" else ["put", *setting, old])])
        for setting, old in zip(_SETTINGS, values, strict=True)
    ]
    note_undo(device, "; ".join([*undo, _WAKE_LOCK.format("release")]))
    timeout = f"settings put system screen_off_timeout {_SCREEN_TIMEOUT_MS}"
    device.shell(f"{timeout}; {_WAKE_LOCK.format('acquire')}; {_waking(for_app)}")


def wake(device: Device, for_app: bool) -> None:
    """Again, after `keep_awake`."""
    device.shell(_waking(for_app))


def _waking(for_app: bool) -> str:
    """`svc` turns the screen on without a key press, which some vendors forbid the shell."""
    return "svc power stayon true" + "; wm dismiss-keyguard" * for_app
