"""Moving files to and from a device. Pushed files are cached there under their hash."""

import hashlib
import os
import posixpath
import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from shlex import join, quote

from profkit.capture.device import Device
from profkit.errors import DeviceError, InputError
from profkit.progress import Progress
from profkit.runs.manifest import PushedFile

# A benchmark gets its own copy of a smaller file, and may change it. A larger one is a link to the
# cache, which is read-only.
_LARGEST_COPY = 64 << 20
_UNSAFE_IN_NAME = re.compile(r"^\.\.$" + (r'|[\\:*?"<>|]' if os.name == "nt" else ""))
_SLOWEST_DISK = 5 << 20  # Bytes a second, for deadlines.


def push_files(device: Device, files: Mapping[str, Path], progress: Progress) -> list[PushedFile]:
    """Put each host file at its path on the device."""
    if not files:
        return []
    progress.step("Checking which files the device has")
    pushed = [describe_file(source, target) for target, source in files.items()]
    cache = f"{device.home}/files"
    patience = 60 + sum(file.size for file in pushed) / _SLOWEST_DISK
    present = _hashes(device, [f"{cache}/{file.sha256}" for file in pushed], patience)
    for file in pushed:
        cached = f"{cache}/{file.sha256}"
        if present.get(cached) != file.sha256:
            _push_verified(device, file, cached, patience, progress)
            present[cached] = file.sha256
            file.transferred = True

    script = [join(["mkdir", "-p", *{posixpath.dirname(file.device) for file in pushed}])]
    for file in pushed:
        cached, target = f"{cache}/{file.sha256}", quote(file.device)
        copy = f"cp {cached} {target}; chmod 755 {target}"
        script.append(copy if file.size <= _LARGEST_COPY else f"ln -s {cached} {target}")
    script.append(join(["touch", *(f"{cache}/{file.sha256}" for file in pushed)]))
    device.run("\n".join(script), "set up the benchmark's folder", patience)
    return pushed


def describe_file(source: Path, target: str) -> PushedFile:
    try:
        with source.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            return PushedFile(
                host=str(source.absolute()), device=target, sha256=digest, size=file.tell()
            )
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}.") from error


def pull_folder(device: Device, source: str, target: Path, progress: Progress) -> None:
    """Every regular file below `source`, small ones first so that a cut connection costs least."""
    listing = device.run(
        f"cd {quote(source)}; find -L . -type f -exec stat -L -c '%s %n' {{}} +",
        "list the captures",
    )
    files = sorted(
        (int(size), name) for size, name in re.findall(r"^(\d+) \./(.+)$", listing, re.M)
    )
    progress.step("Pulling the captures", sum(size for size, _ in files))
    for _, name in files:
        parts = [_UNSAFE_IN_NAME.sub("_", part) for part in name.split("/")]
        path = target.joinpath(*parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        device.pull(f"{source}/{name}", path, progress.advance)


def _push_verified(
    device: Device, file: PushedFile, cached: str, patience: float, progress: Progress
) -> None:
    """Under a name of its own until it is known to be whole, since another run may want it too."""
    source, partial = Path(file.host), f"{cached}.{secrets.token_hex(4)}.partial"
    progress.step(f"Pushing {source.name}", file.size)
    with source.open("rb") as contents:
        device.push(contents, partial, progress.advance)
    if (arrived := _hashes(device, [partial], patience).get(partial)) != file.sha256:
        device.shell(f"rm -f {partial}")
        raise DeviceError(
            f"{source.name} did not reach {device.serial} intact: its SHA-256 is {file.sha256} "
            f"here and {arrived or 'unreadable'} there. Check the cable and the free space, and "
            "that nothing is writing the file."
        )
    device.run(f"chmod 555 {partial}; mv -f {partial} {cached}", f"store {source.name}")


def _hashes(device: Device, paths: list[str], patience: float) -> dict[str, str]:
    listing = device.shell(join(["sha256sum", *paths]), patience).stdout
    return {path: digest for digest, path in re.findall(r"^(\w{64}) +(\S+)", listing, re.M)}
