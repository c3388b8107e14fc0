"""Waiting for a device to cool."""

import time

from profkit.capture.conditions import BATTERY, read_conditions
from profkit.capture.device import Device
from profkit.capture.options import RecordOptions
from profkit.profile.conditions import Conditions
from profkit.runs.manifest import Manifest
from profkit.tools.progress import Progress

COOL_CPU, COOL_BATTERY = 45.0, 35.0
POLL_SECONDS = 2.0
# A device that has not lost a degree in this long is as cool as its room lets it get.
PLATEAU_SECONDS = 30.0


class Cooler:
    """Starts each launch of a recording at about the same temperature."""

    def __init__(self, device: Device, options: RecordOptions, progress: Progress) -> None:
        self._device, self._options, self._progress = device, options, progress
        self._coolest = Conditions()  # Where this device has shown that it stops cooling.
        self._waited_in_vain = False

    def wait(self, manifest: Manifest) -> Conditions:
        """Returns the conditions at the end of the wait."""
        now = read_conditions(self._device)
        started = fell = time.monotonic()
        lowest, timed_out = now.temperature or 0.0, False
        while not timed_out and (warmth := self._warmth(now)):
            timeout = self._options.cool_timeout
            timed_out = time.monotonic() - started >= timeout
            stalled = time.monotonic() - fell >= min(PLATEAU_SECONDS, timeout)
            # Throttling may outlast the CPU's heat, so it gets the whole timeout, but only once.
            if stalled and (timed_out or self._waited_in_vain or not self._is_unfit(now)):
                self._coolest = now
                self._waited_in_vain |= timed_out
            elif not timed_out:
                self._progress.wait(f"Waiting for the device to cool: {warmth}")
                time.sleep(POLL_SECONDS)
                now = read_conditions(self._device)
                if now.temperature is not None and now.temperature <= lowest - 1:
                    lowest, fell = now.temperature, time.monotonic()
        if timed_out or self._is_unfit(now):
            manifest.warn(
                "still-warm",
                f"The device had not cooled after {self._options.cool_timeout:g} s, so a launch "
                "started warm. Raise --cool-timeout, or cool the device.",
            )
        return now

    def _is_unfit(self, now: Conditions) -> bool:
        """By Android's word or the user's, and not by a default that the room may put too low."""
        limit = self._options.cool_below
        return bool(now.throttling or (limit is not None and (now.temperature or limit) > limit))

    def _warmth(self, now: Conditions) -> str:
        """Why it is not cool yet; empty if it is."""
        if now.throttling > self._coolest.throttling:
            return f"thermal status {now.thermal_status}"
        target = self._options.cool_below
        if target is None and not self._device.is_local:
            target = COOL_BATTERY if now.sensor == BATTERY else COOL_CPU
        if target is None or now.temperature is None:
            return ""
        if self._coolest.temperature is not None:
            target = max(target, self._coolest.temperature + 1)
        return f"{now.temperature:.0f} °C, down to {target:.0f}" if now.temperature > target else ""
