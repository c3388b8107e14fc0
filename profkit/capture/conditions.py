"""Reading a device's temperature, clocks and battery, and waiting for it to cool."""

import re
import time

from profkit.capture.device import Device
from profkit.capture.options import RecordOptions
from profkit.model.conditions import Conditions
from profkit.progress import Progress
from profkit.runs.manifest import Manifest

COOL_CPU, COOL_BATTERY = 45.0, 35.0
POLL_SECONDS = 2.0
# A device that has not lost a degree in this long is as cool as its room lets it get.
PLATEAU_SECONDS = 30.0

_BATTERY = "battery"
_SCRIPT = """
cd /sys/class/thermal && grep -sH . thermal_zone*/type thermal_zone*/temp
cd /sys/devices/system/cpu && for core in {cores}; do
  grep -sH . cpu$core/cpufreq/scaling_governor cpu$core/cpufreq/scaling_[cm][ua][rx]_freq
done
command -v dumpsys >/dev/null && dumpsys battery && dumpsys thermalservice
"""
# Qualcomm's cpu-hw-trip zones always read their limit.
_CPU_ZONE = re.compile(r"^(?!.*trip).*(cpu|big|mid|little|soc|x86_pkg)", re.IGNORECASE)
_HAL_CPU = re.compile(r"Temperature\{mValue=([\d.]+), mType=0, mName=([^,]+),")


def read_conditions(device: Device) -> Conditions:
    first_cores = " ".join(str(cluster[0].index) for cluster in device.info.clusters())
    return parse_conditions(device.shell(_SCRIPT.format(cores=first_cores)).stdout)


def parse_conditions(text: str) -> Conditions:
    def number(pattern: str) -> int | None:
        return int(found[1]) if (found := re.search(pattern, text, re.MULTILINE)) else None

    def per_core(name: str) -> dict[int, str]:
        return {int(n): v for n, v in re.findall(rf"^cpu(\d+)/cpufreq/{name}:(\w+)", text, re.M)}

    temperature, sensor = max(_cpu_temperatures(text), default=(None, ""))
    if temperature is None and (tenths := number(r"^ +temperature: (-?\d+)")) is not None:
        temperature, sensor = tenths / 10, _BATTERY
    return Conditions(
        temperature,
        sensor,
        number(r"^Thermal Status: (\d+)"),
        number(r"^ +level: (\d+)"),
        per_core("scaling_governor"),
        {core: int(khz) for core, khz in per_core("scaling_cur_freq").items() if khz.isdecimal()},
        {core: int(khz) for core, khz in per_core("scaling_max_freq").items() if khz.isdecimal()},
    )


def was_throttled(before: Conditions, after: Conditions) -> bool:
    """Android says so, or a limit on the clocks fell. Many phones idle below their top limit."""
    limits = before.clock_limits_khz
    capped = any(khz < limits.get(core, 0) for core, khz in after.clock_limits_khz.items())
    return capped or bool(before.thermal_status or after.thermal_status)


def _cpu_temperatures(text: str) -> list[tuple[float, str]]:
    """The thermal service, which an unrooted shell may ask, else the kernel's zones."""
    # The service first lists what it cached at the last change of status, which may be stale.
    current = text.partition("Current temperatures from HAL")[2]
    readings = [(float(value), name) for value, name in _HAL_CPU.findall(current)]
    if not readings:
        names = dict(re.findall(r"^(thermal_zone\d+)/type:(.+)$", text, re.MULTILINE))
        zones = re.findall(r"^(thermal_zone\d+)/temp:(\d+)$", text, re.MULTILINE)
        readings = [
            (int(t) / 1000, names[z]) for z, t in zones if _CPU_ZONE.search(names.get(z, ""))
        ]
    # Some zones hold a charge level or a trip point rather than a temperature.
    return [(value, name) for value, name in readings if 1 < value < 125]


class Cooler:
    """Starts each launch of a recording at about the same temperature."""

    def __init__(self, device: Device, options: RecordOptions, progress: Progress) -> None:
        self._device, self._options, self._progress = device, options, progress
        self._reachable = 0.0  # The lowest that this device has shown it can get.

    def wait(self, manifest: Manifest) -> Conditions:
        """Returns the conditions at the end of the wait."""
        now = read_conditions(self._device)
        started = fell = time.monotonic()
        lowest = now.temperature or 0.0
        while warmth := self._warmth(now):
            if time.monotonic() - started >= self._options.cool_timeout:
                manifest.warn(
                    "still-warm",
                    f"The device had not cooled after {self._options.cool_timeout:g} s, so a "
                    "launch started warm. Raise --cool-timeout, or cool the device.",
                )
                break
            self._progress.step(f"Waiting for the device to cool: {warmth}")
            time.sleep(POLL_SECONDS)
            now = read_conditions(self._device)
            if now.temperature is not None and now.temperature <= lowest - 1:
                lowest, fell = now.temperature, time.monotonic()
            elif time.monotonic() - fell >= PLATEAU_SECONDS and self._options.cool_below is None:
                self._reachable = lowest + 1
        return now

    def _warmth(self, now: Conditions) -> str:
        """Why it is not cool yet; empty if it is."""
        if now.thermal_status:
            return f"thermal status {now.thermal_status}"
        target = self._options.cool_below
        if target is None and not self._device.is_local:
            target = max(COOL_BATTERY if now.sensor == _BATTERY else COOL_CPU, self._reachable)
        if target is None or now.temperature is None or now.temperature <= target:
            return ""
        return f"{now.temperature:.0f} °C, down to {target:.0f}"
