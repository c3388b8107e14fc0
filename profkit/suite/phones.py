"""The attached devices, and whether one is of the kind that a suite asks for."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

from profkit.capture.adbserver import AdbServer
from profkit.capture.connect import connect
from profkit.capture.options import LOCAL
from profkit.errors import DeviceError
from profkit.runs.manifest import DeviceInfo
from profkit.suite.names import matches
from profkit.suite.schema import Device

# Android loads libGLES_<name>.so by the first property. The driver's node covers for its absence.
_GPU_SCRIPT = """
getprop ro.hardware.egl; getprop ro.hardware.vulkan
[ -e /dev/kgsl-3d0 ] && echo adreno
[ -e /dev/mali0 ] && echo mali
[ -e /dev/pvr_sync ] && echo powervr
"""
_COMPARISONS = {">=": operator.ge, "<=": operator.le, "": operator.eq}


@dataclass(frozen=True, eq=False)
class Phone:
    info: DeviceInfo
    gpu: Sequence[str] = ()  # The names that its GPU family goes by.

    def is_a(self, kind: Device) -> bool:
        info = self.info
        return (
            kind.local == (info.serial == LOCAL)
            and _named([info.model, info.name], kind.model)
            and _named([info.soc], kind.soc)
            and _named(info.abis, kind.abi or [])
            and _named(self.gpu, kind.gpu)
            and _has_version(info.android, kind.android)
        )

    def __str__(self) -> str:
        info = self.info
        facts = [info.name, info.soc, info.abis[0], *self.gpu, info.system]
        return f"{info.serial} ({', '.join(filter(None, facts))})"

    def answers(self) -> bool:
        try:
            return connect(self.info.serial).shell("true", timeout=10).status == 0
        except DeviceError:
            return False


def find_phones(serials: Sequence[str]) -> tuple[list[Phone], list[str]]:
    """Those named, or else all that are attached; and why any of them cannot be used."""
    try:
        serials = serials or [each.serial for each in AdbServer.from_environment().attached()]
    except DeviceError as error:
        return [], [str(error)]
    phones, troubles = [], []
    for serial in dict.fromkeys(serials):
        try:
            device = connect(serial)
            gpu = device.shell(_GPU_SCRIPT).stdout.split()
            phones.append(Phone(device.info, list(dict.fromkeys(gpu))))
        except DeviceError as error:
            troubles.append(str(error))
    return phones, troubles


def _named(names: Sequence[str], wanted: str | list[str]) -> bool:
    patterns = [each.lower() for each in ([wanted] if isinstance(wanted, str) else wanted)]
    return not patterns or any(matches(name.lower(), patterns) for name in names)


def _has_version(release: str, wanted: str | None) -> bool:
    if not wanted or not (major := re.match(r"\d+", release)):
        return not wanted
    number = wanted.lstrip("<>=")
    return bool(_COMPARISONS[wanted.removesuffix(number)](int(major[0]), int(number)))
