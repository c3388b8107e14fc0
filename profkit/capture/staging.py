"""Deciding which host files a command needs on the device, and what it is called there."""

import mmap
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from profkit.capture.device import Device
from profkit.capture.libraries import needed_libraries
from profkit.errors import InputError
from profkit.symbols.elf import Elf, is_elf

_DEVICE_ONLY = ("/dev/", "/proc/", "/sys/")
_RUNS_TOO = {"x86_64": "x86", "arm64-v8a": "armeabi-v7a"}  # For hosts, which list only one ABI.


@dataclass
class Staging:
    command: list[str]  # As the device will run it.
    program: Path | None = None  # On the host; None for one that is already on the device.
    files: dict[str, Path] = field(default_factory=dict)  # By path below the working folder.
    folders: list[str] = field(default_factory=list)  # Likewise; they may be empty.
    notes: list[str] = field(default_factory=list)


def stage_in_place(command: Sequence[str], device: Device) -> Staging:
    """On this machine nothing moves: the command runs as a shell would run it."""
    name = command[0]
    found = shutil.which(name) or shutil.which(f"./{name}")
    if found is None:
        trouble = (
            "is not executable. Run chmod +x on it" if Path(name).is_file() else "is not found"
        )
        raise InputError(f"the program {name} {trouble}.")
    _check_cpu(Path(found), device)
    return Staging([found, *command[1:]], Path(found))


def stage(
    command: Sequence[str], device: Device, work: str, extra: Sequence[Path], hints: Sequence[Path]
) -> Staging:
    """`work` is the benchmark's working folder on the device. `hints` may hold its libraries."""
    stager = _Stager(work)
    program = _host_program(command[0], device)
    first = stager.add(program) if program else command[0]
    for path in extra:
        if not path.exists():
            raise InputError(f"cannot push {path}: it does not exist.")
        stager.add(path)
    arguments = [stager.rewrite(argument) for argument in command[1:]]

    for path in list(stager.files.values()):
        if is_elf(path) and Elf.read(path).abi in device.info.abis:
            for name, library in needed_libraries(path, [*extra, *hints]).items():
                stager.files.setdefault(name, library)
    return Staging([first, *arguments], program, stager.files, stager.folders, stager.notes)


def mentions(program: Path | None, text: str) -> bool:
    """Whether a program's file holds the text. False for one that cannot be read on the host."""
    if not (
        program and program.is_file() and os.access(program, os.R_OK) and program.stat().st_size
    ):
        return False
    with program.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(text.encode()) >= 0


class _Stager:
    def __init__(self, work: str) -> None:
        self._work = work
        self._names: dict[Path, str] = {}  # Of files and folders, by absolute path.
        self.files: dict[str, Path] = {}
        self.folders: list[str] = []
        self.notes: list[str] = []

    def add(self, path: Path) -> str:
        """Returns its path on the device. Namesakes go to numbered folders."""
        path = Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps its own name.
        if path not in self._names:
            names = (f"{n}/{path.name}" if n > 1 else path.name for n in count(1))
            self._names[path] = name = next(n for n in names if n not in self._names.values())
            for each in [path, *sorted(path.rglob("*"))]:
                self._names.setdefault(each, (name / each.relative_to(path)).as_posix())
                if each.is_file():
                    self.files[self._names[each]] = each
                elif each.is_dir():
                    self.folders.append(self._names[each])
        return f"{self._work}/{self._names[path]}"

    def rewrite(self, argument: str) -> str:
        """A path may be the argument, the value of a flag, or one in `a.bin,b.bin` or `@a.npy`."""
        flag, equals, value = argument.partition("=")
        if whole := self._device_path(argument):
            return whole
        if equals and (whole := self._device_path(value)):
            return f"{flag}={whole}"
        return re.sub(r"[^=,@]+", lambda piece: self._device_path(piece[0]) or piece[0], argument)

    def _device_path(self, text: str) -> str | None:
        # A shell expands ~ only at the start of a word, so not in --flag=~/model.
        path = os.path.abspath(os.path.expanduser(text))  # noqa: PTH100, PTH111
        if not text or path.startswith(_DEVICE_ONLY):
            return None
        if os.path.isfile(path) or Path(path) in self._names:  # noqa: PTH113 - never raises.
            return self.add(Path(path))
        if os.path.isdir(path) and os.path.dirname(text) and text[0] != "/":  # noqa: PTH112, PTH120
            note = (
                f"{text} is a folder and was not pushed; add `--push {shlex.quote(text)}` for that"
            )
            self.notes += [note] if note not in self.notes else []
        return None


def _host_program(name: str, device: Device) -> Path | None:
    path = Path(name)

    def on_device() -> bool:
        is_relative = "/" in name and not name.startswith("/")
        return not is_relative and device.shell(f"command -v {shlex.quote(name)}").status == 0

    if not path.is_file():
        if not on_device():
            raise InputError(f"the program {name} is neither a file here nor on {device.serial}.")
        return None
    try:
        _check_cpu(path, device)
    except InputError:
        if not on_device():
            raise
        return None  # Such as /bin/sh, which both machines have.
    return path


def _check_cpu(program: Path, device: Device) -> None:
    abis = device.info.abis
    if is_elf(program):
        built_for = Elf.read(program).abi
        if built_for in abis or (device.is_local and built_for == _RUNS_TOO.get(abis[0])):
            return
    else:
        with program.open("rb") as file:
            if not file.read(4).startswith((b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")):
                return  # A script.
        built_for = "Windows or macOS"
    raise InputError(
        f"{program} is built for {built_for}, but {device.serial} runs {', '.join(abis)}. Build it "
        f"for {abis[0]}, or pick another device with -d."
    )
